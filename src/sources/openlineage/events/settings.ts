import { z } from 'zod';
import type { Definition } from '../../../engine/definition.js';
import { match, Rules } from '../../../engine/rules.js';
import { parseNamespace } from '../../../model/names/namespace.js';
import { text } from '../../../runtime/settings/values.js';
import { problemWith } from './naming.js';

const NameRewrite = z.object({
  of: z.enum(['JOB', 'DATASET']).describe('Whose names it changes.'),
  match: text.default('*').describe('A glob over the namespace.'),
  pattern: z
    .string()
    .min(1)
    .refine((pattern) => !problemWith(pattern), {
      error: ({ input }) => `must be an RE2 regular expression: ${problemWith(String(input))}`,
    })
    .describe('An RE2 regular expression.'),
  replacement: z.string().default('').describe('What each match becomes; `$1` is its first group.'),
});

/** The configuration of a job of type OPENLINEAGE, as Blindata's own agent takes it. */
export const OpenLineageConfiguration = Rules.extend({
  allowedJobNamespaces: z
    .array(text)
    .min(1)
    .describe('Globs of the job namespaces that this definition accepts.'),
  ignoredNamespaces: z
    .array(text)
    .default(['opensearch://*', 'elasticsearch://*'])
    .describe('Globs of dataset namespaces to leave out. Setting it replaces the default.'),
  ignoredDatasets: z
    .array(text)
    .default([])
    .describe('Globs of datasets to leave out, over the name or `namespace/name`.'),
  ignoredJobs: z
    .array(text)
    .default([])
    .describe(
      'Globs of jobs to leave out with all that their events say, over the name or `namespace/name`.',
    ),
  defaultMetastore: text
    .refine(
      (namespace) => parseNamespace(namespace).store.family === 'database',
      'must be the namespace of a metastore, such as hive://host:9083',
    )
    .optional()
    .describe('The namespace of the tables whose symlink gives a folder instead.'),
  namespaceAliases: z
    .array(z.object({ match, namespace: text.describe('The namespace to use instead.') }))
    .default([])
    .describe('Makes two dataset namespaces one.'),
  nameRewrites: z
    .array(NameRewrite)
    .default([])
    .describe('Changes names. Every entry that fits is applied, in order.'),
  builtInRewrites: z
    .object({
      dateShards: z
        .boolean()
        .default(true)
        .describe('BigQuery tables such as `events_20260301` become `events_*`.'),
      datedFiles: z
        .boolean()
        .default(true)
        .describe('Files such as `orders_2026-03-01.csv` become `orders_*.csv`.'),
      dbtTemporaryTables: z
        .boolean()
        .default(true)
        .describe('`orders__dbt_tmp` and `orders__dbt_backup` become `orders`.'),
      runIds: z
        .boolean()
        .default(true)
        .describe(
          'Run ids, dates and times are cut from job names, and a query id gives way to its statement.',
        ),
    })
    .prefault({})
    .describe('Rewrites that come after `nameRewrites`.'),
});
export type OpenLineageConfiguration = z.infer<typeof OpenLineageConfiguration>;

export interface OpenLineageDefinition extends Definition {
  rules: OpenLineageConfiguration;
}

export function isOpenLineage(definition: Definition): definition is OpenLineageDefinition {
  return definition.type === 'OPENLINEAGE';
}
