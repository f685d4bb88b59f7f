/** What the closing record of a crawl says, and with it what the crawl is proof of. */
import { groupBy } from '../../../model/collections.js';
import { CLEANUP_IS_OFF, type CrawlSummary } from '../../../model/crawl.js';
import { storable } from '../../../model/ref.js';
import { DAY, type EventTime } from '../../../model/time.js';
import { type Compilation, isLocal, type Reading } from './reading.js';
import { labelOf } from '../../../model/environment.js';

export interface CleanupRules {
  capabilities: { processLayer: boolean };
  outputOptions: { dryRun: boolean };
  cleanupOptions: {
    daysFromLastUpdate: number;
    physicalEntitiesDeletionEnabled: boolean;
    dataFlowsDeletionEnabled: boolean;
    systemRoutinesDeletionEnabled: boolean;
  };
}

const EXAMPLES_PER_REASON = 20;

export function summarize(
  { compilations, skipped, blindSpots }: Reading,
  complete: ReadonlySet<Compilation>,
  rules: CleanupRules,
  at: EventTime,
): CrawlSummary {
  const environments = compilations.map((one) => ({
    name: storable(labelOf(one.environment)),
    actions: one.actions.length,
    isComplete: complete.has(one),
  }));
  const incomplete = environments.find(({ isComplete }) => !isComplete);
  const cleanupSkipped = cleanupObstacle(
    rules,
    blindSpots[0] ?? (incomplete && `${incomplete.name} was not read completely`),
  );
  const options = rules.cleanupOptions;
  return {
    at,
    environments,
    skipped: Array.from(
      groupBy(skipped, ({ reason }) => reason),
      ([reason, alike]) => ({
        reason,
        count: alike.length,
        examples: alike.slice(0, EXAMPLES_PER_REASON).map(({ repository }) => repository),
      }),
    ),
    cleanupSkipped,
    cleanup: cleanupSkipped
      ? undefined
      : {
          before: at - options.daysFromLastUpdate * DAY,
          isLocal: isLocal(compilations),
          forbidden: skipped
            .filter(({ reason }) => reason === 'FORBIDDEN_LOCATION')
            .map(({ repository }) => repository),
          entities: options.physicalEntitiesDeletionEnabled,
          tableFlows: options.dataFlowsDeletionEnabled,
          scripts: options.systemRoutinesDeletionEnabled,
        },
  };
}

function cleanupObstacle(
  { cleanupOptions, outputOptions, capabilities }: CleanupRules,
  whyIncomplete: string | undefined,
): string | undefined {
  if (cleanupOptions.daysFromLastUpdate <= 0) return CLEANUP_IS_OFF;
  if (outputOptions.dryRun) return 'the run is a dry run';
  if (whyIncomplete) return `the run is not complete: ${whyIncomplete}`;
  return capabilities.processLayer
    ? undefined
    : 'there is no Dataform System, as capabilities.processLayer is off';
}
