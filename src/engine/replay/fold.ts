import { randomUUID } from 'node:crypto';
import type { Cache } from '../../clients/redis/cache.js';
import { chunks, distinct, flatMapOf, groupBy } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { addOmissions } from '../../model/omission.js';
import { ManyFailures } from '../../model/history/many-failures.js';
import { holdsPast, toldOf, withPast } from '../../model/history/remember.js';
import { correction, revisionOf, withoutRetracted } from '../../model/rebuilding.js';
import { type Ref, subjectId } from '../../model/ref.js';
import type { Removal } from '../../model/removal.js';
import { addGap, type Effects, noEffects } from '../../model/report.js';
import { checkRef } from '../../model/results.js';
import { standingOf, wasEverRemoved } from '../../model/standing.js';
import { lastSeenOf, ofKind, type Statement, statement } from '../../model/statement.js';
import { definitionsOf, join, saidBy, type Subject, unite } from '../../model/subject.js';
import type { EventTime } from '../../model/time.js';
import { usageOfRemoved, usageOnReturn } from '../../model/usage.js';
import { SpillMap } from '../../runtime/spill-map.js';
import type { Fact } from '../facts.js';
import type { Verdict } from '../intake.js';
import { factsForOthers } from '../merge/follow-ups.js';
import type { ResultRecord } from '../records.js';

/** How far a fold has come. With its subjects, it is all that a replay needs to go on. */
export interface Tally {
  /** The next offset, by topic and partition. */
  positions: Record<string, number>;
  accepted: number;
  rejected: number;
  skipped: number;
  effects: Effects;
}

const SUBJECTS_PER_BATCH = 500;

/** What merge would make of one definition's history. */
export class Fold {
  readonly subjects = new SpillMap<Subject>();

  constructor(
    readonly tally: Tally = { positions: {}, accepted: 0, rejected: 0, skipped: 0, effects: noEffects() },
  ) {}

  addVerdicts(verdicts: readonly Verdict[]): void {
    const { tally } = this;
    for (const verdict of verdicts) {
      if (verdict.outcome === 'for another definition') continue;
      tally[verdict.outcome === 'accepted' ? 'accepted' : 'rejected'] += 1;
      addOmissions(tally.effects, verdict.omissions);
      if (verdict.outcome === 'skipped') tally.skipped += 1;
      else if (verdict.outcome === 'rejected') addGap(tally.effects, verdict.reason);
      // History is old by its nature.
      else for (const gap of verdict.gaps) if (gap.code !== 'LATE_EVENT') addGap(tally.effects, gap);
    }
    this.add(verdicts.flatMap((verdict) => (verdict.outcome === 'accepted' ? verdict.facts : [])));
  }

  add(facts: readonly Subject[]): void {
    const failures = new ManyFailures(facts);
    for (const [id, parts] of groupBy(facts, ({ ref }) => subjectId(ref))) {
      const [{ ref }] = parts;
      const before = this.subjects.get(id);
      const statements = [before, ...parts].flatMap((part) => part?.statements ?? []);
      // The join would forget all but a check's latest results.
      this.subjects.set(
        id,
        ref.type === 'check'
          ? { ref, statements: unite(statements) }
          : withPast(join(ref, statements), before, [...parts, ...toldOf(failures.of({ ref, statements }))]),
      );
    }
  }

  /** Adds what follows from one subject for another, and from that in turn. */
  private addConsequences(count: () => void): void {
    const stateOf = (id: string): string => digest(this.subjects.get(id) ?? null);
    const changed = new Set<string>();
    const passOn = (subjects: Iterable<Subject>): void => {
      for (const some of chunks(subjects, SUBJECTS_PER_BATCH)) {
        const facts = some.flatMap(factsForOthers);
        const before = distinct(facts.map(({ ref }) => subjectId(ref))).map(
          (id) => [id, stateOf(id)] as const,
        );
        this.add(facts);
        for (const [id, state] of before) if (stateOf(id) !== state) changed.add(id);
        some.forEach(count);
      }
    };
    passOn(this.subjects.values());
    while (changed.size > 0) {
      const ids = [...changed];
      changed.clear();
      for (const some of chunks(ids, SUBJECTS_PER_BATCH))
        passOn(some.flatMap((id) => this.subjects.get(id) ?? []));
    }
  }

