/** The lineage that counts now: that of the job runs that no later one has replaced, under the tables' present names. */
import { distinctBy, getOrAdd, greatest, groupBy, sortBy } from './collections.js';
import { digest } from './digest.js';
import { Failures } from './failures.js';
import { isProof, type JobRun, type Lineage, namesSomething, runsThatCount } from './job-runs.js';
import type { Moves } from './links.js';
import { type Ref, refKey, subjectId } from './ref.js';
import { lastSeen, ofKind, type Output, type Statement } from './statement.js';
import { withoutStopped } from './stopped.js';
import type { EventTime } from './time.js';

export const LINEAGE_REPLACEMENTS = ['AUTO', 'NONE', 'ON_COMPLETE'] as const;
export type LineageReplacement = (typeof LINEAGE_REPLACEMENTS)[number];

/** What still counts of one lineage statement in one run. */
export interface Stated {
  /** The statement's hash, and what has been changed. */
  key: string;
  statement: Lineage;
  inputs: Ref[];
  outputs: Output[];
}

/** The runs that state the same. */
export interface RunInForce {
  stated: Stated[];
  lastEventAt: EventTime;
}

export interface LineageInForce {
  /** It leaves out any run that another contains, so it does not change when a job repeats itself. */
  runs: Stated[][];
  /** The keys of the links that these runs state, and that the job has stopped making. */
  stopped: ReadonlySet<string>;
}

export function lineageInForce(
  owner: Ref,
  statements: readonly Statement[],
  moves: Moves,
  replacement: LineageReplacement,
): LineageInForce {
  const failures = new Failures(statements, subjectId(owner));
  const all = runsThatCount(statements, failures);
  const proofs = all.filter(isProof);
  const replacedBefore =
    replacement === 'ON_COMPLETE' ? greatest(proofs.map(({ completedAt }) => completedAt)) : -Infinity;
  const reader = new RunReader(statements, moves, replacement === 'AUTO' ? proofs : []);

  const different = new Map<string, RunInForce>();
  for (const run of all.filter((one) => one.isDeclaration || one.groupLastEventAt >= replacedBefore)) {
    const stated = reader.read(run);
    if (stated.length === 0) continue;
    const known = getOrAdd(different, keyOf(stated), () => ({ stated, lastEventAt: -Infinity }));
    known.lastEventAt = Math.max(known.lastEventAt, run.groupLastEventAt);
  }
  const { runs, stopped } =
    replacement === 'AUTO'
      ? withoutStopped(owner, [...different.values()], proofs, failures)
      : { runs: [...different.values()], stopped: new Set<string>() };
  return { runs: withoutSubsets(runs.map(({ stated }) => stated)), stopped };
}

export function keyOf(run: readonly Stated[]): string {
  return run.map(({ key }) => key).join();
}

function withoutSubsets(runs: Stated[][]): Stated[][] {
  const runsWith = new Map<Stated, Stated[][]>();
  for (const run of runs) for (const one of run) getOrAdd(runsWith, one, () => []).push(run);
  return distinctBy(runs, keyOf).filter((run) => {
    const rivals = run.map((one) => runsWith.get(one) ?? []).reduce((a, b) => (a.length <= b.length ? a : b));
    return !rivals.some((other) => other.length > run.length && run.every((one) => other.includes(one)));
  });
}

/** Applies renames, rewrites and `_deleted` facets to the statements of a run. */
class RunReader {
  private readonly rewrittenAt = new Map<string, EventTime>();
  /** When `_deleted` last took back a `lineage` facet, and each output's `columnLineage` facet. */
  private readonly explicitWithdrawnAt: EventTime;
  private readonly sourcesWithdrawnAt = new Map<string, EventTime>();
  private readonly unchanging = new Map<Lineage, Stated>();
  private readonly byKey = new Map<string, Stated>();

