import { randomUUID } from 'node:crypto';
import type { Position } from '../../clients/kafka/assignment.js';
import { type KafkaRecord, positionOf } from '../../clients/kafka/record.js';
import { distinct, distinctBy, groupBy, sortBy } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { type Gap, gap } from '../../model/gaps.js';
import { type Ref, refKey, subjectId } from '../../model/ref.js';
import { retry, type Task } from '../../runtime/waiting.js';
import type { CatalogLog } from '../catalog/log.js';
import { faultGap, isFault, isolateFaults } from '../dead-letters/guard.js';
import { objectItem, type Undeliverable, writeDeadLetters } from '../dead-letters/letters.js';
import type { Definition } from '../definition.js';
import type { Engine } from '../engine.js';
import type { StageInput } from '../progress.js';
import type { Change, ChangeOf } from './changes.js';
import { contentOf, DedupStore } from './dedup-store.js';
import { type Destination, type End, type ExportBatch, type Rejection, rowsOf } from './destination.js';
import { countsOf, EXPORT_REPORTS, type ExportReport, outcomeOf } from './reports.js';
import { EndColumns, endOf, viewOf, withLiveEnds } from './subjects.js';

/** One destination, and what it takes. */
export interface Route {
  name: string;
  group: string;
  inputs: StageInput[];
  destination: Destination;
  definitions: readonly Definition[];
}

/** Writes a buffer to a destination, records what was refused, and commits. It lives for one assignment. */
export class BatchWriter {
  /** The changes whose write has begun and is not committed. */
  private uncommitted?: { dedup: DedupStore; changes: Change[] };

  constructor(
    private readonly engine: Engine,
    private readonly route: Route,
    private readonly catalog: CatalogLog,
    /** The partitions that this member holds. */
    private readonly assigned: readonly Omit<Position, 'next'>[],
  ) {}

  /** A change that our own code fails on is set aside, and the others are written. */
  async write(
    buffer: ChangeBuffer,
    commit: (positions: Position[]) => Promise<void>,
    task: Task,
  ): Promise<void> {
    const replays = [...buffer.replays];
    const positions = [...buffer.positions.values()];
    const dedup = await step(() => this.openDedupStore(), task);
    const changes = await step(() => this.withSubjectsForActivities(buffer, task), task);
    const delivered: Change[][] = [];
    await isolateFaults(
      sortBy(changes, ({ item }) => item.id),
      async (some) => {
        delivered.push(await this.send(some, replays, dedup, task));
      },
      async (change, fault) => {
        const reason = faultGap(positionOf(change.source), fault, task);
        await step(() => dedup.forget([change]), task);
        const record = await step(() => this.sourceOf(change), task);
        const letter = this.letterOf(change, reason);
        await this.account([{ ...letter, record: record ?? letter.record }], undefined, task);
      },
      task,
    );
    await step(() => dedup.remember(delivered.flat(), positions), task);
    await step(() => commit(positions), task);
    this.uncommitted = undefined;
  }

  /** For a destination that takes no activities, each becomes a change of its subject if that is due, or else is dropped. */
  private async withSubjectsForActivities({ changes }: ChangeBuffer, { signal }: Task): Promise<Change[]> {
    const { destination, definitions } = this.route;
    if (!destination.needsSubjectAgain) return [...changes.values()];
    const kept = new Map([...changes].filter(([, { kind }]) => kind !== 'activity'));
    const toFetch = new Map<string, Change>();
    for (const change of changes.values()) {
      if (change.kind !== 'activity') continue;
      const id = subjectId(change.item.ref);
      const isActivityDue = destination.needsSubjectAgain(change.item);
      const buffered = kept.get(id);
      if (buffered?.kind === 'subject') kept.set(id, { ...withActivity(buffered, change), isActivityDue });
      else if (isActivityDue) toFetch.set(id, change);
    }
    for await (const subject of this.catalog.get([...toFetch.keys()], signal)) {
      const id = subjectId(subject.ref);
      const { item, source } = toFetch.get(id) as Change;
      const view = viewOf(subject, definitions);
      if (!view) continue;
      const again = { id, version: item.version, changedAt: item.changedAt, ...view };
      kept.set(id, { kind: 'subject', item: again, source, isRevisit: false, isActivityDue: true });
    }
    return [...kept.values()];
  }

