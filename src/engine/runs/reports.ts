import type { TypedTopic } from '../../clients/kafka/typed-topic.js';
import { GAPS } from '../../model/gaps.js';
import { OBJECT_KINDS, OUTCOMES, Report } from '../../model/report.js';
import { counter } from '../../runtime/metrics.js';
import type { Definition } from '../definition.js';

const STRETCH = 500;

export function reportsNewestFirst(typedTopic: TypedTopic<Report>): AsyncGenerator<Report> {
  return newestFirst(typedTopic, ({ definition, dryRun, id, startedAt }) =>
    JSON.stringify([definition, dryRun, id, startedAt]),
  );
}

/** Reads back only as far as the caller goes. A report that was delivered twice comes once. */
export async function* newestFirst<T extends object>(
  typedTopic: TypedTopic<T>,
  keyOf: (report: T) => string,
): AsyncGenerator<T> {
  const given = new Set<string>();
  for (const { partition, start, end } of await typedTopic.topic.extents()) {
    for (let to = end; to > start; to -= STRETCH) {
      const stretch: T[] = [];
      for await (const { value } of typedTopic.read(partition, Math.max(start, to - STRETCH), to))
        stretch.unshift(value);
      for (const report of stretch) {
        const key = keyOf(report);
        if (!given.has(key)) yield report;
        given.add(key);
      }
    }
  }
}

/** The latest `count` that are wanted, oldest first. */
export async function latestOf<T>(
  newest: AsyncIterable<T>,
  count: number,
  isWanted: (report: T) => boolean,
): Promise<T[]> {
  const found: T[] = [];
  for await (const report of newest) {
    if (isWanted(report)) found.unshift(report);
    if (found.length === count) break;
  }
  return found;
}

const runs = counter('tributary_runs_total', 'Runs reported.', ['definition', 'status']);
const gaps = counter('tributary_gaps_total', 'Gaps in the runs reported.', ['code']);
const objects = counter('tributary_objects_total', 'What the live runs reported did at their connections.', [
  'kind',
  'outcome',
]);

/** Prometheus sees no increase in a series that begins with its first count. */
export function countFromZero(definitions: readonly Definition[]): void {
  for (const { name } of definitions)
    for (const status of Report.shape.status.options) runs.inc({ definition: name, status }, 0);
  for (const code of Object.keys(GAPS)) gaps.inc({ code }, 0);
  for (const kind of OBJECT_KINDS) for (const outcome of OUTCOMES) objects.inc({ kind, outcome }, 0);
}

export function countReport(report: Report): void {
  runs.inc({ definition: report.definition, status: report.status });
  for (const { code, count } of report.gaps) gaps.inc({ code }, count);
  if (report.dryRun) return;
  for (const kind of OBJECT_KINDS)
    for (const outcome of OUTCOMES) objects.inc({ kind, outcome }, report.objects[kind][outcome]);
}
