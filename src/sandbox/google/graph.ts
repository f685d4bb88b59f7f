/** Turns the output of `dataform compile --json` into what the API gives for the same project. */
import { z } from 'zod';
import { validate } from '../http/messages.js';

const text = z.string().optional();
const texts = z.array(z.string()).optional();
const flag = z.boolean().optional();
const pairs = z.record(z.string(), z.string()).optional();

const Target = z.object({ database: text, schema: text, name: z.string() });
export type Target = z.infer<typeof Target>;

const Descriptor = z.object({
  description: text,
  bigqueryLabels: pairs,
  columns: z.array(z.object({ path: texts, description: text, bigqueryPolicyTags: texts })).optional(),
});

const Compiled = z.object({
  target: Target,
  canonicalTarget: Target.optional(),
  fileName: text,
  dependencyTargets: z.array(Target).optional(),
  tags: texts,
  disabled: flag,
  actionDescriptor: Descriptor.optional(),
  query: text,
});
type Compiled = z.infer<typeof Compiled>;

const TABLE_TYPES = ['TABLE', 'VIEW', 'INCREMENTAL'];

const Table = Compiled.extend({
  type: text,
  enumType: text,
  materialized: flag,
  protected: flag,
  preOps: texts,
  postOps: texts,
  incrementalQuery: text,
  incrementalPreOps: texts,
  incrementalPostOps: texts,
  uniqueKey: texts,
  bigquery: z
    .object({
      partitionBy: text,
      clusterBy: texts,
      updatePartitionFilter: text,
      partitionExpirationDays: z.number().optional(),
      requirePartitionFilter: flag,
      additionalOptions: pairs,
      labels: pairs,
      tableFormat: text,
      fileFormat: text,
      storageUri: text,
      connection: text,
    })
    .default({}),
});

const Graph = z.object({
  tables: z.array(Table).default([]),
  operations: z.array(Compiled.extend({ queries: texts, hasOutput: flag })).default([]),
  assertions: z.array(Compiled.extend({ parentAction: Target.optional() })).default([]),
  declarations: z.array(Compiled).default([]),
  notebooks: z.array(Compiled.extend({ notebookContents: text })).default([]),
  dataPreparations: z.array(Compiled.extend({ dataPreparationYaml: text })).default([]),
  graphErrors: z
    .object({
      compilationErrors: z.array(z.object({ fileName: text, message: text, stack: text })).optional(),
    })
    .optional(),
  projectConfig: z
    .object({
      defaultDatabase: text,
      defaultSchema: text,
      defaultLocation: text,
      assertionSchema: text,
      databaseSuffix: text,
      schemaSuffix: text,
      tablePrefix: text,
      vars: pairs,
    })
    .optional(),
  dataformCoreVersion: text,
});

export interface ApiAction {
  target: Target;
  canonicalTarget?: Target;
  [field: string]: unknown;
}

export interface Converted {
  defaultProject?: string;
  /** The fields of a `CompilationResult` that come from the code. */
  summary: object;
  actions: ApiAction[];
}

export function convertGraph(document: unknown): Converted {
  const graph = validate(Graph, document);
  const errors = graph.graphErrors?.compilationErrors;
  return {
    defaultProject: graph.projectConfig?.defaultDatabase,
    summary: {
      codeCompilationConfig: graph.projectConfig,
      dataformCoreVersion: graph.dataformCoreVersion,
      compilationErrors: errors?.map(({ fileName, ...error }) => ({ ...error, path: fileName })),
    },
    actions: [
      ...graph.tables.map((table) => runnable(table, 'relation', relationOf(table))),
      ...graph.operations.map((it) =>
        runnable(it, 'operations', {
          queries: it.queries,
          hasOutput: it.hasOutput,
          relationDescriptor: it.hasOutput && it.actionDescriptor,
        }),
      ),
      ...graph.assertions.map((it) =>
        runnable(it, 'assertion', {
          selectQuery: it.query,
          parentAction: it.parentAction,
          relationDescriptor: it.actionDescriptor,
        }),
      ),
      ...graph.declarations.map((it) =>
        action(it, 'declaration', { relationDescriptor: it.actionDescriptor }),
      ),
      ...graph.notebooks.map((it) => runnable(it, 'notebook', { contents: it.notebookContents })),
      ...graph.dataPreparations.map((it) =>
        runnable(
          it,
          'dataPreparation',
          it.query ? { contentsSql: { query: it.query } } : { contentsYaml: it.dataPreparationYaml },
        ),
      ),
    ],
  };
}

function action(
  { target, canonicalTarget = target, fileName }: Compiled,
  kind: string,
  fields: object,
): ApiAction {
  return { target, canonicalTarget, filePath: fileName, [kind]: fields };
}

function runnable(compiled: Compiled, kind: string, fields: object): ApiAction {
  const { dependencyTargets, tags, disabled } = compiled;
  return action(compiled, kind, { dependencyTargets, tags, disabled, ...fields });
}

function relationOf(table: z.infer<typeof Table>): object {
  const { partitionBy, clusterBy, updatePartitionFilter, labels, ...sameNames } = table.bigquery;
  const type =
    [table.enumType, table.type?.toUpperCase()].find((it) => it && TABLE_TYPES.includes(it)) ?? 'TABLE';
  const isIncremental = type === 'INCREMENTAL';
  const isMaterialized = type === 'VIEW' && table.materialized;
  return {
    ...sameNames,
    relationType: isIncremental ? 'INCREMENTAL_TABLE' : isMaterialized ? 'MATERIALIZED_VIEW' : type,
    selectQuery: table.query,
    preOperations: table.preOps,
    postOperations: table.postOps,
    relationDescriptor: labels
      ? { bigqueryLabels: labels, ...table.actionDescriptor }
      : table.actionDescriptor,
    partitionExpression: partitionBy,
    clusterExpressions: clusterBy,
    incrementalTableConfig: isIncremental && {
      incrementalSelectQuery: table.incrementalQuery,
      incrementalPreOperations: table.incrementalPreOps,
      incrementalPostOperations: table.incrementalPostOps,
      uniqueKeyParts: table.uniqueKey,
      refreshDisabled: table.protected,
      updatePartitionFilter,
    },
  };
}
