import type { KafkaMessage } from 'kafkajs';

export interface OutgoingRecord {
  partition: number;
  key: Buffer | string | null;
  value: Buffer | null;
  headers?: Record<string, string | Buffer>;
}

export interface KafkaRecord {
  topic: string;
  partition: number;
  offset: number;
  /** In milliseconds, or -1 if the producer gave none. */
  timestamp: number;
  key: Buffer | null;
  value: Buffer | null;
  headers: Record<string, Buffer>;
  /** The keys of the chunks that the value was restored from. */
  chunkKeys?: string[];
  /** Why a record batch cannot be read. The record then stands for all of it, with its raw bytes as value. */
  unreadable?: string;
}

export function toRecord(
  topic: string,
  partition: number,
  message: KafkaMessage & Pick<KafkaRecord, 'unreadable'>,
): KafkaRecord {
  const headers: Record<string, Buffer> = {};
  for (const name in message.headers) {
    const sent = message.headers[name];
    const last = Array.isArray(sent) ? sent.at(-1) : sent;
    if (last) headers[name] = Buffer.from(last);
  }
  const { key, value, unreadable } = message;
  return {
    topic,
    partition,
    offset: Number(message.offset),
    timestamp: Number(message.timestamp ?? -1),
    key,
    value,
    headers,
    unreadable,
  };
}

export type Located = Pick<KafkaRecord, 'topic' | 'partition' | 'offset'>;

export function positionOf({ topic, partition, offset }: Located): string {
  return `${topic}[${partition}]@${offset}`;
}
