import { z } from 'zod';
import { greatest } from './collections.js';
import { DependencyAttributes } from './dependencies.js';
import { digest } from './digest.js';
import { InheritedByColumns } from './inherited.js';
import { Notes } from './notes.js';
import { Ref } from './ref.js';
import type { EventTime } from './time.js';

export const Column = z.object({
  name: z.string(),
  type: z.string().optional(),
  description: z.string().optional(),
});
export type Column = z.infer<typeof Column>;

/** An absent attribute says nothing; `null` withdraws what was said before. */
export const Attributes = z.object({
  description: z.string().nullish(),
  owners: z.array(z.string()).nullish(),
  tags: z.array(z.object({ key: z.string(), value: z.string(), column: z.string().optional() })).nullish(),
  modelTags: z
    .array(z.object({ key: z.string(), value: z.string() }))
    .optional()
    .describe('The tags of the dbt node that builds the table. They do not replace `tags`.'),
  columns: z.array(Column).nullish(),
  columnsArePartial: z.literal(true).optional().describe('A field of the schema could not be read.'),
  datasetType: z.object({ type: z.string(), subType: z.string().optional() }).nullish(),
  location: z.string().nullish(),
  aliases: z.array(z.string()).nullish(),
  jobType: z.record(z.string(), z.string()).nullish(),
  parent: z.object({ namespace: z.string(), name: z.string() }).nullish(),
  ...DependencyAttributes.shape,
  lastFailure: z.object({ state: z.enum(['FAIL', 'ABORT']), error: z.string().optional() }).optional(),
  sql: z.object({ language: z.string(), text: z.string() }).nullish(),
  sourceCode: z.object({ language: z.string(), text: z.string() }).nullish(),
  queryText: z.string().nullish().describe("An action's SQL, for its query bucket."),
  fromAction: Notes.nullish(),
  fromDeclaration: Notes.nullish(),
  fromBigQuery: Notes.optional(),
  fromLastRun: Notes.nullish(),
});
export type Attributes = z.infer<typeof Attributes>;

export const ColumnEdge = z.object({
  from: z.string(),
  to: z.string().optional().describe('Absent: the column affects every column of the output.'),
  indirect: z.literal(true).optional(),
  transformations: z.array(z.string()).optional(),
});
export type ColumnEdge = z.infer<typeof ColumnEdge>;

export const Output = z.object({
  dataset: Ref,
  sources: z.array(z.object({ dataset: Ref, columns: z.array(ColumnEdge) })).optional(),
  columnNames: z.array(z.string()).optional().describe('The targets of edges that have no `to`.'),
  withdrawsSources: z.literal(true).optional(),
  rewritten: z.literal(true).optional().describe('The run replaces all that the dataset holds.'),
});
export type Output = z.infer<typeof Output>;

export const SqlAnalysis = z
  .object({
    problem: z.string().optional().describe('Why column lineage is missing. Absent: none is.'),
    tests: z
      .array(z.object({ dataset: Ref, columns: z.array(z.string()) }))
      .optional()
      .describe('Of an assertion: the columns that it looks at.'),
  })
  .describe("Tributary found the column lineage itself, in an action's SQL.");
export type SqlAnalysis = z.infer<typeof SqlAnalysis>;

export const DroppedTable = z.object({ dataset: Ref, renamedTo: Ref.optional() });
export type DroppedTable = z.infer<typeof DroppedTable>;

const said = { definition: z.string().describe('The name of the job definition that took the event.') };

const via = Ref.optional().describe(
  'It was said of this path or former name, which at some time stood for the table.',
);

/**
 * A signature travels in a description of its own, which has no attributes. So a new version of a producer changes
 * neither the hash of any other statement nor the subject's content.
 */
const Signature = z
  .object({
    producer: z.string(),
    lineage: z.array(z.string()).describe('The hashes of the statements.'),
    declared: z.literal(true).optional(),
  })
  .describe("The `producer` of an event that stated the subject's lineage.");

const Description = z
  .object({
    kind: z.literal('description'),
    ...said,
    spelling: z.string().optional().describe('The name as sent, where the store ignores case.'),
    attributes: Attributes,
    via,
    signature: Signature.optional(),
    exported: z
      .literal(true)
      .optional()
      .describe('An export said it, which sends only changes, removals among them.'),
    written: z.literal(true).optional().describe('The job lists the dataset as an output.'),
    replaces: z
      .literal(true)
      .optional()
      .describe('From a rewrite, a DatasetEvent or a crawl: the dataset has no columns but these.'),
    renamed: z.literal(true).optional().describe('The run gives this name to another table.'),
    streaming: z.literal(true).optional().describe('A streaming job said it.'),
  })
  .describe('The subject exists, and has these attributes.');