  /** Gives the changes that the destination now has. */
  private async send(read: Change[], replays: string[], dedup: DedupStore, task: Task): Promise<Change[]> {
    const startedAt = new Date().toISOString();
    const ends = await step(() => this.endsOf(read, task), task);
    const all = read.map((change) =>
      change.kind === 'subject' ? { ...change, item: withLiveEnds(change.item, ends) } : change,
    );
    const { changed, unchanged } =
      replays.length > 0 ? { changed: all, unchanged: [] } : await step(() => dedup.compare(all), task);
    if (changed.length === 0) return unchanged;

    const id = digest([this.route.group, replays, changed.map((one) => [one.item.version, contentOf(one)])]);
    const batch = { id, ...byKind(changed), ends };
    await step(() => dedup.forget(changed), task);
    this.uncommitted = { dedup, changes: [...(this.uncommitted?.changes ?? []), ...changed] };
    const rejections = await step(() => this.route.destination.write(batch, task), task);
    const refused = new Set(rejections.map((rejection) => rejection.id));
    const written = changed.filter(({ item }) => !refused.has(item.id));
    const outcome = {
      id,
      replays,
      startedAt,
      sent: countsOf(byKind(written)),
      unchanged: unchanged.filter(({ kind }) => kind !== 'activity').length,
    };
    await this.account(this.lettersOf(rejections, changed), outcome, task);
    task.log.debug({ batch: id, ...outcome.sent, refused: rejections.length }, 'Exported');
    return [...written, ...unchanged];
  }

  private async account(letters: Undeliverable[], outcome: Outcome | undefined, task: Task): Promise<void> {
    const gaps = letters.map(({ reason }) => reason);
    await step(() => writeDeadLetters(this.engine, letters), task);
    await step(() => publishReport(this.engine, this.route, gaps, outcome), task);
  }

  /** An uncommitted write may have overwritten the next owner's, so its subjects are sent again as they stand now. */
  async resendUncommitted(): Promise<void> {
    if (!this.uncommitted) return;
    const { dedup, changes } = this.uncommitted;
    const { subjects, activities } = byKind(changes);
    await dedup.forget(changes);
    await this.engine.recheck(
      distinct([...subjects, ...activities].map(({ ref }) => subjectId(ref))),
      'ends',
    );
  }

  /** Nothing if compaction has taken the record. */
  private async sourceOf({ source: { topic, partition, offset } }: Change): Promise<KafkaRecord | undefined> {
    const { catalog, results, reports } = this.engine.topics;
    const input = [results, reports].find((one) => one.topic.name === topic) ?? catalog;
    for await (const [record] of input.topic.read(partition, offset, offset + 1)) return record;
    return undefined;
  }

  private async openDedupStore(): Promise<DedupStore> {
    const { kafka, redis } = this.engine;
    const offsets = [];
    for (const [topic, partitions] of groupBy(this.assigned, (one) => one.topic)) {
      const committed = await kafka.admin.committed(this.route.group, topic);
      offsets.push(...partitions.map((one) => ({ ...one, committed: committed.get(one.partition) })));
    }
    return DedupStore.open(redis, this.route.name, offsets);
  }

  /**
   * The subjects that the changes name, by `refKey`. An end may be in another partition, where merge has yet to
   * write what the same event said. So an end that is missing, or lacks a column, is read again after merge.
   */
  private async endsOf(changes: readonly Change[], task: Task): Promise<Map<string, End>> {
    const { destination, definitions } = this.route;
    const refs = distinctBy(
      changes.flatMap((change) => namedBy(change, destination)),
      refKey,
    );
    const ends = new Map<string, End>();
    const find = async (some: Ref[]): Promise<void> => {
      for await (const subject of this.catalog.get(distinct(some.map(subjectId)), task.signal)) {
        const end = endOf(subject, definitions);
        ends.set(refKey(subject.ref), destination.wantsEnds ? end : { ...end, entity: undefined });
      }
    };
    if (changes.some((change) => change.kind === 'subject' && change.isRevisit))
      await this.engine.progress.merged(task);
    await find(refs);
    const edges = byKind(changes).subjects.flatMap((subject) => subject.edges);
    const behind = [...refs.filter((ref) => !ends.has(refKey(ref))), ...new EndColumns(ends).behind(edges)];
    if (behind.length > 0) {
      await this.engine.progress.merged(task);
      await find(behind);
    }
    return ends;
  }

  /** A dead letter holds the refused content under its item's id. A rejection with no id takes the first change's position. */
  private lettersOf(rejections: readonly Rejection[], changes: readonly Change[]): Undeliverable[] {
    const byId = new Map<string | undefined, Change>(changes.map((change) => [change.item.id, change]));
    return rejections.flatMap(({ id, subject, message, content, hasFailed }) => {
      const change = byId.get(id) ?? changes[0];
      if (!change) return [];
      const reason = gap(hasFailed ? 'EXPORT_FAILED' : 'EXPORT_REFUSED', subject, message);
      const letter = this.letterOf(change, reason, content);
      return byId.has(id) ? letter : { ...letter, record: { ...letter.record, key: null } };
    });
  }

