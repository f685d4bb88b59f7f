import { Redis } from '../../../clients/redis/redis.js';
import { identityOf } from '../../../engine/dead-letters/letters.js';
import type { DeadLetter } from '../../../engine/records.js';
import { pendingDeadLetters } from '../../../engine/retry/retrier.js';
import { isLive } from '../../../engine/definition.js';
import { accountOf, type Problem } from '../../../engine/problem.js';
import { openRunsOf, problemsInRedis, problemsOf, stagesOf } from '../../../engine/monitor/problems.js';
import { reportsNewestFirst } from '../../../engine/runs/reports.js';
import type { Report } from '../../../model/report.js';
import { UsageError } from '../../../runtime/errors.js';
import { loadConfig } from '../../config/load.js';
import { type ConnectedOptions, withPipeline } from '../connect.js';
import { atMost, counted, logOf, print, table, tell } from '../output.js';
import { paragraphs } from '../report-text.js';

const MOST_LISTED = 20;

export async function status(options: ConnectedOptions): Promise<void> {
  try {
    await printStatus(options);
  } catch (error) {
    if (!(error instanceof UsageError)) await tellWithoutKafka(options);
    throw error;
  }
}

/** When Kafka fails this command too, the running processes still know since when. */
async function tellWithoutKafka(options: ConnectedOptions): Promise<void> {
  const config = await loadConfig(options.config, process.env, logOf({}, 'silent'));
  const redis = await Redis.open(config.redis, config.kafka.prefix);
  const problems = await problemsInRedis(redis).catch(() => []);
  redis.close();
  for (const line of problemLines(problems)) tell(line);
}

function problemLines(problems: readonly Problem[]): string[] {
  if (problems.length === 0) return [];
  const lines = problems.map((problem) => `${problem.subject}: ${accountOf(problem)}`);
  return [`${counted(problems.length, 'problem')}:`, ...atMost(MOST_LISTED, lines, '  ')];
}

function printStatus(options: ConnectedOptions): Promise<void> {
  return withPipeline(options, async (pipeline) => {
    const { config, topics } = pipeline;
    const stages = await stagesOf(pipeline);
    const lastRuns = new Map<string, Report>();
    for await (const report of reportsNewestFirst(topics.reports)) {
      if (!lastRuns.has(report.definition)) lastRuns.set(report.definition, report);
      if (config.definitions.every(({ name }) => lastRuns.has(name))) break;
    }
    const definitions = config.definitions.map((definition) => ({
      name: definition.name,
      dryRun: !isLive(definition),
      lastRun: lastRuns.get(definition.name) ?? null,
    }));
    const openRuns = await openRunsOf(pipeline);
    // Counted by position, since a large letter takes several records, and one read twice is there twice.
    const letters = new Map<string, DeadLetter>();
    for await (const { letter } of pendingDeadLetters(pipeline, {})) letters.set(identityOf(letter), letter);
    const deadLetters = letters.size;
    const problems = await problemsOf(pipeline, [...letters.values()]);

    print(options, { stages, definitions, openRuns, deadLetters, problems }, () =>
      paragraphs([
        problemLines(problems),
        table([
          ['Stage', 'Topic', 'Consumers', 'Lag'],
          ...stages.map(({ stage, topic, consumers, lag }) => [stage, topic, consumers, lag]),
        ]),
        table([
          ['Definition', 'Mode', 'Last run'],
          ...definitions.map(({ name, dryRun, lastRun }) => [
            name,
            dryRun ? 'dry run' : 'live',
            lastRun ? `${lastRun.status} at ${lastRun.finishedAt}` : 'none',
          ]),
        ]),
        openRuns.map(
          ({ id, definition, kind, startedAt, read, size }) =>
            `Open since ${startedAt}: ${definition}, ${kind} ${id}, ${read}${size === undefined ? '' : ` of ${size}`} events read`,
        ),
        [counted(deadLetters, 'dead letter')],
      ]),
    );
  });
}