  /**
   * To be called last. The recorded removals follow the consequences, as they did when they were decided. `count` is
   * called for each subject whose consequences have been added.
   */
  finish(removals: readonly Subject[], count: () => void = () => undefined): void {
    this.addConsequences(count);
    if (removals.length === 0) return;
    this.add(removals);
    this.add(flatMapOf(this.subjects.values(), usageOnReturn));

    const removed = new Map<string, number>();
    for (const [id, { ref, statements }] of this.subjects)
      if (ref.type === 'job' && wasEverRemoved(statements))
        removed.set(id, lastSeenOf(statements, 'removed'));
    for (const [id, subject] of removed.size > 0 ? this.subjects : []) {
      const [definition = ''] = definitionsOf(subject);
      const usage = usageOfRemoved(subject, definition, removed);
      if (!usage) continue;
      const outdated = new Set(usage.outdated);
      const rest = withoutRetracted(
        subject.statements.filter((one) => !outdated.has(one)),
        usage.traces,
      );
      this.subjects.set(id, withPast(join(subject.ref, [...rest, usage.replacement]), subject, []));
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
    const fold = new Fold(manifest.tally);
    for (const shard of manifest.shards) {
      const [subjects] = await this.cache.get<Subject[]>([shard]);
      if (!subjects) return undefined;
      for (const subject of subjects) fold.subjects.set(subjectId(subject.ref), subject);
    }
    return fold;
  }

  /** The manifest comes last, so one that exists names a whole state. */
  async save({ tally, subjects }: Fold): Promise<void> {
    const { cache, key, fingerprint } = this;
    const shards: string[] = [];
    for (const some of chunks(subjects.values(), SUBJECTS_PER_SHARD)) {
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

// How `catalog` must change to hold what history gives. Nothing here reads or writes.

/** What a definition has in `catalog` and in `results`, by the ids of the subjects. */
export class Stored {
  readonly subjects = new SpillMap<Subject>();
  /** The empty run stands for the record that only defines a check. */
  readonly checks = new SpillMap<{ ref: Ref; runs: string[] }>();

  addResults(results: readonly ResultRecord[]): void {
    for (const [id, ofCheck] of groupBy(results, ({ check }) => subjectId(checkRef(check)))) {
      const runs = [...(this.checks.get(id)?.runs ?? []), ...ofCheck.map(({ run }) => run)];
      this.checks.set(id, { ref: checkRef(ofCheck[0].check), runs });
    }
  }
}

export interface Corrections {
  facts: SpillMap<Fact>;
  /** The subjects that history no longer gives at all. Like any removal, these come under the cap. */
  removals: Removal[];
}

/** With `isWhole` false, history proves nothing about what it lacks, so it only adds. */
export function correctionsFor(
  definition: string,
  { subjects: stored, checks }: Stored,
  rebuilt: SpillMap<Subject>,
  { isWhole, now, count }: { isWhole: boolean; now: EventTime; count?: () => void },
): Corrections {
  const corrections: Corrections = { facts: new SpillMap(), removals: [] };
  // What the definition took over stems from inbox or crawl records that bear its predecessor's name.
  const isInherited = (subject: Subject | undefined): boolean =>
    subject !== undefined && ofKind(saidBy(subject, [definition]), 'succession').length > 0;
  for (const { id, ref, before, after } of sideBySide(stored, rebuilt)) {
    count?.();
    let statements = after?.statements ?? [];
    if (isWhole && before && ref.type !== 'check' && !isInherited(before)) {
      const had = saidBy(before, [definition]);
      const standing = standingOf(before, definition);
      if (standing && !(after && standingOf(after, definition))) {
        corrections.removals.push({ ref, reason: 'NOT_IN_HISTORY', at: standing.seenAt });
        // Its entity stays as it is until the removal is made.
        statements = [
          ...ofKind(had, 'description'),
          ...ofKind(had, 'lineage'),
          ...ofKind(statements, 'usage'),
        ];
      }
      // What is gone stays marked so, in case the sinks have yet to hear of it.
      if (ofKind(statements, 'description').length === 0)
        statements = unite([...statements, ...ofKind(had, 'removed')]);
      const revision = Math.max(now, revisionOf(before.statements) + 1);
      statements = correction(definition, had, withScopeKept(had, statements, definition), revision);
    }
    // Only a replay can mend a past that events out of order have left incomplete.
    const past = after?.past;
    const isOtherPast = before && past && !holdsPast(before, past);
    if (statements.length > 0 || isOtherPast) corrections.facts.add(id, { id, ref, statements, past });
  }
  for (const [id, { ref, runs }] of isWhole ? checks : []) {
    if (isInherited(stored.get(id))) continue;
    const found = new Set(rebuilt.get(id)?.statements.flatMap(({ seen }) => seen.map(({ run = '' }) => run)));
    const gone = runs.filter((run) => !found.has(run));
    if (gone.length > 0) corrections.removals.push({ ref, reason: 'NOT_IN_HISTORY', runs: gone });
  }
  return corrections;
}

/** Yields each subject that either map has, once. */
function* sideBySide(
  stored: SpillMap<Subject>,
  rebuilt: SpillMap<Subject>,
): Generator<{ id: string; ref: Ref; before?: Subject; after?: Subject }> {
  for (const [id, before] of stored) yield { id, ref: before.ref, before, after: rebuilt.get(id) };
  for (const [id, after] of rebuilt) if (!stored.has(id)) yield { id, ref: after.ref, after };
}

/** A scope is emptied only by a subject that has lineage, if only none. */
function withScopeKept(had: Statement[], has: Statement[], definition: string): Statement[] {
  if (ofKind(had, 'lineage').length === 0 || ofKind(has, 'lineage').length > 0) return has;
  return [...has, statement({ kind: 'lineage', definition, inputs: [], outputs: [] }, { at: 0 })];
}
