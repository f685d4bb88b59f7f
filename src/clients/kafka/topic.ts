import { hash, randomUUID } from 'node:crypto';
import type { Extent, TopicFacts } from './admin.js';
import { errorTypeOf } from './failures.js';
import type { Kafka } from './kafka.js';
import { BATCH_BYTES, sizeOf } from './producer.js';
import type { KafkaRecord, OutgoingRecord } from './record.js';

const CHUNK_HEADER = 'tributary-chunk';
const CHUNK_OFFSETS_HEADER = 'tributary-chunk-offsets';
/** Holds the record's own key in base64, or `NO_KEY`, where Kafka was given a unique one. */
const KEY_HEADER = 'tributary-key';
const NO_KEY = '-';

export interface Written {
  offset: number;
  /** On a compacted topic these need tombstones once the record is replaced. */
  chunkKeys: string[];
}

/**
 * One of our own topics. A value of any size fits: one that the broker would refuse is written as
 * chunks, followed by a record that lists their offsets. Readers skip chunks, and fetch them when they reach
 * that record. So the chunks of a writer that died halfway are simply ignored.
 */
export class Topic {
  readonly partitions: number;
  private readonly maxRecordBytes: number;

  constructor(
    private readonly kafka: Kafka,
    readonly name: string,
    facts: TopicFacts,
    /** `needsUniqueKeys` is for a topic that must keep every record although it may be compacted. */
    private readonly options = { needsUniqueKeys: false },
  ) {
    this.partitions = facts.partitions;
    this.maxRecordBytes = Math.floor(Number(facts.settings['max.message.bytes'] ?? BATCH_BYTES) * 0.98);
  }

  partitionOf(key: string): number {
    return parseInt(hash('md5', key).slice(0, 8), 16) % this.partitions;
  }

  extents(): Promise<Extent[]> {
    return this.kafka.admin.extents(this.name);
  }

  /** Whether the record goes as it is, and not in chunks. */
  fits(record: OutgoingRecord): boolean {
    return sizeOf(record) <= this.maxRecordBytes;
  }

  /**
   * Finds out without DescribeConfigs: only a compacted topic refuses a record that has no key. Any other keeps
   * the record, which readers skip like a chunk. Brokers before Kafka 2.4 call such a record corrupt.
   */
  async isCompacted(): Promise<boolean> {
    const probe = { partition: 0, key: null, value: Buffer.from('{}'), headers: { [CHUNK_HEADER]: '0' } };
    try {
      await this.kafka.producer.send(this.name, [probe]);
      return false;
    } catch (error) {
      if (['INVALID_RECORD', 'CORRUPT_MESSAGE'].includes(errorTypeOf(error) ?? '')) return true;
      throw error;
    }
  }

  async write(records: readonly OutgoingRecord[]): Promise<Written[]> {
    const prepared: { record: OutgoingRecord; chunkKeys: string[] }[] = [];
    for (const record of this.options.needsUniqueKeys ? records.map(withUniqueKey) : records) {
      prepared.push(this.fits(record) ? { record, chunkKeys: [] } : await this.writeChunks(record));
    }
    const offsets = await this.kafka.producer.send(
      this.name,
      prepared.map(({ record }) => record),
    );
    return prepared.map(({ chunkKeys }, index) => ({ offset: offsets[index] ?? -1, chunkKeys }));
  }

  /** Yields whole records from `from` up to but not including `to`. */
  async *read(partition: number, from: number, to: number): AsyncGenerator<KafkaRecord[]> {
    for await (const records of this.kafka.reader.read(this.name, partition, from, to))
      yield this.assemble(records);
  }

  /** Restores the values that were written as chunks. Leaves out the chunks, and any record whose chunks are gone. */
  async assemble(records: readonly KafkaRecord[]): Promise<KafkaRecord[]> {
    const whole: KafkaRecord[] = [];
    for (const record of records) {
      if (record.headers[CHUNK_HEADER]) continue;
      const { [CHUNK_OFFSETS_HEADER]: listed, ...headers } = record.headers;
      const chunks = listed && (await this.readChunks(record, listed.toString().split(',').map(Number)));
      if (!listed) whole.push(record);
      if (!chunks) continue;
      const value = Buffer.concat(chunks.flatMap((chunk) => chunk.value ?? []));
      whole.push({ ...record, value, headers, chunkKeys: chunks.map(({ key }) => String(key)) });
    }
    return whole.map(withOwnKey);
  }

  private async writeChunks(
    record: OutgoingRecord,
  ): Promise<{ record: OutgoingRecord; chunkKeys: string[] }> {
    const { partition, key, value } = record;
    const size = Math.min(BATCH_BYTES, this.maxRecordBytes) - 1024;
    const stem = `${typeof key === 'string' ? key : ''}#${randomUUID()}`;
    const chunks = Array.from({ length: Math.ceil((value?.length ?? 0) / size) }, (_, index) => ({
      partition,
      key: `${stem}.${index}`,
      value: value?.subarray(index * size, (index + 1) * size) ?? null,
      headers: { [CHUNK_HEADER]: String(index) },
    }));
    const offsets = await this.kafka.producer.send(this.name, chunks);
    const headers = { ...record.headers, [CHUNK_OFFSETS_HEADER]: offsets.join() };
    return {
      record: { ...record, value: Buffer.alloc(0), headers },
      chunkKeys: chunks.map((chunk) => chunk.key),
    };
  }

  private async readChunks(
    { partition, offset: end }: KafkaRecord,
    offsets: number[],
  ): Promise<KafkaRecord[] | undefined> {
    const chunks: KafkaRecord[] = [];
    for await (const records of this.kafka.reader.read(this.name, partition, offsets[0] ?? end, end)) {
      chunks.push(...records.filter(({ offset }) => offsets.includes(offset)));
      if (chunks.length === offsets.length) return chunks;
    }
    return undefined;
  }
}

function withUniqueKey(record: OutgoingRecord): OutgoingRecord {
  const ownKey = record.key === null ? NO_KEY : Buffer.from(record.key).toString('base64');
  return { ...record, key: randomUUID(), headers: { ...record.headers, [KEY_HEADER]: ownKey } };
}

function withOwnKey(record: KafkaRecord): KafkaRecord {
  if (!record.headers[KEY_HEADER]) return record;
  const { [KEY_HEADER]: header, ...headers } = record.headers;
  const ownKey = String(header);
  return { ...record, key: ownKey === NO_KEY ? null : Buffer.from(ownKey, 'base64'), headers };
}
