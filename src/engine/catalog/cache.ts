import type { PartitionCache } from '../../clients/redis/partition-cache.js';
import { distinct } from '../../model/collections.js';
import { FORMAT_VERSION } from '../../model/format.js';
import type { Quiet } from '../../model/quiet/quiet.js';
import { type Logged, timesKey, withTimes } from './keys.js';
import type { Definition } from '../definition.js';
import { seenIn, type TimesText } from './times-text.js';

/** What is enough to know of a subject as long as it is quiet. */
export interface Times {
  quiet: Quiet;
  /** What has been seen since the subject's state was last written. */
  seen: TimesText;
}

/** `seen` is what the topic holds under the subject's `timesKey` of this generation. */
export interface LoggedTimes extends Times {
  generation: number;
  /** Those of that record. */
  chunkKeys: string[];
  /** `meaningOf` the subject, if the last full merge worked it out. */
  meaning?: string;
}

/** Names what reading the topic does to its records. A cache that was filled under another name is refilled. */
export function cacheFormatOf(definitions: readonly Definition[]): string {
  const storing = definitions.filter(({ rules }) => rules.storeSourceCode).map(({ name }) => name);
  return [FORMAT_VERSION, ...distinct(storing)].join(' ');
}

const timesField = (id: string): string => `${id}/seen`;

/**
 * One partition of `catalog` in Redis. As in the topic, a subject has its state, and beside it the times
 * that have moved since. Those are small, and are all that is read and written while it is quiet.
 */
export class CatalogCache {
  private readonly staged: string[] = [];

  constructor(
    private readonly cache: PartitionCache,
    private readonly generation: number,
  ) {}

  async read(ids: readonly string[]): Promise<Map<string, Logged>> {
    const values = await this.cache.read([...ids, ...ids.map(timesField)]);
    const found = new Map<string, Logged>();
    ids.forEach((id, index) => {
      const [state, times] = [values[index], values[ids.length + index]];
      if (state)
        found.set(id, joined(id, JSON.parse(state) as Logged, times ? parseTimes(times) : undefined));
    });
    return found;
  }

  /** Only of the subjects whose state this generation has written, as times alone need that in the topic. */
  async readTimes(ids: readonly string[]): Promise<Map<string, LoggedTimes>> {
    const values = await this.cache.read(ids.map(timesField));
    const found = new Map<string, LoggedTimes>();
    ids.forEach((id, index) => {
      const value = values[index];
      const times = value ? parseTimes(value) : undefined;
      if (times?.generation === this.generation) found.set(id, times);
    });
    return found;
  }

  /** A state that was folded from the records of earlier generations. */
  stageAbsorbed(id: string, state: Logged): void {
    this.staged.push(id, JSON.stringify(state), timesField(id), '');
  }

  /** Its times are to be staged too, as the earlier ones may hold what the state has taken back. */
  stageState(id: string, state: Logged): void {
    this.staged.push(id, JSON.stringify(state));
  }

  stageTimes(id: string, { quiet, seen, generation, chunkKeys, meaning }: LoggedTimes): void {
    const head: Head = [generation, seen.leanLength, chunkKeys, quiet, meaning];
    this.staged.push(timesField(id), `${JSON.stringify(head)}\n${seen.json}`);
  }

  /** Writes all that is staged at once, with the offset of the topic that it reflects. */
  commit(nextOffset: number): Promise<void> {
    return this.cache.write(this.staged.splice(0), nextOffset);
  }
}

/** The first line of a subject's times. The second is left unparsed. */
type Head = [
  generation: number,
  leanLength: number,
  chunkKeys: string[],
  quiet: Quiet,
  meaning?: string | null,
];

function parseTimes(value: string): LoggedTimes {
  const lineEnd = value.indexOf('\n');
  const [generation, leanLength, chunkKeys, quiet, meaning] = JSON.parse(value.slice(0, lineEnd)) as Head;
  return {
    quiet,
    seen: { json: value.slice(lineEnd + 1), leanLength },
    generation,
    chunkKeys,
    meaning: meaning ?? undefined,
  };
}

function joined(id: string, state: Logged, times: LoggedTimes | undefined): Logged {
  const seen = times && seenIn(times.seen);
  if (!times || !seen?.length) return { ...state, meaning: times?.meaning };
  const key = timesKey(id, times.generation);
  return {
    subject: withTimes(state.subject, seen),
    meaning: times.meaning,
    keys: [...state.keys.filter((other) => !other.startsWith(key)), key, ...times.chunkKeys],
  };
}
