import { z } from 'zod';
import { projectId } from '../../../clients/google/settings.js';
import type { Definition } from '../../../engine/definition.js';
import { exactlyOneOf, OutputOptions, Rules } from '../../../engine/rules.js';
import { count, text } from '../../../runtime/settings/values.js';
import { problemWithJavaPattern } from './java-pattern.js';

const flag = (byDefault: boolean, meaning: string) => z.boolean().default(byDefault).describe(meaning);

const patterns = z
  .array(
    z
      .string()
      .min(1)
      .refine((pattern) => !problemWithJavaPattern(pattern), {
        error: ({ input }) => problemWithJavaPattern(String(input)),
      }),
  )
  .default([]);

function namePattern(required: string[], optional: string[] = []): z.ZodString {
  const allowed = [...optional, ...required];
  return text
    .refine((pattern) => (pattern.match(/<\w+>/g) ?? []).every((used) => allowed.includes(used)), {
      error: `may use only ${allowed.join(', ')}`,
    })
    .refine((pattern) => required.every((placeholder) => pattern.includes(placeholder)), {
      error: `must contain ${required.join(' and ')}`,
    });
}

const ProjectSystems = z
  .array(
    z
      .object({
        projectId: projectId.describe('The BigQuery project.'),
        systemName: text.optional().describe('The name of the System, which is created if missing.'),
        systemUuid: text.optional().describe('The uuid of the System, which must exist.'),
      })
      .check(exactlyOneOf('systemName', 'systemUuid')),
  )
  .superRefine((entries, context) => {
    entries.forEach(({ projectId }, index) => {
      if (entries.findIndex((entry) => entry.projectId === projectId) === index) return;
      context.addIssue({ code: 'custom', path: [index, 'projectId'], message: 'is listed twice' });
    });
  });

/** The configuration of a job of type DATAFORM, as Blindata's own agent takes it. */
export const DataformConfiguration = z.object({
  connectionName: text.describe('The Google Cloud connection to read with.'),
  projects: z.array(projectId).min(1).describe('The ids of the projects whose repositories are read.'),
  locations: z.array(text).default([]).describe('The Dataform regions to read. If empty, all of them.'),
  dataFlowScope: text.describe('The scope of the table flows. Use one that no other job uses.'),
  repositories: z
    .object({
      includePatterns: patterns.describe(
        'Java regular expressions over the whole repository id. If empty, every repository is read.',
      ),
      excludePatterns: patterns.describe('Repositories to leave out, even if they are included.'),
    })
    .prefault({})
    .describe('Which repositories are read.'),
  environments: z
    .object({
      releaseConfigs: z
        .array(text)
        .default([])
        .describe('The ids of the release configurations to read. If empty, every enabled one.'),
      fallback: z
        .enum(['INVOCATION_THEN_COMPILATION', 'COMPILATION', 'NONE'])
        .default('INVOCATION_THEN_COMPILATION')
        .describe(
          'Where a repository with no release configuration gets the compilation of its environment `default`.',
        ),
    })
    .prefault({})
    .describe('Which compilations of a repository are read.'),
  systems: z
    .object({
      projectSystems: ProjectSystems.default([]).describe('Pins BigQuery projects to Systems.'),
      projectSystemNamePattern: namePattern(['<projectId>'])
        .default('<projectId>')
        .describe('The name of the System of any other project. It must contain `<projectId>`.'),
      dataformSystem: z
        .object({ name: text.default('Google Dataform').describe('The name of the System.') })
        .prefault({})
        .describe('The System of the actions.'),
    })
    .prefault({})
    .describe('Where tables and actions are cataloged.'),
  capabilities: z
    .object({
      bigQueryMetadata: flag(true, "Read tables' columns from BigQuery."),
      processLayer: flag(true, 'Catalog actions and scripts in the Dataform System.'),
      columnLineage: flag(true, 'Make column flows, and a query bucket for each environment.'),
      qualityChecks: flag(true, 'Turn assertions into quality checks, and import their results.'),
      assertionViews: flag(false, "Catalog each assertion's view as a table."),
      runMetadata: flag(false, "Put the last run's time and state on each action."),
    })
    .prefault({})
    .describe('What is published.'),
  includeIndirect: Rules.shape.includeIndirect,
  runtimeLineage: z
    .looseObject({
      mode: z
        .literal('OFF', { error: 'must be OFF: runtime lineage from Dataplex is not available' })
        .default('OFF')
        .describe('Only `OFF` is available.'),
    })
    .transform(({ mode }) => ({ mode }))
    .prefault({})
    .describe('Lineage from Dataplex. Its other keys are accepted, and have no effect.'),
  quality: z
    .object({
      firstImportLookbackDays: z
        .int()
        .min(0)
        .default(7)
        .describe('How far back the first import of assertion results goes.'),
    })
    .prefault({})
    .describe('Data quality.'),
  queryBucketPattern: namePattern(['<repository>', '<environment>'], ['<projectId>', '<location>'])
    .default('<projectId>/<repository>/<environment> (Dataform)')
    .describe(
      'The name of a query bucket, from `<repository>`, `<environment>` and, if wanted, `<projectId>` and `<location>`.',
    ),
  limits: z
    .object({
      maxParallelism: count.default(4).describe('How many calls to Google Cloud are made at once.'),
      retryMaxAttempts: count.default(5).describe('How often a throttled or failed call is tried in all.'),
      invocationRequestsPerMinute: count
        .default(50)
        .describe('How many requests about workflow invocations are made in a minute.'),
      maxInvocationsPerRepository: count
        .default(500)
        .describe("How many of a repository's invocations are listed."),
      maxInvocationsQueriedPerEnvironment: count
        .default(50)
        .describe("How many of an environment's invocations have their results read in one crawl."),
      maxCompilationResultsListed: count
        .default(200)
        .describe(
          "How many of a repository's compilations are listed, for the fallback and to find the environments of invocations.",
        ),
      maxTablesListedPerDataset: count.default(10_000).describe("How many of a dataset's tables are listed."),
    })
    .prefault({})
    .describe('Limits of a crawl.'),
  outputOptions: OutputOptions,
  cleanup: z
    .object({
      maxRemovalsPerRun: z
        .int()
        .min(0)
        .optional()
        .describe(
          'With more actions and tables to remove, none goes until approved. If not stated: 100, or over ten that are over half of an environment.',
        ),
    })
    .prefault({})
    .describe('The cap on removals.'),
  cleanupOptions: z
    .object({
      daysFromLastUpdate: z
        .int()
        .default(0)
        .describe('Above 0, a complete crawl cleans up the actions that no crawl has seen for this long.'),
      dataFlowsDeletionEnabled: flag(false, 'Delete their table flows.'),
      physicalEntitiesDeletionEnabled: flag(
        false,
        'Delete their entities, and with them all else of theirs.',
      ),
      physicalFieldsDeletionEnabled: flag(false, 'Has no effect, as actions have no fields.'),
      systemRoutinesDeletionEnabled: flag(false, 'Delete their routines, statements and column flows.'),
    })
    .prefault({})
    .describe('Cleanup of the Dataform System.'),
});
export type DataformConfiguration = z.infer<typeof DataformConfiguration>;

export interface DataformDefinition extends Definition {
  dataform: DataformConfiguration;
}

export function isDataform(definition: Definition): definition is DataformDefinition {
  return definition.type === 'DATAFORM';
}
