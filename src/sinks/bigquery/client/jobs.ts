import { z } from 'zod';
import { GoogleError, outcomeOf, withoutTokens } from '../../../clients/google/errors.js';
import { type Session, segment, type Service } from '../../../clients/google/service.js';
import { bigQueryService } from '../../../clients/google/bigquery.js';
import type { Field, TableReference } from './dataset.js';

const FIRST_POLL_MS = 200;
const LONGEST_POLL_MS = 5000;
const LABELS = { application: 'tributary' };

const JobError = z.object({
  reason: z.string().optional(),
  /** Of a bad record, the URI of its object. */
  location: z.string().optional(),
  message: z.string().default(''),
});
export type JobError = z.infer<typeof JobError>;

const Job = z.object({
  status: z.object({
    state: z.string(),
    errorResult: JobError.optional(),
    errors: z.array(JobError).default([]),
  }),
  statistics: z
    .object({ load: z.object({ outputRows: z.coerce.number().optional() }).optional() })
    .optional(),
});

/** A job that BigQuery took, and that ended in an error. */
export class JobFailure extends GoogleError {
  constructor(id: string, { reason, message }: JobError) {
    super(withoutTokens(`The job ${id} failed${reason ? ` (${reason})` : ''}: ${message}`), { reason });
  }
}

export interface FinishedJob {
  /** A job of this id existed, and nothing was started. */
  isAdopted: boolean;
  failure?: JobFailure;
  /** Only the first ones. A load that skipped records has them too. */
  errors: JobError[];
  outputRows: number;
}

interface Limited {
  /** 0 is no limit. */
  timeoutSeconds: number;
}

export interface Load extends Limited {
  /** Objects of newline-delimited JSON, which replace all that the table holds. */
  uris: string[];
  table: TableReference;
  fields: Field[];
  maxBadRecords: number;
}

export interface Query extends Limited {
  sql: string;
  /** 0 leaves it to the project. */
  maximumBytesBilled: number;
}

/** The jobs of one project in one location. The caller names each, so a repeated call starts no second one. */
export class BigQueryJobs {
  private readonly service: Service;
  private readonly path: string;

  constructor(
    private readonly session: Session,
    private readonly projectId: string,
    private readonly location: string,
  ) {
    this.service = bigQueryService(session);
    this.path = `projects/${segment(projectId)}/jobs`;
  }

  load(id: string, load: Load): Promise<FinishedJob> {
    return this.run(id, load, {
      load: {
        sourceUris: load.uris,
        sourceFormat: 'NEWLINE_DELIMITED_JSON',
        destinationTable: load.table,
        schema: { fields: load.fields },
        // A table that the load made would never expire.
        createDisposition: 'CREATE_NEVER',
        writeDisposition: 'WRITE_TRUNCATE',
        maxBadRecords: load.maxBadRecords,
      },
    });
  }

  query(id: string, query: Query): Promise<FinishedJob> {
    const maximumBytesBilled = query.maximumBytesBilled > 0 ? query.maximumBytesBilled.toFixed() : undefined;
    return this.run(id, query, { query: { query: query.sql, useLegacySql: false, maximumBytesBilled } });
  }

  /** Throws unless a job could be created. It is a dry run, which makes none. */
  async testPermission(): Promise<void> {
    await this.insert(undefined, { dryRun: true, query: { query: 'SELECT 1', useLegacySql: false } });
  }

  private async run(id: string, { timeoutSeconds }: Limited, work: object): Promise<FinishedJob> {
    const { clock, signal } = this.session;
    const jobTimeoutMs = timeoutSeconds > 0 ? String(timeoutSeconds * 1000) : undefined;
    const poll = (): Promise<z.infer<typeof Job>> =>
      this.service.get({ path: `${this.path}/${segment(id)}`, query: { location: this.location } }, Job);

    const started = await outcomeOf(this.insert(id, { ...work, jobTimeoutMs, labels: LABELS }));
    const isAdopted = started instanceof GoogleError;
    if (isAdopted && started.particulars.status !== 409) throw started;
    let job = isAdopted ? await poll() : started;
    for (let waitMs = FIRST_POLL_MS; job.status.state !== 'DONE'; waitMs *= 1.5) {
      await clock.sleep(Math.min(waitMs, LONGEST_POLL_MS), signal);
      job = await poll();
    }
    const { errorResult, errors } = job.status;
    const failure = errorResult && new JobFailure(id, errorResult);
    return { isAdopted, failure, errors, outputRows: job.statistics?.load?.outputRows ?? 0 };
  }

  private insert(jobId: string | undefined, configuration: object): Promise<z.infer<typeof Job>> {
    const body = {
      jobReference: { projectId: this.projectId, location: this.location, jobId },
      configuration,
    };
    return this.service.change({ method: 'POST', path: this.path, body }, Job);
  }
}
