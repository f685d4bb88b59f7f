import { distinctBy, getOrAdd, greatest, sortBy } from './collections.js';
import { refKey } from './ref.js';
import { type ContentOf, lastSeen, ofKind, type Statement } from './statement.js';
import { RUNS_REMEMBERED } from './subject.js';
import type { EventTime } from './time.js';

export const LINEAGE_REPLACEMENTS = ['NONE', 'ON_COMPLETE'] as const;
export type LineageReplacement = (typeof LINEAGE_REPLACEMENTS)[number];

type Lineage = Statement<ContentOf<'lineage'>>;

/** A lineage statement that counts, and the outputs whose sources a newer one has withdrawn. */
export interface InForce {
  hash: string;
  content: ContentOf<'lineage'>;
  withdrawn: string[];
}

interface Run {
  statements: Set<Lineage>;
  declared: boolean;
  lastEventAt: EventTime;
  completedAt: EventTime;
}

/**
 * The lineage that counts now, as one list of statements per run. The result has no run ids or times, and leaves out
 * any run that another run contains. So it does not change when a job repeats itself.
 */
export function runsInForce(statements: readonly Statement[], replacement: LineageReplacement): InForce[][] {
  const lineage = ofKind(statements, 'lineage');
  const withdrawals = new Withdrawals(lineage);
  const counts = (one: Lineage): boolean => namesSomething(one) && !withdrawals.voids(one);

  const runs = gatherRuns(lineage).map((run) => ({ ...run, said: [...run.statements].filter(counts) }));
  const replacedBefore =
    replacement === 'ON_COMPLETE'
      ? greatest(runs.filter(({ said }) => said.length > 0).map(({ completedAt }) => completedAt))
      : -Infinity;
  const standing = runs
    .filter((run) => run.declared || run.lastEventAt >= replacedBefore)
    .map(({ said }) => said);

  return withoutSubsets(withForgottenHalves(standing)).map((run) =>
    run.map((one) => ({ hash: one.hash, content: one.content, withdrawn: withdrawals.outputsOf(one) })),
  );
}

function gatherRuns(lineage: Lineage[]): Run[] {
  const runs = new Map<string | undefined, Run>();
  for (const one of lineage) {
    for (const { at, run: id, completed } of one.seen) {
      const run = getOrAdd(runs, id, () => ({
        statements: new Set<Lineage>(),
        declared: id === undefined,
        lastEventAt: at,
        completedAt: -Infinity,
      }));
      run.statements.add(one);
      run.lastEventAt = Math.max(run.lastEventAt, at);
      if (completed) run.completedAt = Math.max(run.completedAt, at);
    }
  }
  return [...runs.values()];
}

function namesSomething({ content }: Lineage): boolean {
  return content.inputs.length + content.outputs.length + (content.jobEdges?.length ?? 0) > 0;
}

/**
 * A run may name its inputs in one event and its outputs in another, which makes two statements. If one of them is the
 * same in every run, it remembers only its latest runs, and an old run is left with only its other statement. This
 * pairs the two again.
 */
function withForgottenHalves(runs: Lineage[][]): Lineage[][] {
  const forgetful = [...new Set(runs.flat())].filter(({ seen }) => seen.length >= RUNS_REMEMBERED);
  return runs.map((run) => {
    const lacks = (side: 'inputs' | 'outputs'): boolean => run.every(({ content }) => !content[side].length);
    if (lacks('inputs') === lacks('outputs')) return run;
    const ownSide = lacks('inputs') ? 'outputs' : 'inputs';
    return [...run, ...forgetful.filter(({ content }) => content[ownSide].length === 0)];
  });
}

function withoutSubsets(runs: Lineage[][]): Lineage[][] {
  const sorted = runs.filter((run) => run.length > 0).map((run) => sortBy(new Set(run), ({ hash }) => hash));
  const different = distinctBy(sorted, (run) => run.map(({ hash }) => hash).join());
  const runsWith = new Map<Lineage, Lineage[][]>();
  for (const run of different) for (const one of run) getOrAdd(runsWith, one, () => []).push(run);
  return different.filter((run) => {
    const rivals = run.map((one) => runsWith.get(one) ?? []).reduce((a, b) => (a.length <= b.length ? a : b));
    return !rivals.some((other) => other.length > run.length && run.every((one) => other.includes(one)));
  });
}

/** What `_deleted` on a `lineage` or `columnLineage` facet took back from older statements. */
class Withdrawals {
  private readonly explicitAt: EventTime;
  private readonly sourcesAt = new Map<string, EventTime>();

  constructor(lineage: Lineage[]) {
    this.explicitAt = greatest(lineage.filter(({ content }) => content.withdrawsExplicit).map(lastSeen));
    for (const one of lineage) {
      for (const { dataset } of one.content.outputs.filter(({ withdrawsSources }) => withdrawsSources)) {
        const key = refKey(dataset);
        this.sourcesAt.set(key, Math.max(this.sourcesAt.get(key) ?? -Infinity, lastSeen(one)));
      }
    }
  }

  voids(one: Lineage): boolean {
    return one.content.explicit === true && lastSeen(one) < this.explicitAt;
  }

  outputsOf(one: Lineage): string[] {
    if (this.sourcesAt.size === 0) return [];
    return one.content.outputs
      .map(({ dataset }) => refKey(dataset))
      .filter((key) => lastSeen(one) < (this.sourcesAt.get(key) ?? -Infinity));
  }
}