  private letterOf({ source, item: { id } }: Change, reason: Gap, content?: string): Undeliverable {
    const value = content === undefined ? null : Buffer.from(content);
    return {
      record: { ...source, key: Buffer.from(id), value, headers: {} },
      reason,
      destination: this.route.name,
      item: objectItem(source.topic, id),
    };
  }
}

/**
 * Each step waits out an outage in place, so that the failure of a later one does not repeat the write.
 * No failure of one destination may stop the process, which serves the others.
 */
function step<T>(work: () => Promise<T>, task: Task): Promise<T> {
  return retry(work, { ...task, retryIf: (error) => !isFault(error) });
}

type Outcome = Pick<ExportReport, 'id' | 'replays' | 'startedAt' | 'sent' | 'unchanged'>;

export async function publishReport(
  engine: Engine,
  { name }: Route,
  gaps: readonly Gap[],
  outcome?: Outcome,
): Promise<void> {
  const now = new Date().toISOString();
  const nothing = { id: randomUUID(), replays: [], startedAt: now, sent: countsOf({}), unchanged: 0 };
  const value = { ...(outcome ?? nothing), destination: name, finishedAt: now, ...outcomeOf(gaps) };
  await engine.topic(EXPORT_REPORTS).publish([{ key: name, value }]);
}

function withActivity(subject: ChangeOf<'subject'>, { item }: ChangeOf<'activity'>): ChangeOf<'subject'> {
  const { lastRun, lastWrite } = item;
  const entity = subject.item.entity && { ...subject.item.entity, activity: { lastRun, lastWrite } };
  return { ...subject, item: { ...subject.item, entity } };
}

function namedBy(change: Change, { wantsEnds }: Destination): Ref[] {
  if (change.kind === 'report' || change.kind === 'activity') return [];
  if (change.kind === 'result') return wantsEnds ? change.item.tables : [];
  const { edges, table } = change.item;
  return [...new Set(edges.flatMap(({ from, to }) => [from, to]).concat(table ?? []))];
}

function byKind(changes: readonly Change[]): Omit<ExportBatch, 'id' | 'ends'> {
  return {
    activities: changes.flatMap((change) => (change.kind === 'activity' ? change.item : [])),
    subjects: changes.flatMap((change) => (change.kind === 'subject' ? change.item : [])),
    results: changes.flatMap((change) => (change.kind === 'result' ? change.item : [])),
    reports: changes.flatMap((change) => (change.kind === 'report' ? change.item : [])),
  };
}

/** Offsets are committed this often when there is nothing to write. A replay waits no longer for its batch to fill. */
const SHORT_WAIT_MS = 1000;

/** What has been read for a destination and not yet written: the latest change of each thing. */
export class ChangeBuffer {
  readonly changes = new Map<string, Change>();
  /** How far each partition has been read to the end of a batch. */
  readonly positions = new Map<string, Position>();
  /** The replays that some of the changes belong to. If there is one, unchanged items are written too. */
  readonly replays = new Set<string>();
  private rows = 0;
  private dueAt = Infinity;

  constructor(private readonly batching: Destination['batching']) {}

  get isFull(): boolean {
    return this.rows >= this.batching.rows;
  }

  isDue(isDraining: boolean): boolean {
    return this.isFull || (isDraining ? this.dueAt < Infinity : performance.now() >= this.dueAt);
  }

  add(change: Change, replay?: string): void {
    const { id, version } = change.item;
    const earlier = this.changes.get(id);
    if (replay !== undefined) this.replays.add(replay);
    if (earlier && earlier.item.version > version) return;
    this.rows += sizeOf(change) - (earlier ? sizeOf(earlier) : 0);
    if (this.changes.size === 0) this.dueAt = performance.now() + this.batching.seconds * 1000;
    this.changes.set(id, change);
  }

  advanceTo(position: Position): void {
    this.positions.set(`${position.topic} ${position.partition}`, position);
    if (this.changes.size === 0 || this.replays.size > 0)
      this.dueAt = Math.min(
        this.dueAt,
        performance.now() + Math.min(SHORT_WAIT_MS, this.batching.seconds * 1000),
      );
  }
}

function sizeOf(change: Change): number {
  return change.kind === 'subject' ? rowsOf(change.item) : 1;
}
