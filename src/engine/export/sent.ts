import { randomUUID } from 'node:crypto';
import type { Position } from '../../clients/kafka/assignment.js';
import type { Cache } from '../../clients/redis/cache.js';
import { digest } from '../../model/digest.js';
import type { Change } from './changes.js';

type Partition = Pick<Position, 'topic' | 'partition'>;
type Entry = [version: string, digest: string];

/** The entries of a partition are those of its epoch. They hold while the group stands at one of `offsets`. */
interface Mark {
  epoch: string;
  offsets: number[];
}

const DAY_SECONDS = 86_400;
/** Each reconcile renews the entry of a subject. Results and reports only ever grow in number. */
const KEPT_SECONDS = { subject: 90 * DAY_SECONDS, result: 7 * DAY_SECONDS, report: DAY_SECONDS };

const nameOf = ({ topic, partition }: Partition): string => `${topic}:${partition}`;

export function contentOf({ item }: Change): string {
  return digest({ ...item, version: undefined, changedAt: undefined });
}

/**
 * What a destination has been sent, for the length of one write. An entry that is missing costs a repeat,
 * but one that is out of date could hide a change. So an entry is deleted before its thing is written, and
 * a Redis that has gone back in time, or a group whose offsets were reset, begins a new epoch.
 */
export class Sent {
  private constructor(
    private readonly cache: Cache,
    private readonly prefix: string,
    private readonly marks: ReadonlyMap<string, Mark>,
  ) {}

  /** `standing` is where the group stands in each partition that this member holds. Others' have no entries. */
  static async open(
    cache: Cache,
    destination: string,
    standing: readonly (Partition & { committed?: number })[],
  ): Promise<Sent> {
    const prefix = `export:${destination}:`;
    const stored = await cache.get<Mark>(standing.map((one) => prefix + nameOf(one)));
    const marks = standing.map(({ committed = -1, ...partition }, index): [string, Mark] => {
      const mark = stored[index];
      const holds = committed >= 0 && mark?.offsets.includes(committed);
      return [
        nameOf(partition),
        { epoch: mark && holds ? mark.epoch : randomUUID().slice(0, 8), offsets: [committed] },
      ];
    });
    return new Sent(cache, prefix, new Map(marks));
  }

  /** `outranked` come from a former owner that wrote late. */
  async compare(
    changes: readonly Change[],
  ): Promise<Record<'changed' | 'unchanged' | 'outranked', Change[]>> {
    const tracked = this.keyed(changes);
    const entries = await this.cache.get<Entry>(tracked.map(([key]) => key));
    const known = new Map(tracked.map(([, change], index) => [change, entries[index]]));
    const sorted = { changed: [] as Change[], unchanged: [] as Change[], outranked: [] as Change[] };
    for (const change of changes) {
      const [version = '', content] = known.get(change) ?? [];
      if (version > change.item.version) sorted.outranked.push(change);
      else sorted[content === contentOf(change) ? 'unchanged' : 'changed'].push(change);
    }
    return sorted;
  }

  forget(changes: readonly Change[]): Promise<void> {
    return this.cache.delete(this.keyed(changes).map(([key]) => key));
  }

  /** To be done before the positions are committed. */
  async remember(changes: readonly Change[], positions: readonly Position[]): Promise<void> {
    for (const [kind, seconds] of Object.entries(KEPT_SECONDS)) {
      const ofKind = this.keyed(changes.filter((change) => change.kind === kind));
      await this.cache.set(
        ofKind.map(([key, change]): [string, Entry] => [key, [change.item.version, contentOf(change)]]),
        seconds,
      );
    }
    const reached = new Map(positions.map((position) => [nameOf(position), position.next]));
    await this.cache.set(
      Array.from(this.marks, ([name, { epoch, offsets }]): [string, Mark] => [
        this.prefix + name,
        { epoch, offsets: offsets.concat(reached.get(name) ?? []) },
      ]),
      KEPT_SECONDS.subject,
    );
  }

  private keyed(changes: readonly Change[]): [key: string, change: Change][] {
    return changes.flatMap((change) => {
      const mark = this.marks.get(nameOf(change.source));
      return mark ? [[`${this.prefix}${mark.epoch}:${change.item.id}`, change]] : [];
    });
  }
}
