import { greatest, groupBy } from '../../model/collections.js';
import { resultsByRun } from '../../model/results.js';
import { lastSeen, ofKind, oldestFirst, type Statement } from '../../model/statement.js';
import { RUNS_REMEMBERED } from '../../model/subject.js';
import { formatEventTime } from '../../model/time.js';
import { isAwaited } from '../outcomes.js';
import type { Cause, ResultRecord } from '../records.js';

/**
 * The results that new statements about a check add to its time series. A run has one: its newest
 * statement. The check remembers only its latest runs, so the sink must look whether it has stored an older one.
 */
export function newResults(
  before: readonly Statement[],
  arrived: readonly Statement[],
  causes: Cause[],
): ResultRecord[] {
  return [...groupBy(arrived, ({ content }) => content.definition)].flatMap(([definition, statements]) => {
    const known = before.filter(({ content }) => content.definition === definition);
    const remembered = new Map(resultsByRun(known).map(([result]) => [result.sighting.run, result]));
    const mentioned = new Set(statements.flatMap(({ seen }) => seen.map(({ run }) => run)));
    const runs = resultsByRun([...known, ...statements]);
    const defined = oldestFirst(ofKind([...known, ...statements], 'check')).at(-1);
    const check = (defined ?? runs[0]?.[0])?.content.check;
    const own = causes.filter((cause) => cause.definition === definition);

    // A sink may keep only one result per millisecond, so runs in the same millisecond all get the worst metric.
    const byTime = groupBy(runs, ([{ sighting }]) => formatEventTime(sighting.at));

    const results = runs.flatMap(([{ hash, sighting }, ...outdated], rank): ResultRecord | [] => {
      const { run = '', at } = sighting;
      const prior = remembered.get(run);
      const isRepeat = prior?.hash === hash && prior.sighting.at === at;
      if (!check || !mentioned.has(run) || (isRepeat && !causes.some(isAwaited))) return [];
      const replaces = [...new Set(outdated.map((one) => one.sighting.at))].filter((time) => time !== at);
      const mayBeStored = prior !== undefined || replaces.length > 0 || rank >= RUNS_REMEMBERED;
      const metric = greatest(byTime.get(formatEventTime(at))?.map(([{ content }]) => content.metric) ?? []);
      return { causes: own, definition, check, run, at, metric, replaces, mayBeStored };
    });
    if (!defined || !statements.includes(defined)) return results;
    const bare = { run: '', at: lastSeen(defined), replaces: [], mayBeStored: false };
    return [{ causes: own, definition, check: defined.content.check, ...bare }, ...results];
  });
}
