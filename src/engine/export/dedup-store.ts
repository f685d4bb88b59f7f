import { randomUUID } from 'node:crypto';
import type { Position } from '../../clients/kafka/assignment.js';
import type { Cache } from '../../clients/redis/cache.js';
import { digest } from '../../model/digest.js';
import type { Change } from './changes.js';

type Partition = Pick<Position, 'topic' | 'partition'>;
type Entry = [version: string, content: string, activity?: string];

/** A partition's entries are keyed by its epoch. They are valid while the group's committed offset is in `offsets`. */
interface Mark {
  epoch: string;
  offsets: number[];
}

const DAY_SECONDS = 86_400;
/** Each reconcile renews a subject's entry. Results and reports only grow in number, so their entries expire sooner. */
const KEPT_SECONDS = {
  subject: 90 * DAY_SECONDS,
  activity: 90 * DAY_SECONDS,
  result: 7 * DAY_SECONDS,
  report: DAY_SECONDS,
};

const nameOf = ({ topic, partition }: Partition): string => `${topic}:${partition}`;

/** A digest of what the change says, apart from a subject's last run or write. */
export function contentOf({ kind, item }: Change): string {
  const entity = kind === 'subject' && item.entity ? { ...item.entity, activity: undefined } : undefined;
  return digest({ ...item, entity, version: undefined, changedAt: undefined });
}

function entryOf(change: Change): Entry {
  const activity = change.kind === 'subject' ? digest(change.item.entity?.activity ?? {}) : undefined;
  return [change.item.version, contentOf(change), activity];
}

function isUnchanged(change: Change, [, content, activity]: Entry): boolean {
  const [, newContent, newActivity] = entryOf(change);
  const countsActivity = change.kind === 'subject' && change.isActivityDue;
  return content === newContent && (!countsActivity || activity === newActivity);
}

/**
 * Remembers what a destination has been sent, so that unchanged items are left out. It is opened for one write.
 * A missing entry costs a repeat, but an outdated entry could hide a change. So an entry is deleted before its item
 * is written, and a new epoch begins when Redis has gone back in time or the group's offsets were reset.
 */
export class DedupStore {
  private constructor(
    private readonly cache: Cache,
    private readonly prefix: string,
    private readonly marks: ReadonlyMap<string, Mark>,
  ) {}

  /** `assigned` are this member's partitions, with their committed offsets. Items of other partitions get no entry. */
  static async open(
    cache: Cache,
    destination: string,
    assigned: readonly (Partition & { committed?: number })[],
  ): Promise<DedupStore> {
    const prefix = `export:${destination}:`;
    const stored = await cache.get<Mark>(assigned.map((one) => prefix + nameOf(one)));
    const marks = assigned.map(({ committed = -1, ...partition }, index): [string, Mark] => {
      const mark = stored[index];
      const isValid = committed >= 0 && mark?.offsets.includes(committed);
      return [
        nameOf(partition),
        { epoch: mark && isValid ? mark.epoch : randomUUID().slice(0, 8), offsets: [committed] },
      ];
    });
    return new DedupStore(cache, prefix, new Map(marks));
  }

  /** A change is `outranked` if a higher version of its item has been sent. */
  async compare(
    changes: readonly Change[],
  ): Promise<Record<'changed' | 'unchanged' | 'outranked', Change[]>> {
    const tracked = this.keyed(changes);
    const entries = await this.cache.get<Entry>(tracked.map(([key]) => key));
    const known = new Map(tracked.map(([, change], index) => [change, entries[index]]));
    const sorted = { changed: [] as Change[], unchanged: [] as Change[], outranked: [] as Change[] };
    for (const change of changes) {
      const entry = known.get(change);
      if (entry && entry[0] > change.item.version) sorted.outranked.push(change);
      else sorted[entry && isUnchanged(change, entry) ? 'unchanged' : 'changed'].push(change);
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
        ofKind.map(([key, change]): [string, Entry] => [key, entryOf(change)]),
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
