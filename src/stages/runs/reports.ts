import type { Channel } from '../../kafka/channel.js';
import type { Report } from '../../model/report.js';

const STRETCH = 500;

/** Yields reports newest first, reading back only as far as the caller goes. A report delivered twice comes once. */
export async function* reportsNewestFirst(channel: Channel<Report>): AsyncGenerator<Report> {
  const given = new Set<string>();
  for (const { partition, start, end } of await channel.topic.extents()) {
    for (let to = end; to > start; to -= STRETCH) {
      const stretch: Report[] = [];
      for await (const { value } of channel.read(partition, Math.max(start, to - STRETCH), to))
        stretch.unshift(value);
      for (const report of stretch) {
        const key = JSON.stringify([report.definition, report.dryRun, report.id, report.startedAt]);
        if (!given.has(key)) yield report;
        given.add(key);
      }
    }
  }
}
