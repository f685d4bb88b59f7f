/** One entry of a compiled graph, as the action that Google's API would give for it. */
import { z } from 'zod';
import type { Action, Build, Descriptor } from './action.js';
import type { ProjectConfig } from './settings.js';

/** A detail whose odd value should not cost the action. */
const detail = <Shape extends z.ZodType>(shape: Shape) => shape.optional().catch(undefined);
const text = detail(z.string());
const texts = detail(z.array(z.string()));
const flag = detail(z.boolean());
const labels = detail(z.record(z.string(), z.string()));
// To take malformed SQL for none would remove lineage.
const query = z.string().optional();
const queries = z.array(z.string()).default([]);

const Target = z.object({ database: text, schema: text, name: z.string().min(1) });
type Target = z.infer<typeof Target>;

const Entry = z.object({
  target: Target,
  fileName: text,
  disabled: flag,
  tags: texts,
  dependencyTargets: z.array(Target).default([]),
  parentAction: detail(Target),
  actionDescriptor: detail(
    z.object({
      description: text,
      bigqueryLabels: labels,
      columns: detail(
        z.array(detail(z.object({ path: texts, description: text, tags: texts, bigqueryPolicyTags: texts }))),
      ),
    }),
  ),
  enumType: text,
  type: text,
  materialized: flag,
  query,
  preOps: queries,
  postOps: queries,
  incrementalQuery: query,
  incrementalPreOps: queries,
  incrementalPostOps: queries,
  uniqueKey: texts,
  queries,
  hasOutput: flag,
  bigquery: detail(
    z.object({
      labels,
      partitionBy: text,
      clusterBy: texts,
      partitionExpirationDays: detail(z.number()),
      requirePartitionFilter: flag,
      tableFormat: text,
      fileFormat: text,
      storageUri: text,
      connection: text,
    }),
  ),
});
type Entry = z.infer<typeof Entry>;

type NameOf = (target: Target) => string;
type Specifics = (
  entry: Entry,
  config: ProjectConfig,
  nameOf: NameOf,
) => Pick<Action, 'kind'> & Partial<Action>;

const SPECIFICS = {
  tables: relation,
  operations: (entry) => ({
    kind: 'OPERATIONS',
    ...withoutEmpty({ queries: entry.queries }),
    ...(entry.hasOutput && { hasOutput: true, descriptor: documentation(entry) }),
  }),
  assertions: (entry, _, nameOf) => ({
    kind: 'ASSERTION',
    descriptor: documentation(entry),
    ...withoutEmpty({ build: build(entry.query) }),
    ...(entry.parentAction && { parent: nameOf(entry.parentAction) }),
  }),
  declarations: (entry) => ({ kind: 'DECLARATION', descriptor: documentation(entry), tags: [] }),
  notebooks: () => ({ kind: 'NOTEBOOK' }),
  dataPreparations: ({ query }) => ({ kind: 'DATA_PREPARATION', ...withoutEmpty({ build: build(query) }) }),
  propertyGraphs: () => ({ kind: 'UNKNOWN' }),
} satisfies Record<string, Specifics>;

export type ActionList = keyof typeof SPECIFICS;
export const ACTION_LISTS = Object.keys(SPECIFICS) as ActionList[];

export class MalformedAction extends Error {}