  constructor(
    statements: readonly Statement[],
    private readonly moves: Moves,
    rewriting: readonly JobRun[],
  ) {
    const note = (times: Map<string, EventTime>, dataset: Ref, at: EventTime): void => {
      times.set(refKey(dataset), Math.max(times.get(refKey(dataset)) ?? -Infinity, at));
    };
    for (const run of rewriting) {
      for (const { dataset, rewritten } of [...run.statements].flatMap(({ content }) => content.outputs))
        if (rewritten) note(this.rewrittenAt, moves.follow(dataset, run.lastEventAt), run.completedAt);
    }
    const lineage = ofKind(statements, 'lineage');
    this.explicitWithdrawnAt = greatest(
      lineage.filter(({ content }) => content.withdrawsExplicit).map(lastSeen),
    );
    for (const one of lineage) {
      for (const { dataset, withdrawsSources } of one.content.outputs)
        if (withdrawsSources) note(this.sourcesWithdrawnAt, dataset, lastSeen(one));
    }
  }

  read(run: JobRun): Stated[] {
    const statements = sortBy(run.statements, ({ hash }) => hash).filter(
      (one) =>
        namesSomething(one.content) && !(one.content.explicit && lastSeen(one) < this.explicitWithdrawnAt),
    );
    const outputs = statements.flatMap(({ content }) => content.outputs);
    const isReplaced = ({ dataset }: Output): boolean =>
      this.rewrittenAt.size > 0 &&
      run.groupLastEventAt <
        (this.rewrittenAt.get(refKey(this.moves.follow(dataset, run.lastEventAt))) ?? -Infinity);
    const replaced = new Set(outputs.filter(isReplaced));
    if (replaced.size > 0 && replaced.size === outputs.length) return [];
    const unused = inputsOnlyOf(replaced, outputs);
    // Unless a table has been renamed or replaced, a statement says the same in every run.
    return statements.map((one) => {
      const read = (): Stated => this.stated(one, run.lastEventAt, replaced, unused);
      return replaced.size === 0 && !this.moves.hasRenames ? getOrAdd(this.unchanging, one, read) : read();
    });
  }

  private stated(statement: Lineage, at: EventTime, replaced: Set<Output>, unused: Set<string>): Stated {
    const changes: unknown[] = [];
    const present = (name: Ref, side: 'read' | 'written'): Ref => {
      const table = this.moves.follow(name, at, side);
      if (table !== name) changes.push([side, name, table]);
      return table;
    };
    const stays = (name: Ref, isGone: boolean): boolean => {
      if (isGone) changes.push(name);
      return !isGone;
    };
    const inputs = statement.content.inputs
      .filter((input) => stays(input, unused.size > 0 && unused.has(refKey(input))))
      .map((input) => present(input, 'read'));
    const outputs = statement.content.outputs
      .filter((output) => stays(output.dataset, replaced.has(output)))
      .map((output): Output => {
        const dataset = present(output.dataset, 'written');
        if (lastSeen(statement) < this.withdrawalOf(output)) {
          changes.push(['withdrawn', dataset]);
          return { dataset };
        }
        const sources = output.sources?.map((source) => ({
          ...source,
          dataset: present(source.dataset, 'read'),
        }));
        return { ...output, dataset, sources };
      });
    const key = changes.length > 0 ? statement.hash + digest(changes) : statement.hash;
    return getOrAdd(this.byKey, key, () => ({ key, statement, inputs, outputs }));
  }

  private withdrawalOf({ dataset }: Output): EventTime {
    return this.sourcesWithdrawnAt.size > 0
      ? (this.sourcesWithdrawnAt.get(refKey(dataset)) ?? -Infinity)
      : -Infinity;
  }
}

/** The inputs that feed only replaced outputs. That is known only if each of the other outputs states its sources. */
function inputsOnlyOf(replaced: ReadonlySet<Output>, outputs: readonly Output[]): Set<string> {
  if (replaced.size === 0) return new Set();
  const sourcesOf = (some: Iterable<Output>): string[] =>
    [...some].flatMap(({ sources = [] }) => sources.map(({ dataset }) => refKey(dataset)));
  const remaining = outputs.filter((output) => !replaced.has(output));
  const byDataset = groupBy(remaining, ({ dataset }) => refKey(dataset));
  if ([...byDataset.values()].some((same) => sourcesOf(same).length === 0)) return new Set();
  const needed = new Set(sourcesOf(remaining));
  return new Set(sourcesOf(replaced).filter((source) => !needed.has(source)));
}
