import type { KafkaRecord } from '../../clients/kafka/record.js';
import { groupBy } from '../../model/collections.js';
import { SpillMap, type TextFormat } from '../../runtime/spill-map.js';
import { subjectIdOf } from './keys.js';

/** Latin-1 gives each byte a character of its own, so any value comes back as it was. */
const BYTES_AS_TEXT = 'latin1';

type Kept = [key: string, offset: number, value: string];

/** A line that lists the records, and then their values. Within JSON, escaping those would cost more than decoding them. */
const VALUES_LAST: TextFormat<Kept[]> = {
  stringify(records) {
    const list = JSON.stringify(records.map(([key, offset, value]) => [key, offset, value.length]));
    return `${list}\n${records.map(([, , value]) => value).join('')}`;
  },
  parse(text) {
    let at = text.indexOf('\n') + 1;
    const list = JSON.parse(text.slice(0, at)) as [key: string, offset: number, length: number][];
    return list.map(([key, offset, length]) => [key, offset, text.slice(at, (at += length))]);
  },
};

/** The last value under each key of one partition of `catalog`, as compaction would leave it. No value is decoded. */
export class LatestRecords {
  private readonly kept = new SpillMap(VALUES_LAST);

  constructor(
    private readonly topic: string,
    private readonly partition: number,
  ) {}

  /** A tombstone is passed over, because a later record holds all that it takes away. */
  add(records: readonly KafkaRecord[]): void {
    for (const [id, ofSubject] of groupBy(records, subjectIdOf)) {
      const byKey = new Map(this.kept.get(id)?.map((one) => [one[0], one]));
      for (const { key, offset, value } of ofSubject)
        if (value) byKey.set(String(key), [String(key), offset, value.toString(BYTES_AS_TEXT)]);
      this.kept.set(id, [...byKey.values()]);
    }
  }

  /** Yields the records of each subject, in the order of the topic. */
  *bySubject(): Generator<KafkaRecord[]> {
    const { topic, partition } = this;
    for (const ofSubject of this.kept.values()) {
      const records = ofSubject.map(([key, offset, value]) => ({
        topic,
        partition,
        offset,
        timestamp: 0,
        headers: {},
        key: Buffer.from(key),
        value: Buffer.from(value, BYTES_AS_TEXT),
      }));
      yield records.sort((a, b) => a.offset - b.offset);
    }
  }

  clear(): void {
    this.kept.clear();
  }
}
