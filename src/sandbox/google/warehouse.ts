import { z } from 'zod';
import { HttpError } from '../http/messages.js';
import type { Cloud, Table } from './cloud.js';
import { found } from './errors.js';

/** BigQuery describes only the first bad records of a load. */
const ERRORS_LISTED = 5;

export const JobRequest = z.object({
  jobReference: z.object({
    projectId: z.string(),
    location: z.string(),
    jobId: z
      .string()
      .regex(/^[\w-]{1,1024}$/)
      .optional(),
  }),
  configuration: z.looseObject({
    dryRun: z.boolean().optional(),
    load: z
      .looseObject({
        sourceUris: z.array(z.string()),
        destinationTable: z.object({ projectId: z.string(), datasetId: z.string(), tableId: z.string() }),
        maxBadRecords: z.int().default(0),
      })
      .optional(),
  }),
});
type JobRequest = z.infer<typeof JobRequest>;

interface JobError {
  reason: string;
  message: string;
  location?: string;
}

interface Outcome {
  errorResult?: JobError;
  errors?: JobError[];
  load?: { outputRows: string; badRecords: string };
}

export interface Job extends JobRequest {
  status: { state: string; errorResult?: JobError; errors?: JobError[] };
  statistics?: Pick<Outcome, 'load'>;
}

export interface JobFault extends JobError {
  kind: 'load' | 'query';
  /** How many jobs it fails. By default, all. */
  times?: number;
}

export interface Dataset {
  location: string;
  defaultTableExpirationMs?: string;
  defaultPartitionExpirationMs?: string;
}

export type Bucket = { location: string; objects: Map<string, Buffer> };
export type Row = Record<string, unknown>;

/** What a load needs: buckets, datasets and jobs. A load job moves its rows. A query is noted, and not run. */
export class Warehouse {
  readonly buckets = new Map<string, Bucket>();
  /** By `project.dataset`: its location, and any other field of BigQuery's `Dataset`. */
  readonly datasets = new Map<string, Dataset>();
  /** By id, oldest first. */
  readonly jobs = new Map<string, Job>();
  readonly rows = new WeakMap<Table, Row[]>();
  jobFaults: JobFault[] = [];
  /** A record that holds this text is a bad one. */
  badText?: string;

  constructor(private readonly cloud: Cloud) {}

  addBucket(name: string, location: string): void {
    this.buckets.set(name, { location, objects: new Map() });
  }

  addDataset(name: string, dataset: Dataset): void {
    this.datasets.set(name, dataset);
    if (!this.cloud.datasets.has(name)) this.cloud.datasets.set(name, new Map());
  }

  tablesOf(dataset: string): Map<string, Table> {
    return found(this.cloud.datasets.get(dataset), `Dataset ${dataset}`);
  }

  /** The job runs when it is next asked about. */
  start(request: JobRequest): Job {
    if (request.configuration.dryRun) return { ...request, status: { state: 'DONE' } };
    const { jobId = crypto.randomUUID() } = request.jobReference;
    if (this.jobs.has(jobId)) throw new HttpError(409, `Already Exists: Job ${jobId}`);
    const job = { ...request, status: { state: 'RUNNING' } };
    this.jobs.set(jobId, job);
    return job;
  }

  finish(id: string, location: string | null): Job {
    const known = this.jobs.get(id);
    const job = found(known?.jobReference.location === location ? known : undefined, `Job ${id}`);
    if (job.status.state === 'DONE') return job;
    const { errorResult, errors = errorResult && [errorResult], load } = this.outcomeOf(job);
    return Object.assign(job, { status: { state: 'DONE', errorResult, errors }, statistics: { load } });
  }

  private outcomeOf({ configuration: { load } }: Job): Outcome {
    const fault = this.jobFaults.find(({ kind, times }) => times !== 0 && kind === (load ? 'load' : 'query'));
    if (fault?.times) fault.times--;
    if (fault) return { errorResult: { reason: fault.reason, message: fault.message } };
    return load ? this.load(load) : {};
  }

  private load(load: NonNullable<JobRequest['configuration']['load']>): Outcome {
    const missing = (what: string): Outcome => ({
      errorResult: { reason: 'notFound', message: `Not found: ${what}` },
    });
    const { projectId, datasetId, tableId } = load.destinationTable;
    const table = this.cloud.datasets.get(`${projectId}.${datasetId}`)?.get(tableId);
    if (!table) return missing(`Table ${tableId}`);

    const rows: Row[] = [];
    const errors: JobError[] = [];
    for (const location of load.sourceUris) {
      const [, bucket = '', name = ''] = /^gs:\/\/([^/]+)\/(.+)$/.exec(location) ?? [];
      const content = this.buckets.get(bucket)?.objects.get(name);
      if (!content) return missing(`URI ${location}`);
      let position = 0;
      for (const line of content.toString().split('\n').slice(0, -1)) {
        const message = `Error while reading data, error message: JSON parsing error in row starting at position ${position}: Could not convert value`;
        if (this.badText && line.includes(this.badText))
          errors.push({ reason: 'invalid', location, message });
        else rows.push(JSON.parse(line) as Row);
        position += Buffer.byteLength(line) + 1;
      }
    }

    const listed = errors.slice(0, ERRORS_LISTED);
    if (errors.length > load.maxBadRecords) {
      const message = `Error while reading data, error message: JSON table encountered too many errors, giving up. Rows: ${rows.length + errors.length}; errors: ${errors.length}.`;
      const errorResult = { reason: 'invalid', message };
      return { errorResult, errors: [errorResult, ...listed] };
    }
    this.rows.set(Object.assign(table, { numRows: String(rows.length) }), rows);
    return { errors: listed, load: { outputRows: String(rows.length), badRecords: String(errors.length) } };
  }
}
