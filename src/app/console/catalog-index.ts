import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { TypedTopic } from '../../clients/kafka/typed-topic.js';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { holdsState } from '../../engine/catalog/log.js';
import type { Definition } from '../../engine/definition.js';
import type { CatalogRecord } from '../../engine/records.js';
import { Atlas, type Packing } from './core/atlas.js';
import { summaryOf } from './summary.js';

/** As one-byte text, since each Buffer would cost more than its content. */
const DEFLATED: Packing = {
  pack: (json) => deflateRawSync(json, { memLevel: 4, chunkSize: 1024 }).toString('latin1'),
  unpack: (packed) => inflateRawSync(Buffer.from(packed, 'latin1'), { chunkSize: 2048 }).toString(),
};

/** Keeps an atlas in step with `catalog` without keeping any subject. Records of times alone change nothing that is shown. */
export class CatalogIndex {
  readonly atlas = new Atlas(DEFLATED);

  constructor(
    private readonly typedTopic: Pick<TypedTopic<CatalogRecord>, 'decode'>,
    private readonly definitions: readonly Definition[],
  ) {}

  /** The records come from `CatalogLog.changes`. */
  take(records: readonly KafkaRecord[]): void {
    for (const record of records.filter(holdsState)) {
      const { subject } = this.typedTopic.decode(record) ?? {};
      const summary = subject && summaryOf(subject, this.definitions);
      if (summary) this.atlas.put(summary);
    }
  }
}
