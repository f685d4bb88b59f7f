import { z } from 'zod';
import { type Environment, namespaceOf } from '../../../model/environment.js';
import { type Ref, storable } from '../../../model/ref.js';

const tableName = z.string().describe('`project.dataset.name`, after overrides.');
const texts = z.array(z.string());

export const RELATION_KINDS = ['TABLE', 'VIEW', 'INCREMENTAL_TABLE', 'MATERIALIZED_VIEW'] as const;

/** What an action says of the table that it builds or declares. */
export const Descriptor = z.object({
  description: z.string().optional(),
  labels: z.record(z.string(), z.string()).optional(),
  columns: z
    .array(
      z.object({
        name: z.string().describe('Dotted, if nested.'),
        description: z.string().optional(),
        tags: texts.optional(),
        policyTags: texts.optional(),
      }),
    )
    .optional(),
  partitionBy: z.string().optional(),
  clusterBy: texts.optional(),
  partitionExpirationDays: z.number().optional(),
  requirePartitionFilter: z.literal(true).optional(),
  uniqueKey: texts.optional(),
  tableFormat: z.string().optional().describe('`ICEBERG`, for a table that BigQuery keeps in that format.'),
  fileFormat: z.string().optional(),
  storageUri: z.string().optional(),
  connection: z.string().optional(),
});
export type Descriptor = z.infer<typeof Descriptor>;

const Build = z.object({ preOperations: texts, query: z.string(), postOperations: texts });
export type Build = z.infer<typeof Build>;

/**
 * One action of a compilation, the same whether Google's API or the Dataform CLI gave it. What is
 * false, empty or unspecified is left out, but for the lists that are always there.
 */
export const Action = z.object({
  kind: z.enum([
    ...RELATION_KINDS,
    'OPERATIONS',
    'ASSERTION',
    'DECLARATION',
    'NOTEBOOK',
    'DATA_PREPARATION',
    'UNKNOWN',
  ]),
  target: tableName,
  filePath: z.string().optional(),
  disabled: z.literal(true).optional(),
  tags: texts,
  dependencies: z.array(tableName).describe('Run order, which is not data flow.'),
  descriptor: Descriptor,
  build: Build.optional().describe('Of a relation, an assertion, or a data preparation written in SQL.'),
  incrementalBuild: Build.optional(),
  queries: texts.optional().describe('Of operations.'),
  hasOutput: z.literal(true).optional().describe('Operations create their target.'),
  parent: tableName.optional().describe('The table from whose config an assertion was generated.'),
});
export type Action = z.infer<typeof Action>;

export function actionRef(environment: Environment, target: string): Ref {
  return { type: 'job', namespace: namespaceOf(environment), name: storable(target) };
}
