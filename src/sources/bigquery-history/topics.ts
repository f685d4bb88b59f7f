/** The topics that exist only where there is a BIGQUERY_HISTORY job. */
import { z } from 'zod';
import { parseOrNothing } from '../../clients/http/http.js';
import type { Entry } from '../../clients/kafka/typed-topic.js';
import { type Definition, isLive } from '../../engine/definition.js';
import type { TopicDeclaration } from '../../engine/plugin.js';
import { compactedEvery, HOUR_MS, keptFor, topicOf, type Topics } from '../../engine/topics.js';
import { HistoryRecord, Mark } from './records.js';

/** One project of a definition, or with no `project` its schedule. */
const MarkRecord = z.object({
  definition: z.string(),
  dryRun: z.boolean(),
  project: z.string().optional(),
  mark: Mark.optional().describe('A dry run has none.'),
  failure: z
    .object({ message: z.string(), since: z.number() })
    .optional()
    .describe('Why the last crawl could not read the project, and since when in milliseconds.'),
  servedUntil: z.number().optional().describe('The orders that were due by then have had their crawl.'),
});
export type MarkRecord = z.infer<typeof MarkRecord>;

export const JOB_HISTORY: TopicDeclaration<HistoryRecord> = {
  name: 'job-history',
  shape: HistoryRecord,
  settings: keptFor(30),
};

export const HISTORY_MARKS: TopicDeclaration<MarkRecord> = {
  name: 'history-marks',
  shape: MarkRecord,
  settings: compactedEvery(HOUR_MS),
  isUnpartitioned: true,
};

/** The latest records of one definition in `history-marks`. */
export class Marks {
  private readonly latest = new Map<string | undefined, { value: MarkRecord; chunkKeys: string[] }>();

  private constructor(
    private readonly topics: Topics,
    private readonly owner: Pick<MarkRecord, 'definition' | 'dryRun'>,
  ) {}

  static async read(topics: Topics, definition: Definition): Promise<Marks> {
    const marks = new Marks(topics, { definition: definition.name, dryRun: !isLive(definition) });
    for await (const { record, value } of topicOf(topics, HISTORY_MARKS).readAll()) {
      if (value.definition !== marks.owner.definition || value.dryRun !== marks.owner.dryRun) continue;
      const earlierChunks = marks.latest.get(value.project)?.chunkKeys ?? [];
      marks.latest.set(value.project, { value, chunkKeys: [...earlierChunks, ...(record.chunkKeys ?? [])] });
    }
    return marks;
  }

  of(project: string | undefined): MarkRecord | undefined {
    return this.latest.get(project)?.value;
  }

  /** Compaction would keep the chunks of a large mark for ever, so those of the replaced marks get tombstones. */
  async write(records: readonly Omit<MarkRecord, 'definition' | 'dryRun'>[]): Promise<void> {
    const topic = topicOf(this.topics, HISTORY_MARKS);
    const { definition, dryRun } = this.owner;
    await topic.publish(
      records.map((record) => ({
        key: JSON.stringify([definition, dryRun, record.project]),
        value: { definition, dryRun, ...record },
      })),
    );
    const chunkKeys = records.flatMap(({ project }) => this.latest.get(project)?.chunkKeys ?? []);
    if (chunkKeys.length > 0)
      await topic.publish(chunkKeys.map((key): Entry<MarkRecord> => ({ key, value: null })));
  }
}

/** A record's place in its crawl is in its key, where it can be read without parsing a value that has killed a process. */
const RecordKey = z.object({
  definition: z.string(),
  dryRun: z.boolean(),
  id: z.string(),
  index: z.number(),
  size: z.number(),
});
export type RecordKey = z.infer<typeof RecordKey>;

export function keyIn(key: Buffer | null): RecordKey | undefined {
  return RecordKey.safeParse(parseOrNothing(String(key))).data;
}
