/** The rules of a job definition that the engine and the sinks go by, whatever its source. */
import { z } from 'zod';
import { LINEAGE_REPLACEMENTS } from '../model/runs-in-force.js';
import { count, text } from '../runtime/settings/values.js';

export const SYSTEM_SUBTYPES = ['APPLICATION', 'SERVICE', 'DATABASE', 'ARCHIVE', 'QUEUE', 'JOB'] as const;
export const PLACEHOLDERS = ['namespace', 'scheme', 'host', 'path', 'lastSegment'] as const;

export const match = text.describe('A glob over the namespace. The first entry that matches is used.');
const creation = z
  .enum(['IF_MISSING', 'NEVER'])
  .default('IF_MISSING')
  .describe('Whether a missing System is created.');
const systemName = text.optional().describe('The name of the System.');
const systemUuid = text.optional().describe('The uuid of the System.');
const systemTraits = {
  technology: text.optional().describe('The technology of a System that is created.'),
  subtype: z.enum(SYSTEM_SUBTYPES).optional().describe('The subtype of a System that is created.'),
};

export function exactlyOneOf(...keys: string[]): z.core.$ZodCheck<Record<string, unknown>> {
  return z.refine((entry) => keys.filter((key) => entry[key] !== undefined).length === 1, {
    error: `needs exactly one of ${keys.join(', ')}`,
  });
}

const nameTemplate = text.refine(
  (template) => !/[{}]/.test(template.replace(new RegExp(`\\{(${PLACEHOLDERS.join('|')})\\}`, 'g'), '')),
  { error: `may use only the placeholders ${PLACEHOLDERS.map((name) => `{${name}}`).join(', ')}` },
);

const JobSystem = z
  .object({
    match,
    systemName,
    systemUuid,
    nameTemplate: nameTemplate
      .optional()
      .describe(
        'The name of the System, from `{namespace}`, `{scheme}`, `{host}`, `{path}` and `{lastSegment}`.',
      ),
    ...systemTraits,
    shared: z
      .boolean()
      .default(false)
      .describe('Use an existing System even if it holds no OpenLineage jobs yet.'),
    creation,
  })
  .check(exactlyOneOf('systemName', 'systemUuid', 'nameTemplate'));

const NamespaceMapping = z
  .object({
    match,
    database: text.optional().describe('Only tables of this database; for BigQuery, of this project.'),
    systemName,
    systemUuid,
  })
  .check(exactlyOneOf('systemName', 'systemUuid'));

export const SystemPolicy = z.object({
  match,
  creation,
  ...systemTraits,
  entityCreation: z.boolean().default(true).describe('Whether a dataset that the System lacks is created.'),
  replaceUserDocumentation: z
    .boolean()
    .default(false)
    .describe("Let events overwrite people's descriptions, and let removal delete what people documented."),
  cleanupMode: z
    .enum(['NONE', 'DAYS', 'CUTOFF'])
    .default('NONE')
    .describe('Which datasets go: none, those unseen for `staleJobDays`, or those missing from a snapshot.'),
});
export type SystemPolicy = z.infer<typeof SystemPolicy>;

export const OutputOptions = z
  .object({
    dryRun: z.boolean().default(true).describe('Only report what would be written.'),
    targetConnectionName: text
      .optional()
      .describe('The connection to write to. A live job needs one unless a destination takes it.'),
  })
  .prefault({})
  .describe('Where the catalog goes. Without it, the job is a dry run.');
export type CleanupMode = SystemPolicy['cleanupMode'];

export const Rules = z.object({
  /** The job namespaces whose events belong to the definition. A source without events has none. */
  allowedJobNamespaces: z.array(text).default([]),
  snapshotMode: z
    .enum(['INCREMENTAL', 'NONE', 'BATCH_SNAPSHOT'])
    .default('INCREMENTAL')
    .describe(
      'With `BATCH_SNAPSHOT`, jobs missing from a complete batch are removed. `NONE` is `INCREMENTAL`.',
    ),
  lineageReplacement: z
    .enum(LINEAGE_REPLACEMENTS)
    .default('AUTO')
    .describe(
      '`AUTO`: a rewrite replaces older lineage, and a link that has stopped goes. `NONE`: runs add up. `ON_COMPLETE`: a completed run that names datasets replaces older runs.',
    ),
  processLayer: z.boolean().default(true).describe('Catalog jobs, and lead table flows through them.'),
  includeIndirect: z
    .boolean()
    .default(false)
    .describe('Make column flows for filters, joins and sorting too.'),
  includeJobsWithoutDatasets: z.boolean().default(true).describe('Catalog jobs that read and write nothing.'),
  storeSourceCode: z
    .boolean()
    .default(false)
    .describe('Store the `sourceCode` facet. Only secrets that a pattern recognizes are masked in it.'),
  openLineageSystem: z
    .object({ name: text.default('OpenLineage').describe('The name of the System.'), ...systemTraits })
    .prefault({})
    .describe('The System of the jobs that no `jobSystems` rule places.'),
  jobSystems: z.array(JobSystem).default([]).describe('Rules that place the jobs of a job namespace.'),
  namespaceMappings: z
    .array(NamespaceMapping)
    .default([])
    .describe('Maps dataset namespaces to existing Systems.'),
  systemPolicies: z
    .array(SystemPolicy)
    .default([])
    .describe('What may be created and removed, by dataset namespace.'),
  quality: z
    .object({
      enabled: z.boolean().default(false).describe('Turn assertions into quality checks and results.'),
      metricsEnabled: z.boolean().default(false).describe('With `enabled`, do the same for quality metrics.'),
    })
    .prefault({})
    .describe('Data quality.'),
  cleanup: z
    .object({
      enabled: z
        .boolean()
        .default(true)
        .describe('Whether anything is removed for being absent, stale or dropped.'),
      staleJobDays: count
        .optional()
        .describe(
          'A job goes when unseen for this long before the newest event of its namespace. If not stated: three times its longest gap and at least 30, or 95 for a job seen on one day.',
        ),
      maxRemovalsPerRun: z
        .int()
        .min(0)
        .optional()
        .describe(
          'With more jobs and entities to remove, none goes until approved. If not stated: 100, or over ten that are over half of all.',
        ),
      batchSize: count.default(500).describe('How many removals are written in one Kafka record.'),
    })
    .prefault({})
    .describe('Removal.'),
  limits: z
    .object({
      maxEventsPerRun: count.default(50_000).describe('A window of the stream closes at this many events.'),
      maxPendingEvents: count.default(100_000).describe('Above this lag, the HTTP endpoint answers 503.'),
      maxEventAgeDays: count
        .default(7)
        .describe('An event that waited longer in its topic is reported as late.'),
      lockStaleMinutes: count
        .default(120)
        .describe('A batch still open after this time closes as incomplete.'),
      maxDrainsPerRun: count
        .default(3)
        .describe('How many times `serve --drain` reads on when more has arrived.'),
    })
    .prefault({})
    .describe('Limits of a run.'),
  outputOptions: OutputOptions,
});
export type Rules = z.infer<typeof Rules>;
