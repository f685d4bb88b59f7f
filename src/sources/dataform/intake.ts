import type { z } from 'zod';
import { parseOrNothing } from '../../clients/http/http.js';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { unframe } from '../../clients/kafka/registry.js';
import { notInFormat } from '../../engine/dead-letters/letters.js';
import type { DataformDefinition } from '../../engine/definition.js';
import type { BatchMember } from '../../engine/intake.js';
import { gap } from '../../model/gaps.js';
import { messageOf } from '../../runtime/errors.js';
import type { Verdict } from '../openlineage/normalize.js';
import { factsOfCrawl } from './analysis/facts.js';
import { CrawlRecord } from './analysis/records.js';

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

export function unreadable(record: KafkaRecord): Verdict {
  return { outcome: 'rejected', reason: notInFormat(record) };
}
