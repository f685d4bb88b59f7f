/** The calls to BigQuery's v2 API that a history needs. No query is run, so nothing is billed. */
import { z } from 'zod';
import { bigQueryService, datasetPath } from '../../clients/google/bigquery.js';
import { segment, type Service, type Session } from '../../clients/google/service.js';
import { Pace } from '../../clients/google/waiting.js';
import { partsOf } from '../../model/names/bigquery.js';
import type { Field } from '../../sql/common/types.js';

/** One BigQuery job. Tables are `project.dataset.table`, and times are in milliseconds since 1970. */
export interface Job {
  id: string;
  /** An id is unique only within its location, so this holds both. */
  key: string;
  createdAt: number;
  /** Absent until the job is done. */
  endedAt?: number;
  /** False if the job failed, or was a dry run. */
  hadEffect: boolean;
  /** The address of a person or a service account. A person's must not leave the process. */
  user?: string;
  labels: Partial<Record<string, string>>;
  transaction?: string;
  /** Absent for a kind of job that moves no data, and if BigQuery has redacted the job. */
  work?: Query | Transfer;
}

export interface Query {
  kind: 'query';
  sql: string;
  statementType: string;
  isScript: boolean;
  isLegacy: boolean;
  defaultProject: string;
  defaultDataset?: string;
  /** The table that gets the result, or that the statement changes. */
  destination?: string;
  /** It replaces all that its destination held. */
  rewrites: boolean;
  /** The tables that BigQuery scanned. It names those behind a view, and none if the result was cached. */
  referencedTables: string[];
}

/** Its ends are tables or URIs. A load that was uploaded has no source. */
export interface Transfer {
  kind: 'load' | 'copy' | 'extract';
  sources: string[];
  destinations: string[];
}

const Table = z
  .object({ projectId: z.string(), datasetId: z.string(), tableId: z.string() })
  .transform(({ projectId, datasetId, tableId }) => `${projectId}.${datasetId}.${tableId}`);
const Tables = z.array(Table).default([]);
const Uris = z.array(z.string()).default([]);
const text = z.string().optional();

const Configuration = z.object({
  dryRun: z.boolean().optional(),
  labels: z.record(z.string(), z.string()).optional(),
  query: z
    .object({
      query: text,
      useLegacySql: z.boolean().optional(),
      defaultDataset: z.object({ projectId: text, datasetId: text }).optional(),
      destinationTable: Table.optional(),
      writeDisposition: text,
    })
    .optional(),
  load: z.object({ sourceUris: Uris, destinationTable: Table.optional() }).optional(),
  copy: z
    .object({ sourceTable: Table.optional(), sourceTables: Tables, destinationTable: Table.optional() })
    .optional(),
  extract: z
    .object({ sourceTable: Table.optional(), destinationUri: text, destinationUris: Uris })
    .optional(),
});

const ListedJob = z.object({
  jobReference: z.object({ projectId: z.string(), jobId: z.string(), location: text }),
  state: z.string(),
  errorResult: z.object({ reason: text }).optional(),
  user_email: text,
  principal_subject: text,
  configuration: Configuration.optional(),
  statistics: z.object({
    creationTime: z.coerce.number(),
    endTime: z.coerce.number().optional(),
    numChildJobs: z.coerce.number().default(0),
    transactionInfo: z.object({ transactionId: text }).optional(),
    query: z
      .object({ statementType: text, referencedTables: Tables, ddlTargetTable: Table.optional() })
      .optional(),
  }),
});
type ListedJob = z.infer<typeof ListedJob>;

/** The `fields` parameter that asks for what the shape reads, and so leaves out query plans and parameter values. */
function selectionOf({ shape }: z.ZodObject): string {
  const fields = Object.entries<z.ZodType>(shape).map(([name, field]) => {
    const inner = field instanceof z.ZodOptional ? field.unwrap() : field;
    return inner instanceof z.ZodObject ? `${name}(${selectionOf(inner)})` : name;
  });
  return fields.join();
}

export const LISTED_FIELDS = `nextPageToken,unreachable,jobs(${selectionOf(ListedJob)})`;

/** A redacted job has no user either, and is dealt with apart. Any other query that took effect must have its SQL. */
function isWhole({ configuration, user_email, errorResult }: ListedJob): boolean {
  return (
    !configuration?.query || Boolean(configuration.query.query) || !user_email || errorResult !== undefined
  );
}