const Lineage = z
  .object({
    kind: z.literal('lineage'),
    ...said,
    declared: z
      .literal(true)
      .optional()
      .describe('From a JobEvent, a DatasetEvent or a complete crawl: replaces older lineage.'),
    explicit: z
      .literal(true)
      .optional()
      .describe('From a `lineage` facet or a crawl: `sources` is complete.'),
    withdrawsExplicit: z.literal(true).optional(),
    inputs: z.array(Ref),
    outputs: z.array(Output),
    jobEdges: z.array(z.object({ from: Ref, to: Ref })).optional(),
    dropped: z
      .array(DroppedTable)
      .optional()
      .describe('The tables that the run drops or renames, if it completes.'),
    isPartial: z.literal(true).optional().describe('Some of the lineage could not be read.'),
    analysis: SqlAnalysis.optional(),
    executed: z
      .literal(true)
      .optional()
      .describe(
        "What a Dataform action really ran, from BigQuery's history. It completes the crawl's lineage.",
      ),
  })
  .describe('What the subject reads and writes.');

const Usage = z
  .object({
    kind: z.literal('usage'),
    ...said,
    by: Ref.optional().describe('Absent: jobs that have been removed.'),
    columns: z.array(z.string()),
    addsNoColumns: z.literal(true).optional().describe('The event has the schema too.'),
    replaces: z.literal(true).optional().describe('The run rewrites the dataset with these columns.'),
    via,
  })
  .describe('The lineage of `by` names this dataset and these columns. Has a time only if it adds columns.');

const ReadCount = z.object({ count: z.number(), lastReadAt: z.number() });

export const ReadTotal = ReadCount.extend({
  project: z.string().describe('The project in which the queries ran.'),
  day: z.number().describe('The UTC day, counted from 1970.'),
  withUnknownColumns: z.number().describe('How many of the reads may have used columns that are not listed.'),
  serviceAccounts: z.array(z.string()),
  people: z.number(),
  columns: z.array(ReadCount.extend({ name: z.string() })),
});
export type ReadTotal = z.infer<typeof ReadTotal>;

const Reads = z
  .object({ kind: z.literal('reads'), ...said, ...ReadTotal.shape })
  .describe('How often queries that leave no lineage have read the table so far on one day.');

const Target = z
  .object({ kind: z.literal('target'), ...said, dataset: Ref })
  .describe(
    'The action has at some time written this table, so flows of its own may end there. Has no time.',
  );

const Link = z
  .object({ kind: z.literal('link'), ...said, path: Ref, table: Ref.nullable() })
  .describe('A storage path, or another name, stands for a table. Passed on to those who use the path.');

const Rename = z
  .object({ kind: z.literal('rename'), ...said, from: Ref, to: Ref })
  .describe('A completed run renamed the table. Said of the old name, and passed on to those who use it.');

const jobId = z.string().describe("The job's subject id.");

const Activity = z
  .object({ kind: z.literal('activity'), ...said, job: jobId })
  .describe('The job sent events. Its datasets are told only that it has completed before.');

const Failure = z
  .object({ kind: z.literal('failure'), ...said, job: jobId })
  .describe('These runs of the job sent FAIL or ABORT. Said of the job, and passed on to its datasets.');

const Drop = z
  .object({
    kind: z.literal('drop'),
    ...said,
    via,
    isLastWord: z
      .literal(true)
      .optional()
      .describe('It counts even if the subject is described at the same time.'),
  })
  .describe('A completed run dropped or renamed the dataset, or an export says that the job has gone.');

const Removed = z
  .object({ kind: z.literal('removed'), ...said })
  .describe('The definition takes back what it said up to this time. Only a newer event can undo it.');

/** The removable parts of a Dataform action. `scripts` are its routine, query statement and column flows. */
export const ActionPart = z.enum(['scripts', 'tableFlows']);
export type ActionPart = z.infer<typeof ActionPart>;

const Retired = z
  .object({ kind: z.literal('retired'), ...said, part: ActionPart })
  .describe('Dataform no longer has the action. This part of it goes, until a newer crawl finds it again.');

export const Retraction = z.object({
  hash: z.string(),
  until: z.number(),
  job: jobId.optional().describe('Only the sightings of this job are taken back.'),
});
export type Retraction = z.infer<typeof Retraction>;

