/** The topics that exist only where there is a DATAFORM job. */
import { z } from 'zod';
import { type Definition, isLive } from '../../engine/definition.js';
import type { Engine } from '../../engine/engine.js';
import type { TopicDeclaration } from '../../engine/plugin.js';
import { type Problem, problem } from '../../engine/problem.js';
import { compactedEvery, HOUR_MS, keptFor, topicOf, type Topics } from '../../engine/topics.js';
import { ImportMark } from './analysis/reading.js';
import { CrawlRecord } from './analysis/records.js';

/** Something that the last crawl could not read. `since` is when the first of the crawls in a row that met it began. */
const CrawlFailure = z.object({ subject: z.string(), message: z.string(), since: z.number() });
export type CrawlFailure = z.infer<typeof CrawlFailure>;

const CrawlMark = z.object({
  definition: z.string(),
  dryRun: z.boolean(),
  servedUntil: z.number().optional().describe('The orders that were due by then have had their crawl.'),
  failures: z
    .array(CrawlFailure)
    .optional()
    .describe('What the last crawl could not read, and since when in milliseconds.'),
  imported: z.object({ environment: z.string(), mark: ImportMark }).optional(),
});

export const CRAWLS: TopicDeclaration<CrawlRecord> = {
  name: 'crawls',
  shape: CrawlRecord,
  settings: keptFor(30),
};

export const CRAWL_MARKS: TopicDeclaration<z.infer<typeof CrawlMark>> = {
  name: 'crawl-marks',
  shape: CrawlMark,
  settings: compactedEvery(HOUR_MS),
  isUnpartitioned: true,
};

// The `crawl-marks` topic: how far a definition's schedule and its import of results have come, and what fails.

export interface Marks {
  /** The times of the schedule up to this one, in milliseconds, have had their crawl. */
  servedUntil?: number;
  /** By environment. */
  imports: Map<string, ImportMark>;
  failures?: CrawlFailure[];
}

export async function readMarks({ topics }: Pick<Engine, 'topics'>, definition: Definition): Promise<Marks> {
  const marks: Marks = { imports: new Map() };
  for await (const { value } of topicOf(topics, CRAWL_MARKS).readAll()) {
    if (value.definition !== definition.name || value.dryRun === isLive(definition)) continue;
    marks.servedUntil = value.servedUntil ?? marks.servedUntil;
    marks.failures = value.failures ?? marks.failures;
    if (value.imported) marks.imports.set(value.imported.environment, value.imported.mark);
  }
  return marks;
}

export async function writeMarks(
  { topics }: Engine,
  crawler: Definition,
  { servedUntil, imports = new Map(), failures }: Partial<Marks>,
): Promise<void> {
  const [definition, dryRun] = [crawler.name, !isLive(crawler)];
  const entry = (value: { servedUntil?: number; imported?: { environment: string; mark: ImportMark } }) => ({
    key: JSON.stringify([definition, dryRun, value.imported?.environment]),
    value: { definition, dryRun, ...value },
  });
  await topicOf(topics, CRAWL_MARKS).publish([
    ...Array.from(imports, ([environment, mark]) => entry({ imported: { environment, mark } })),
    ...(servedUntil === undefined ? [] : [entry({ servedUntil })]),
    ...(failures
      ? [{ key: JSON.stringify([definition, dryRun]), value: { definition, dryRun, failures } }]
      : []),
  ]);
}

export async function incompleteCrawls(
  topics: Topics,
  definitions: readonly Definition[],
): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const definition of definitions) {
    const { failures = [] } = await readMarks({ topics }, definition);
    for (const { subject, message, since } of failures) {
      problems.push(
        problem('CRAWL_INCOMPLETE', {
          subject: 'Google Cloud',
          message: `The last crawl of ${definition.name} could not read ${subject}: ${message}`,
          since,
          stages: ['crawl'],
        }),
      );
    }
  }
  return problems;
}
