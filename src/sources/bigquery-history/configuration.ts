import { z } from 'zod';
import { projectId } from '../../clients/google/settings.js';
import type { Definition } from '../../engine/definition.js';
import { Rules } from '../../engine/rules.js';
import { count, text } from '../../runtime/settings/values.js';

const SharedRules = Rules.pick({
  processLayer: true,
  includeIndirect: true,
  namespaceMappings: true,
  systemPolicies: true,
  cleanup: true,
  outputOptions: true,
});

/** The configuration of a job of type BIGQUERY_HISTORY. */
export const HistoryConfiguration = z.object({
  connectionName: text.describe('The Google Cloud connection to read with.'),
  projects: z
    .array(projectId)
    .min(1)
    .describe('The ids of the projects in which the BigQuery jobs run. Their tables may be in any project.'),
  lookbackDays: z
    .int()
    .min(0)
    .max(180)
    .default(7)
    .describe('How many UTC days before today the first crawl of a project starts.'),
  delaySeconds: z
    .int()
    .min(0)
    .default(60)
    .describe(
      'A crawl leaves the jobs of this last stretch to the next one, as BigQuery may not list them yet.',
    ),
  adHocQueries: z
    .boolean()
    .default(false)
    .describe(
      'Make jobs of the queries with which people write tables by hand. Otherwise they count as reads.',
    ),
  jobSystemName: text.default('BigQuery jobs').describe('The name of the System of the jobs.'),
  ...SharedRules.shape,
  limits: z
    .object({
      maxParallelism: count.default(4).describe('How many calls to BigQuery are made at once.'),
      retryMaxAttempts: count.default(5).describe('How often a throttled or failed call is tried in all.'),
      requestsPerMinute: count.default(3000).describe('How many calls to BigQuery are made in a minute.'),
    })
    .prefault({})
    .describe('Limits of a crawl.'),
});
export type HistoryConfiguration = z.infer<typeof HistoryConfiguration>;

export interface HistoryDefinition extends Definition {
  history: HistoryConfiguration;
}

export function rulesOf(configuration: HistoryConfiguration): Rules {
  return Rules.parse({
    ...SharedRules.parse(configuration),
    openLineageSystem: { name: configuration.jobSystemName, technology: 'BigQuery' },
  });
}

export function jobNamespaceOf(project: string): string {
  return `bigquery://${project}`;
}
