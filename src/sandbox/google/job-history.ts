/** BigQuery's `jobs.list`. The jobs are described by a test or a person: nothing is run. */
import { z } from 'zod';
import { HttpError, type Request, validate } from '../http/messages.js';
import { DEFAULT_PROJECT, referenceTo } from './cloud.js';
import { pageOf, selectFields } from './wire.js';

const table = z.string().regex(/^.+\.[^.]+\.[^.]+$/, 'must be project.dataset.table');
const ANONYMOUS_DATASET = `_${'5e'.repeat(20)}`;

/** What one job does. It has one of `query`, `load`, `copy` and `extract`. */
const Work = z.strictObject({
  query: z.string().optional(),
  statementType: z.string().default('SELECT'),
  /** The table that a query writes. The result of any other query goes to an anonymous table. */
  destination: table.optional(),
  referencedTables: z.array(table).default([]),
  /** `project.dataset` */
  defaultDataset: z.string().optional(),
  writeDisposition: z.string().optional(),
  useLegacySql: z.boolean().optional(),
  transaction: z.string().optional(),
  load: z.strictObject({ from: z.array(z.string()), to: table }).optional(),
  copy: z.strictObject({ from: z.array(table), to: table }).optional(),
  extract: z.strictObject({ from: table, to: z.array(z.string()) }).optional(),
  fails: z.boolean().optional(),
});
type Work = z.infer<typeof Work>;

/** Times are in milliseconds since 1970. */
const JobOptions = Work.extend({
  project: z.string().default(DEFAULT_PROJECT),
  location: z.string().default('EU'),
  id: z.string().default(() => `job_${crypto.randomUUID()}`),
  user: z.string().default(`etl@${DEFAULT_PROJECT}.iam.gserviceaccount.com`),
  labels: z.record(z.string(), z.string()).optional(),
  createdAt: z.int().default(() => Date.now()),
  /** By default, when it was created. With `null` it is still running. */
  endedAt: z.int().nullish(),
  /** The statements that ran, if the query is a script. */
  children: z.array(Work).optional(),
});
export type JobOptions = z.input<typeof JobOptions>;
export type HistoryJob = z.infer<typeof JobOptions>;

export class JobHistory {
  /** The caller has `bigquery.jobs.list` in these projects, but not `bigquery.jobs.listAll`. */
  readonly redactedProjects = new Set<string>();
  private readonly jobs: HistoryJob[] = [];
  private readonly scripts = new Map<string, HistoryJob>();
  /** The listing that is being paged through, so that a page of a long history costs no search. */
  private latest?: { key: string; jobs: HistoryJob[] };

  /** To let a running job end, set `endedAt` on the result. */
  add(options: unknown): HistoryJob {
    const job = validate(JobOptions, options);
    this.jobs.push(job);
    if (job.children) this.scripts.set(`${job.project} ${job.id}`, job);
    this.latest = undefined;
    return job;
  }

  list(
    project: string,
    request: Request,
    maxPageSize: number,
    isUnreachable: (location: string) => boolean,
  ): object {
    const { query } = request;
    // The caller has started no job of its own.
    const all = query.get('allUsers') === 'true' ? this.matching(project, query) : [];
    const { items, nextPageToken } = pageOf(all, request, maxPageSize);
    const isFull = query.get('projection') === 'full' && !this.redactedProjects.has(project);
    const unreachable = [...new Set(items.map(({ location }) => location))].filter(isUnreachable);
    const jobs = items
      .filter(({ location }) => !unreachable.includes(location))
      .map((job) => listed(job, isFull));
    return selectFields({ kind: 'bigquery#jobList', jobs, nextPageToken, unreachable }, query.get('fields'));
  }

  /** Newest first. Child jobs are listed only under their parent. */
  private matching(project: string, query: URLSearchParams): HistoryJob[] {
    const parent = query.get('parentJobId');
    if (parent !== null) return childrenOf(this.scripts.get(`${project} ${parent}`)).reverse();
    const [min, max] = [
      Number(query.get('minCreationTime')),
      Number(query.get('maxCreationTime') ?? Infinity),
    ];
    if (Number.isNaN(min) || Number.isNaN(max)) throw new HttpError(400, 'A creation time is not a number');
    const key = [project, min, max].join();
    if (this.latest?.key !== key) {
      const jobs = this.jobs.filter(
        (job) => job.project === project && min <= job.createdAt && job.createdAt <= max,
      );
      this.latest = { key, jobs: jobs.sort((a, b) => b.createdAt - a.createdAt) };
    }
    return this.latest.jobs;
  }
}

function childrenOf(script: HistoryJob | undefined): HistoryJob[] {
  if (!script?.children) return [];
  const { project, location, id, user, labels, createdAt, endedAt } = script;
  return script.children.map((work, index) => ({
    ...{ project, location, user, labels, createdAt, endedAt },
    ...work,
    id: `script_job_${id}_${index}`,
  }));
}

function listed(job: HistoryJob, isFull: boolean): object {
  const { project: projectId, location, id: jobId, createdAt, endedAt = createdAt, children, labels } = job;
  const state = endedAt === null ? 'RUNNING' : 'DONE';
  const errorResult = job.fails ? { reason: 'invalidQuery', message: 'The job failed' } : undefined;
  return {
    id: `${projectId}:${location}.${jobId}`,
    jobReference: { projectId, location, jobId },
    state,
    errorResult,
    statistics: {
      creationTime: String(createdAt),
      endTime: endedAt === null ? undefined : String(endedAt),
      numChildJobs: children && String(children.length),
      transactionInfo: job.transaction && { transactionId: job.transaction },
      query: isFull && job.query !== undefined && queryStatistics(job),
    },
    ...(isFull && {
      status: { state, errorResult },
      user_email: job.user,
      configuration: { labels, ...configurationOf(job) },
    }),
  };
}

function queryStatistics({ children, statementType, referencedTables, destination }: HistoryJob): object {
  const isDdl = /^(?:CREATE|DROP|ALTER)_/.test(statementType);
  return {
    statementType: children ? 'SCRIPT' : statementType,
    referencedTables: referencedTables.map(referenceTo),
    ddlTargetTable: isDdl && destination && referenceTo(destination),
  };
}

function configurationOf(job: HistoryJob): object {
  const { query, load, copy, extract, writeDisposition, useLegacySql, project, children, statementType } =
    job;
  if (load)
    return { load: { sourceUris: load.from, destinationTable: referenceTo(load.to), writeDisposition } };
  if (copy) {
    const sourceTables = copy.from.map(referenceTo);
    return { copy: { sourceTables, destinationTable: referenceTo(copy.to), writeDisposition } };
  }
  if (extract) return { extract: { sourceTable: referenceTo(extract.from), destinationUris: extract.to } };
  const isRead = statementType === 'SELECT' && !children;
  const destination = job.destination ?? (isRead && `${project}.${ANONYMOUS_DATASET}.anon${job.createdAt}`);
  const [, projectId, datasetId] = /^(.+)\.([^.]+)$/.exec(job.defaultDataset ?? '') ?? [];
  return {
    query: {
      query,
      useLegacySql,
      writeDisposition,
      destinationTable: destination && referenceTo(destination),
      defaultDataset: datasetId && { projectId, datasetId },
    },
  };
}