const Rebuilt = z
  .object({
    kind: z.literal('rebuilt'),
    ...said,
    columns: z.array(z.string()).describe('Those that only the statements taken back had named.'),
    retracts: z
      .array(Retraction)
      .optional()
      .describe('On its way to merge: the statements to take back, each up to a time.'),
  })
  .describe('A replay of the source has taken statements back. Its time is the revision of the subject.');

const Succession = z
  .object({
    kind: z.literal('succession'),
    ...said,
    predecessor: z.object({ name: z.string(), uuid: z.string() }),
  })
  .describe('The definition has taken over what another said of the subject. Has no time.');

const Inherited = z
  .object({ kind: z.literal('inherited'), ...said, tags: z.array(InheritedByColumns) })
  .describe(
    'The sensitive tags that reach the table from upstream. No event states it, so its time only counts its revisions.',
  );

export const Check = z.object({
  dataset: Ref,
  column: z.string().optional(),
  name: z.string(),
  description: z.string().optional(),
  severity: z
    .string()
    .optional()
    .describe('What a failure means to the producer, such as `warn` or `error`.'),
  isMetric: z.literal(true).optional().describe('It measures, and does not judge.'),
  retired: z
    .literal(true)
    .optional()
    .describe('Dataform no longer has the assertion, or has disabled it. Its results are history.'),
  assertion: z
    .object({ suite: z.string(), tables: z.array(Ref) })
    .optional()
    .describe(
      'Of a Dataform assertion: its environment, and the tables that it tests. `dataset` is its view.',
    ),
});
export type Check = z.infer<typeof Check>;

const CheckDefined = z
  .object({ kind: z.literal('check'), ...said, check: Check })
  .describe('The check exists, whether or not it has run.');

const Result = z
  .object({ kind: z.literal('result'), ...said, check: Check, metric: z.number() })
  .describe(
    'The outcome of a check: the measure, or for an assertion 0 if it held, else its failing rows or 1.',
  );

export const Content = z
  .discriminatedUnion('kind', [
    Description,
    Lineage,
    Usage,
    Reads,
    Target,
    Link,
    Rename,
    Activity,
    Failure,
    Drop,
    Removed,
    Retired,
    Rebuilt,
    Succession,
    Inherited,
    CheckDefined,
    Result,
  ])
  .meta({ id: 'Content' });
export type Content = z.infer<typeof Content>;
export type ContentOf<Kind extends Content['kind']> = Extract<Content, { kind: Kind }>;

export const Sighting = z
  .object({
    at: z.number().describe('The eventTime, in microseconds since 1970.'),
    run: z.string().optional(),
    completed: z.literal(true).optional(),
    started: z.literal(true).optional().describe("Of a job's activity: the event is a START."),
    parent: z.string().optional().describe('The parent run.'),
    job: jobId.optional(),
    rows: z.number().optional().describe('The rows that the run wrote to the dataset.'),
    days: z
      .string()
      .optional()
      .describe('The days of forgotten sightings, in hexadecimal: bit n is n days before this one.'),
  })
  .meta({ id: 'Sighting' });
export type Sighting = z.infer<typeof Sighting>;

/** One thing said about a subject, and when. A run that repeats the previous one adds only a sighting. */
export const Statement = z.object({ hash: z.string(), content: Content, seen: z.array(Sighting) });
export interface Statement<C extends Content = Content> {
  hash: string;
  content: C;
  seen: Sighting[];
}

export function statement(content: Content, ...seen: Sighting[]): Statement {
  return { hash: digest(content), content, seen };
}

export function bigQuerySql(text: string): NonNullable<Attributes['sql']> {
  return { language: 'SQL (bigquery)', text };
}

export function lastSeen({ seen }: Statement): EventTime {
  return greatest(seen.map(({ at }) => at));
}

export function ofKind<Kind extends Content['kind']>(
  statements: readonly Statement[],
  kind: Kind,
): Statement<ContentOf<Kind>>[] {
  return statements.filter((one): one is Statement<ContentOf<Kind>> => one.content.kind === kind);
}

/** The one order in which statements override each other: by time, with the hash breaking ties. */
export function oldestFirst<S extends Statement>(statements: readonly S[]): S[] {
  return statements.toSorted((a, b) => lastSeen(a) - lastSeen(b) || (a.hash < b.hash ? -1 : 1));
}

/** When a statement of this kind was last seen, or minus infinity. */
export function lastSeenOf(statements: readonly Statement[], kind: Content['kind']): EventTime {
  return greatest(ofKind(statements, kind).map(lastSeen));
}