const Job = ListedJob.refine(isWhole).transform((job): Job => {
  const { jobReference, statistics, configuration } = job;
  return {
    id: jobReference.jobId,
    key: `${jobReference.location ?? 'US'}.${jobReference.jobId}`,
    createdAt: statistics.creationTime,
    endedAt: job.state === 'DONE' ? (statistics.endTime ?? statistics.creationTime) : undefined,
    hadEffect: !job.errorResult && !configuration?.dryRun,
    user: job.user_email || job.principal_subject,
    labels: configuration?.labels ?? {},
    transaction: statistics.transactionInfo?.transactionId,
    work: queryOf(job) ?? transferOf(job),
  };
});

const REWRITING = ['CREATE_TABLE_AS_SELECT', 'CREATE_VIEW', 'CREATE_MATERIALIZED_VIEW'];

function queryOf({ configuration, statistics, jobReference }: ListedJob): Query | undefined {
  if (!configuration?.query?.query) return undefined;
  const {
    query: sql,
    useLegacySql,
    defaultDataset,
    destinationTable,
    writeDisposition,
  } = configuration.query;
  const { statementType = 'SELECT', referencedTables = [], ddlTargetTable } = statistics.query ?? {};
  return {
    kind: 'query',
    sql,
    statementType,
    isScript: statementType === 'SCRIPT' || statistics.numChildJobs > 0,
    isLegacy: /^\s*#legacySQL/i.test(sql) || (useLegacySql === true && !/^\s*#standardSQL/i.test(sql)),
    defaultProject: defaultDataset?.projectId ?? jobReference.projectId,
    defaultDataset: defaultDataset?.datasetId,
    destination: ddlTargetTable ?? destinationTable,
    rewrites: REWRITING.includes(statementType) || writeDisposition === 'WRITE_TRUNCATE',
    referencedTables,
  };
}

function transferOf({ configuration: { load, copy, extract } = {} }: ListedJob): Transfer | undefined {
  const present = (...names: (string | undefined)[]): string[] => names.filter((name) => name !== undefined);
  if (load) return { kind: 'load', sources: load.sourceUris, destinations: present(load.destinationTable) };
  if (copy) {
    const sources = present(copy.sourceTable).concat(copy.sourceTables);
    return { kind: 'copy', sources, destinations: present(copy.destinationTable) };
  }
  // The extract of a model has no table.
  if (!extract?.sourceTable) return undefined;
  const destinations = present(extract.destinationUri).concat(extract.destinationUris);
  return { kind: 'extract', sources: [extract.sourceTable], destinations };
}

const TableField: z.ZodType<Field> = z.object({
  name: z.string(),
  type: text,
  mode: text,
  get fields() {
    return z.array(TableField).optional();
  },
});
const TableSchema = z.object({ schema: z.object({ fields: z.array(TableField).optional() }).optional() });

export interface JobPage {
  /** A job that is not in the form of Google's contract is `undefined`, so that it holds up no other. */
  items: (Job | undefined)[];
  /** The locations that did not answer, whose jobs are missing. */
  unreachable: string[];
}

const JobOrNothing = Job.optional().catch(undefined);

export class BigQuery {
  private readonly service: Service;
  private readonly pace: Pace;

  constructor(session: Session, requestsPerMinute: number) {
    this.service = bigQueryService(session);
    this.pace = new Pace(requestsPerMinute, session, 'limits.requestsPerMinute');
  }

  /** The top-level jobs of all users that were created from `from` up to but not including `to`, newest first. */
  jobs(project: string, from: number, to: number): AsyncGenerator<JobPage> {
    return this.list(project, { minCreationTime: String(from), maxCreationTime: String(to - 1) });
  }

  /** The statements that a script ran, newest first. */
  children(project: string, script: Job): AsyncGenerator<JobPage> {
    return this.list(project, { parentJobId: script.id });
  }

  async fieldsOf(table: string): Promise<Field[]> {
    const { name, ...dataset } = partsOf(table);
    const path = `${datasetPath(dataset)}/tables/${segment(name)}`;
    const { schema } = await this.service.get(
      { path, query: { view: 'BASIC' }, pace: this.pace },
      TableSchema,
    );
    return schema?.fields ?? [];
  }

  private list(project: string, filter: Record<string, string>): AsyncGenerator<JobPage> {
    const query = { ...filter, allUsers: 'true', projection: 'full', fields: LISTED_FIELDS };
    const path = `projects/${segment(project)}/jobs`;
    return this.service.pages(
      { path, query, field: 'jobs', sizeParameter: 'maxResults', pace: this.pace },
      JobOrNothing,
    );
  }
}
