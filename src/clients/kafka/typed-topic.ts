import { z } from 'zod';
import { FORMAT_VERSION } from '../../model/format.js';
import { FatalError } from '../../runtime/errors.js';
import { type KafkaRecord, type OutgoingRecord, positionOf } from './record.js';
import { type Registry, unframe } from './registry.js';
import type { Topic, Written } from './topic.js';

export function jsonSchemaOf(shape: z.ZodObject): object {
  const versioned = z.object({ version: z.literal(FORMAT_VERSION), ...shape.shape });
  // The input form allows unknown keys, so that adding an optional one stays compatible.
  return z.toJSONSchema(versioned, { target: 'draft-7', io: 'input' });
}

/** The members of a record that is JSON already, without its braces. Nothing checks them against the shape. */
export class Serialized {
  constructor(readonly members: string) {}
}

export interface Entry<T> {
  key: string;
  /** `null` is a tombstone. */
  value: T | Serialized | null;
  /** By default, that of the key. */
  partition?: number;
}

export interface Received<T> {
  record: KafkaRecord;
  value: T;
}

/** Brings a record that was written in the given format version up to date. It may change the record in place. */
export type Migrate<T> = (record: T, version: number) => T;

/** A topic of our own records: declared in zod, written as JSON, and framed if there is a registry. */
export class TypedTopic<T extends object> {
  /** The shape as generated code, which is several times faster. A command reads few of the topics that it opens. */
  private compiled?: z.ZodType<T>;

  constructor(
    readonly topic: Topic,
    private readonly shape: z.ZodObject & z.ZodType<T>,
    private readonly registry?: Registry,
    private readonly migrate?: Migrate<T>,
  ) {}

  async publish(entries: readonly Entry<T>[]): Promise<Written[]> {
    const records: OutgoingRecord[] = [];
    for (const { key, value, partition = this.topic.partitionOf(key) } of entries) {
      const encoded = value && this.encode(value);
      records.push({ partition, key, value: encoded instanceof Promise ? await encoded : encoded });
    }
    return this.topic.write(records);
  }

  /** Gives nothing for a tombstone, or for a record that is not ours. */
  decode(record: KafkaRecord): T | undefined {
    if (!record.value) return undefined;
    let json: { version?: unknown } | null;
    try {
      json = JSON.parse(unframe(record.value).toString()) as typeof json;
    } catch {
      return undefined;
    }
    const version = typeof json?.version === 'number' ? json.version : 1;
    if (version > FORMAT_VERSION) {
      throw new FatalError(
        `${positionOf(record)} has format version ${version}: upgrade this instance to read it`,
      );
    }
    const value = (this.compiled ??= z.compile(this.shape)).safeParse(json).data;
    return value && this.migrate ? this.migrate(value, version) : value;
  }

  /** Yields the records from `from` up to but not including `to`. */
  async *read(partition: number, from: number, to: number): AsyncGenerator<Received<T>> {
    for await (const records of this.topic.read(partition, from, to)) {
      for (const record of records) {
        const value = this.decode(record);
        if (value) yield { record, value };
      }
    }
  }

  async *readAll(): AsyncGenerator<Received<T>> {
    for (const { partition, start, end } of await this.topic.extents())
      yield* this.read(partition, start, end);
  }

  private encode(value: T | Serialized): Promise<Buffer> | Buffer {
    const record =
      value instanceof Serialized
        ? Buffer.from(`{"version":${FORMAT_VERSION},${value.members}}`)
        : { version: FORMAT_VERSION, ...value };
    if (!this.registry) return Buffer.isBuffer(record) ? record : Buffer.from(JSON.stringify(record));
    return this.registry.frame(`${this.topic.name}-value`, () => jsonSchemaOf(this.shape), record);
  }
}
