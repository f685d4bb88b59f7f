import { randomUUID } from 'node:crypto';
import type { Cache } from '../../clients/redis/cache.js';
import { chunks, groupBy } from '../../model/collections.js';
import { consequences } from '../../model/links.js';
import { subjectId } from '../../model/ref.js';
import { addGap, type Effects, noEffects } from '../../model/report.js';
import { wasEverRemoved } from '../../model/standing.js';
import { lastSeenOf } from '../../model/statement.js';
import { definitionsOf, join, type Subject, unite } from '../../model/subject.js';
import { usageOfRemoved, usageOnReturn } from '../../model/usage.js';
import type { Verdict } from '../intake.js';

/** How far a fold has come. With its subjects, it is all that a replay needs to go on. */
export interface Tally {
  /** The next offset, by topic and partition. */
  positions: Record<string, number>;
  accepted: number;
  rejected: number;
  skipped: number;
  effects: Effects;
}

/** What merge would make of one definition's history, worked out in memory. */
export class Fold {
  readonly subjects: Map<string, Subject>;

  constructor(
    readonly tally: Tally = { positions: {}, accepted: 0, rejected: 0, skipped: 0, effects: noEffects() },
    subjects: readonly Subject[] = [],
  ) {
    this.subjects = new Map(subjects.map((subject) => [subjectId(subject.ref), subject]));
  }

  addVerdicts(verdicts: readonly Verdict[]): void {
    const { tally } = this;
    for (const verdict of verdicts) {
      if (verdict.outcome === 'for another definition') continue;
      tally[verdict.outcome === 'accepted' ? 'accepted' : 'rejected'] += 1;
      if (verdict.outcome === 'skipped') tally.skipped += 1;
      else if (verdict.outcome === 'rejected') addGap(tally.effects, verdict.reason);
      // History is old by its nature.
      else for (const gap of verdict.gaps) if (gap.code !== 'LATE_EVENT') addGap(tally.effects, gap);
    }
    this.add(verdicts.flatMap((verdict) => (verdict.outcome === 'accepted' ? verdict.facts : [])));
  }

  add(facts: readonly Subject[]): void {
    for (const [id, parts] of groupBy(facts, ({ ref }) => subjectId(ref))) {
      const [{ ref }] = parts;
      const statements = [this.subjects.get(id), ...parts].flatMap((part) => part?.statements ?? []);
      // The join would forget all but a check's latest results.
      this.subjects.set(
        id,
        ref.type === 'check' ? { ref, statements: unite(statements) } : join(ref, statements),
      );
    }
  }

  /** Adds what follows from one subject for another. To be called last. */
  addConsequences(): void {
    this.add([...this.subjects.values()].flatMap(usageOnReturn));
    this.add([...this.subjects.values()].flatMap(consequences));

    const removed = new Map<string, number>();
    for (const [id, { ref, statements }] of this.subjects)
      if (ref.type === 'job' && wasEverRemoved(statements))
        removed.set(id, lastSeenOf(statements, 'removed'));
    for (const [id, subject] of removed.size > 0 ? this.subjects : []) {
      const [definition = ''] = definitionsOf(subject);
      const usage = usageOfRemoved(subject, definition, removed);
      if (!usage) continue;
      const outdated = new Set(usage.outdated);
      const rest = subject.statements.filter((one) => !outdated.has(one));
      this.subjects.set(id, join(subject.ref, [...rest, usage.replacement]));
    }
  }
}

interface Manifest {
  fingerprint: string;
  tally: Tally;
  shards: string[];
}

const SUBJECTS_PER_SHARD = 500;
const KEPT_SECONDS = 7 * 86_400;

/** Lets an interrupted replay go on. It is only a cache: with any part of it gone, the replay starts over. */
export class Checkpoint {
  private readonly key: string;

  /** `fingerprint` stands for all that the fold depends on, besides the records. */
  constructor(
    private readonly cache: Cache,
    definition: string,
    private readonly fingerprint: string,
  ) {
    this.key = `replay:${definition}`;
  }

  async load(): Promise<Fold | undefined> {
    const manifest = await this.manifest();
    if (manifest?.fingerprint !== this.fingerprint) return undefined;
    const shards = await this.cache.get<Subject[]>(manifest.shards);
    return shards.includes(undefined) ? undefined : new Fold(manifest.tally, (shards as Subject[][]).flat());
  }

  /** The manifest comes last, so one that exists names a whole state. */
  async save({ tally, subjects }: Fold): Promise<void> {
    const { cache, key, fingerprint } = this;
    const shards: string[] = [];
    for (const some of chunks([...subjects.values()], SUBJECTS_PER_SHARD)) {
      const shard = `${key}:${randomUUID()}`;
      await cache.set([[shard, some]], KEPT_SECONDS);
      shards.push(shard);
    }
    const before = await this.manifest();
    await cache.set([[key, { fingerprint, tally, shards } satisfies Manifest]], KEPT_SECONDS);
    await cache.delete(before?.shards ?? []);
  }

  async discard(): Promise<void> {
    await this.cache.delete([this.key, ...((await this.manifest())?.shards ?? [])]);
  }

  private async manifest(): Promise<Manifest | undefined> {
    return (await this.cache.get<Manifest>([this.key]))[0];
  }
}
