/**
 * What stopped goes. A link is outdated once three later completed runs of its job have lacked it, for at least three
 * days and three times the longest gap between its own sightings.
 */
import { getOrAdd, greatest, groupBy } from './collections.js';
import { edgeKey, linksOf } from './edges.js';
import type { Failures } from './failures.js';
import { type JobRun, type Lineage, namesSomething } from './job-runs.js';
import type { Ref } from './ref.js';
import type { RunInForce, Stated } from './runs-in-force.js';
import { type Day, dayOf, forgottenDays, longestGap } from './sightings.js';
import { DAY, type EventTime } from './time.js';

const LACKING_RUNS = 3;
export const LACKING_DAYS = 3;
const LACKING_GAPS = 3;

/** `proofs` are the completed runs. Gives the runs that still add a link, and those of their links that are outdated. */
export function withoutStopped(
  owner: Ref,
  runs: RunInForce[],
  proofs: readonly JobRun[],
  failures: Failures,
): { runs: RunInForce[]; stopped: Set<string> } {
  const judge = new Judge(proofs, failures);
  if (!runs.some(({ lastEventAt }) => judge.isOutdated(lastEventAt, []))) return { runs, stopped: new Set() };

  const keys = new Map<Stated, string[]>();
  const linksOfStated = (one: Stated): string[] =>
    getOrAdd(keys, one, () => linksOf(owner, one).map(edgeKey));
  const linksIn = ({ stated }: RunInForce): string[] => stated.flatMap(linksOfStated);
  const outdated = outdatedLinks(runs, linksOfStated, judge);

  // An old run also pairs its inputs with its outputs, so it goes as a whole once it adds no link.
  const isOld = ({ stated, lastEventAt }: RunInForce): boolean =>
    stated.every(({ statement }) => judge.isOutdated(lastEventAt, [statement]));
  const recent = new Set(runs.filter((run) => !isOld(run)).flatMap(linksIn));
  const kept = runs.filter((run) =>
    linksIn(run).some((key) => !outdated.has(key) && !(isOld(run) && recent.has(key))),
  );
  return { runs: kept, stopped: new Set(kept.flatMap(linksIn).filter((key) => outdated.has(key))) };
}

/** A link can be in several statements, and is judged by the sightings of them all. */
function outdatedLinks(
  runs: readonly RunInForce[],
  linksIn: (one: Stated) => string[],
  judge: Judge,
): Set<string> {
  const lastSeen = new Map<Stated, EventTime>();
  for (const { stated, lastEventAt } of runs)
    for (const one of stated) lastSeen.set(one, Math.max(lastSeen.get(one) ?? -Infinity, lastEventAt));

  const links = new Map<string, { lastAt: EventTime; statements: Set<Lineage> }>();
  for (const [one, lastAt] of lastSeen) {
    for (const key of linksIn(one)) {
      const link = getOrAdd(links, key, () => ({ lastAt, statements: new Set<Lineage>() }));
      link.lastAt = Math.max(link.lastAt, lastAt);
      link.statements.add(one.statement);
    }
  }
  return new Set(
    [...links].flatMap(([key, { lastAt, statements }]) =>
      judge.isOutdated(lastAt, [...statements]) ? key : [],
    ),
  );
}

class Judge {
  /** When each group of runs last completed, newest first. */
  private readonly completions: EventTime[];
  private readonly gaps = new Map<string, number>();

  constructor(
    proofs: readonly JobRun[],
    private readonly failures: Failures,
  ) {
    const groups = [...groupBy(proofs, ({ group }) => group).values()];
    const remembered = groups.map((siblings) => greatest(siblings.map(({ completedAt }) => completedAt)));
    // The many runs of a mapped task can fill a statement's memory. Each other day of the statement had a run too.
    const rememberedDays = new Set(proofs.map(({ completedAt }) => dayOf(completedAt)));
    const completing = new Set(proofs.flatMap(({ statements }) => [...statements]));
    const forgotten = [...completing]
      .filter((one) => namesSomething(one.content) && one.seen.some(({ completed }) => completed))
      .flatMap(({ seen }) => forgottenDays(seen))
      .filter((day) => !rememberedDays.has(day) && !failures.happenedOn(day));
    this.completions = [...remembered, ...Array.from(new Set(forgotten), (day) => day * DAY)].sort(
      (a, b) => b - a,
    );
  }

  /** Whether a link that was last seen at this time, and that these statements state, is outdated. */
  isOutdated(lastAt: EventTime, statements: readonly Lineage[]): boolean {
    const [newest = -Infinity] = this.completions;
    const isLacked = (this.completions[LACKING_RUNS - 1] ?? -Infinity) > lastAt;
    if (!isLacked || newest - lastAt < LACKING_DAYS * DAY) return false;
    const gap = getOrAdd(this.gaps, statements.map(({ hash }) => hash).join(), () =>
      longestGap(statements.flatMap((one) => this.daysSeen(one))),
    );
    return newest - lastAt >= LACKING_GAPS * gap * DAY;
  }

  private daysSeen(one: Lineage): Day[] {
    return [...forgottenDays(one.seen), ...this.failures.without(one).map(({ at }) => dayOf(at))];
  }
}
