import type { TypedTopic } from '../../clients/kafka/typed-topic.js';
import type { Report } from '../../model/report.js';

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