/** The compiler has applied the suffixes and the prefix to every name that it gives. */
export function readAction(list: ActionList, json: unknown, config: ProjectConfig): Action {
  const { data: entry, error } = Entry.safeParse(json);
  if (!entry)
    throw new MalformedAction(`its ${error.issues[0]?.path.join('.') || 'entry'} is missing or malformed`);

  const lacking = (name: string, part: string): MalformedAction =>
    new MalformedAction(`${name} has no ${part}, and there is no default`);
  const nameOf: NameOf = ({ database, schema, name }) => {
    const project = database || config.defaultDatabase;
    if (!project) throw lacking(name, 'project');
    return `${project}.${schema || config.defaultSchema || ''}.${name}`;
  };
  const schema = entry.target.schema || (list === 'assertions' ? config.assertionSchema : undefined);
  // A project need not have a default dataset. Only an action that stands for a table cannot do without a dataset.
  const needsDataset = list === 'tables' || list === 'declarations' || entry.hasOutput;
  if (needsDataset && !schema && !config.defaultSchema) throw lacking(entry.target.name, 'dataset');
  return {
    target: nameOf({ ...entry.target, schema }),
    ...withoutEmpty({ filePath: entry.fileName, disabled: entry.disabled || undefined }),
    tags: entry.tags ?? [],
    dependencies: entry.dependencyTargets.map(nameOf),
    descriptor: {},
    ...SPECIFICS[list](entry, config, nameOf),
  };
}

function relation(entry: Entry, config: ProjectConfig): ReturnType<Specifics> {
  const kind = relationKind(entry);
  if (kind === 'UNKNOWN') return { kind };
  const isIncremental = kind === 'INCREMENTAL_TABLE';
  const { labels, requirePartitionFilter, tableFormat, fileFormat, ...storage } = entry.bigquery ?? {};
  return {
    kind,
    descriptor: {
      ...(tableFormat === 'ICEBERG' && icebergDefaults(entry.target, config)),
      ...withoutEmpty({
        ...storage,
        labels,
        tableFormat: specified(tableFormat),
        fileFormat: specified(fileFormat),
        requirePartitionFilter: requirePartitionFilter || undefined,
        uniqueKey: isIncremental ? entry.uniqueKey : undefined,
      }),
      ...documentation(entry),
    },
    ...withoutEmpty({
      build: build(entry.query, entry.preOps, entry.postOps),
      incrementalBuild: isIncremental
        ? build(entry.incrementalQuery, entry.incrementalPreOps, entry.incrementalPostOps)
        : undefined,
    }),
  };
}

/** Older cores have only `type`, in lower case, and inline queries, which build nothing. */
function relationKind({ enumType, type, materialized }: Entry): Action['kind'] {
  const name = specified(enumType) ?? type?.toUpperCase();
  if (name === 'VIEW') return materialized ? 'MATERIALIZED_VIEW' : 'VIEW';
  if (name === 'INCREMENTAL') return 'INCREMENTAL_TABLE';
  return name === 'INLINE' ? 'UNKNOWN' : 'TABLE';
}

function icebergDefaults({ schema, name }: Target, config: ProjectConfig): Descriptor {
  const { bucketName, tableFolderRoot, tableFolderSubpath, connection } = config.defaultIcebergConfig ?? {};
  const folder = `${tableFolderRoot ?? '_dataform'}/${tableFolderSubpath ?? `${schema || config.defaultSchema}/${name}`}`;
  return withoutEmpty({ storageUri: bucketName && `gs://${bucketName}/${folder}`, connection });
}

function documentation({ actionDescriptor }: Entry): Descriptor {
  const { description, bigqueryLabels: labels, columns = [] } = actionDescriptor ?? {};
  return withoutEmpty({
    description,
    labels,
    columns: columns.flatMap((column) => {
      const { path = [], description, tags, bigqueryPolicyTags: policyTags } = column ?? {};
      return path.length > 0
        ? { name: path.join('.'), ...withoutEmpty({ description, tags, policyTags }) }
        : [];
    }),
  });
}

function build(
  query?: string,
  preOperations: string[] = [],
  postOperations: string[] = [],
): Build | undefined {
  return query ? { preOperations, query, postOperations } : undefined;
}

function specified(value: string | undefined): string | undefined {
  return value?.endsWith('UNSPECIFIED') ? undefined : value;
}

function withoutEmpty<T extends object>(attributes: T): Partial<T> {
  const isFilled = (value: unknown) =>
    value instanceof Object ? Object.keys(value).length > 0 : Boolean(value);
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => isFilled(value))) as Partial<T>;
}
