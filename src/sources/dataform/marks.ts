/** The `crawl-marks` topic: how far a definition's schedule and its import of results have come, and what fails. */
import { type Definition, isLive } from '../../engine/definition.js';
import type { Pipeline } from '../../engine/pipeline.js';
import { crawlTopics } from '../../engine/topics.js';
import type { ImportMark } from './analysis/reading.js';

/** Something that the last crawl could not read. */
export interface CrawlFailure {
  subject: string;
  message: string;
  /** When the first of the crawls in a row that met it began, in milliseconds. */
  since: number;
}

export interface Marks {
  /** The times of the schedule up to this one, in milliseconds, have had their crawl. */
  servedUntil?: number;
  /** By environment. */
  imports: Map<string, ImportMark>;
  failures?: CrawlFailure[];
}

export async function readMarks(
  { topics }: Pick<Pipeline, 'topics'>,
  definition: Definition,
): Promise<Marks> {
  const marks: Marks = { imports: new Map() };
  for await (const { value } of crawlTopics(topics)['crawl-marks'].readAll()) {
    if (value.definition !== definition.name || value.dryRun === isLive(definition)) continue;
    marks.servedUntil = value.servedUntil ?? marks.servedUntil;
    marks.failures = value.failures ?? marks.failures;
    if (value.imported) marks.imports.set(value.imported.environment, value.imported.mark);
  }
  return marks;
}

export async function writeMarks(
  { topics }: Pipeline,
  crawler: Definition,
  { servedUntil, imports = new Map(), failures }: Partial<Marks>,
): Promise<void> {
  const [definition, dryRun] = [crawler.name, !isLive(crawler)];
  const entry = (value: { servedUntil?: number; imported?: { environment: string; mark: ImportMark } }) => ({
    key: JSON.stringify([definition, dryRun, value.imported?.environment]),
    value: { definition, dryRun, ...value },
  });
  await crawlTopics(topics)['crawl-marks'].publish([
    ...Array.from(imports, ([environment, mark]) => entry({ imported: { environment, mark } })),
    ...(servedUntil === undefined ? [] : [entry({ servedUntil })]),
    ...(failures
      ? [{ key: JSON.stringify([definition, dryRun]), value: { definition, dryRun, failures } }]
      : []),
  ]);
}
