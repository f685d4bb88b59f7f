import type { z } from 'zod';
import { parseOrNothing } from '../../clients/http/http.js';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { unframe } from '../../clients/kafka/registry.js';
import { notInFormat, RETRY_HEADER } from '../../engine/dead-letters/letters.js';
import { isLive } from '../../engine/definition.js';
import type { Engine } from '../../engine/engine.js';
import type { BatchMember, Verdict } from '../../engine/intake.js';
import type { Reader } from '../../engine/source.js';
import { gap } from '../../model/gaps.js';
import { messageOf } from '../../runtime/errors.js';
import type { DataformDefinition } from './analysis/configuration.js';
import { factsOfCrawl } from './analysis/facts.js';
import { CrawlRecord } from './analysis/records.js';
import { CRAWLS } from './topics.js';

const CrawlHeader = CrawlRecord.omit({ item: true });
type CrawlHeader = z.infer<typeof CrawlHeader>;
const HEADER_BYTES = 1024;

/** Reads only what stands before the item, for a record that must not be parsed. */
export function headerIn({ value }: KafkaRecord): CrawlHeader | undefined {
  const start = value ? unframe(value).toString('utf8', 0, HEADER_BYTES) : '';
  return CrawlHeader.safeParse(parseOrNothing(start.replace(/,"item":.*/s, '}'))).data;
}

/** A crawl is a batch, whose records count as its events. */
export function memberOf({ crawl: id, index, size, item }: CrawlHeader & Partial<CrawlRecord>): BatchMember {
  return { id, index, size, isCrawl: true, summary: item?.type === 'closing' ? item.summary : undefined };
}

export function judgeCrawled(record: CrawlRecord, { name, dataform }: DataformDefinition): Verdict {
  try {
    const { capabilities } = dataform;
    return {
      outcome: 'accepted',
      at: record.at,
      ...factsOfCrawl(record, { definition: name, capabilities }),
    };
  } catch (error) {
    // A fault of ours on one odd action must not stop the partition.
    const subject = `record ${record.index + 1} of the crawl ${record.crawl}`;
    return { outcome: 'rejected', reason: gap('PROCESSING_FAILED', subject, messageOf(error)) };
  }
}

export function crawlReader(engine: Engine, definition: DataformDefinition): Reader {
  const crawls = engine.topic(CRAWLS);
  const dryRun = !isLive(definition);
  // A record that is sent again does not rejoin its crawl.
  const rejoining = (record: KafkaRecord, header?: CrawlHeader): BatchMember | undefined =>
    header && !record.headers[RETRY_HEADER] ? memberOf(header) : undefined;
  return {
    concurrency: 1,
    // One action's SQL can take a while.
    recordsPerTurn: 1,
    isOwn: (record) => String(record.key) === definition.name && headerIn(record)?.dryRun !== !dryRun,
    memberOf: (record) => rejoining(record, headerIn(record)),
    read(record) {
      const value = crawls.decode(record);
      if (!value) return { verdict: { outcome: 'rejected', reason: notInFormat(record) } };
      if (value.dryRun !== dryRun) return { verdict: { outcome: 'for another definition' } };
      return { verdict: judgeCrawled(value, definition), member: rejoining(record, value) };
    },
  };
}
