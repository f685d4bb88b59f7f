import type { Channel } from '../../clients/kafka/channel.js';
import type { Report } from '../../model/report.js';

const STRETCH = 500;

export function reportsNewestFirst(channel: Channel<Report>): AsyncGenerator<Report> {
  return newestFirst(channel, ({ definition, dryRun, id, startedAt }) =>
    JSON.stringify([definition, dryRun, id, startedAt]),
  );
}

/** Reads back only as far as the caller goes. A report that was delivered twice comes once. */
export async function* newestFirst<T extends object>(
  channel: Channel<T>,
  keyOf: (report: T) => string,
): AsyncGenerator<T> {
  const given = new Set<string>();
  for (const { partition, start, end } of await channel.topic.extents()) {
    for (let to = end; to > start; to -= STRETCH) {
      const stretch: T[] = [];
      for await (const { value } of channel.read(partition, Math.max(start, to - STRETCH), to))
        stretch.unshift(value);
      for (const report of stretch) {
        const key = keyOf(report);
        if (!given.has(key)) yield report;
        given.add(key);
      }
    }
  }
}
