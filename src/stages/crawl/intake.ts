import type { DataformDefinition } from '../../config/definition.js';
import { factsOfCrawl } from '../../dataform/facts.js';
import type { CrawlRecord } from '../../dataform/records.js';
import type { KafkaRecord } from '../../kafka/record.js';
import { gap } from '../../model/gaps.js';
import { messageOf } from '../../runtime/errors.js';
import { notInFormat } from '../dead-letters.js';
import type { BatchMember } from '../normalize/intake.js';
import type { Verdict } from '../normalize/normalize.js';

/** A crawl is a batch, whose records count as its events. */
export function memberOf({ crawl: id, index, size, item }: CrawlRecord): BatchMember {
  return { id, index, size, isCrawl: true, summary: item.type === 'closing' ? item.summary : undefined };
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
    return { outcome: 'rejected', reason: gap('UNREADABLE_RECORD', subject, messageOf(error)) };
  }
}

export function unreadable(record: KafkaRecord): Verdict {
  return { outcome: 'rejected', reason: notInFormat(record) };
}
