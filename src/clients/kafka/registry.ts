import { hash } from 'node:crypto';
import { createRequire } from 'node:module';
import type * as Confluent from '@kafkajs/confluent-schema-registry';
import type { SchemaRegistryAPIClient } from '@kafkajs/confluent-schema-registry/dist/api/index.js';
import { getOrAdd } from '../../model/collections.js';
import { Outage } from '../../runtime/errors.js';
import type { RegistrySettings } from './settings.js';

type Options = ConstructorParameters<typeof Confluent.SchemaRegistry>[0];

const TIMEOUT_MS = 10_000;
const INCOMPATIBLE = 409;
const FRAME_BYTES = 5;
const NO_ID = Buffer.alloc(FRAME_BYTES);

/** Frames our records for a Confluent-compatible registry. Reading needs no registry: see `unframe`. */
export class Registry {
  private readonly client: Confluent.SchemaRegistry;
  private readonly ids = new Map<string, Promise<number>>();

  constructor({ url, username, password = '' }: RegistrySettings) {
    // The client is slow to load, and most deployments have no registry.
    const { SchemaRegistry, SchemaType } = createRequire(import.meta.url)(
      '@kafkajs/confluent-schema-registry',
    ) as typeof Confluent;
    // The client has no timeout of its own.
    const middlewares: Options['middlewares'] = [
      () => ({ prepareRequest: async (next) => (await next()).enhance({ timeout: TIMEOUT_MS }) }),
    ];
    this.client = new SchemaRegistry(
      { host: url, auth: username ? { username, password } : undefined, middlewares, retry: { retries: 0 } },
      { [SchemaType.JSON]: { strict: false } },
    );
  }

  /** A buffer is taken to be the record's JSON. */
  async frame(subject: string, schema: () => object, record: unknown): Promise<Buffer> {
    let id: number;
    try {
      id = await getOrAdd(this.ids, subject, () => this.register(subject, JSON.stringify(schema())));
    } catch (cause) {
      this.ids.delete(subject);
      // A refused connection is reported as status 400, so no status is taken to mean a bad record.
      throw new Outage(`The schema registry did not register ${subject}`, { cause });
    }
    if (!Buffer.isBuffer(record)) return this.client.encode(id, record);
    const framed = Buffer.concat([NO_ID, record]);
    framed.writeInt32BE(id, 1);
    return framed;
  }

  /**
   * A registry may refuse a changed schema under its subject: for an open JSON Schema, even a new optional key
   * is incompatible. Readers need only the id, so that schema then gets a subject of its own.
   */
  private async register(subject: string, schema: string): Promise<number> {
    try {
      return await this.addVersion(subject, schema);
    } catch (error) {
      if ((error as { status?: number }).status !== INCOMPATIBLE) throw error;
      return this.addVersion(`${subject}-${hash('sha256', schema).slice(0, 8)}`, schema);
    }
  }

  /** The client's own `register` also reads and sets the subject's compatibility, which takes rights of its own. */
  private async addVersion(subject: string, schema: string): Promise<number> {
    const api = Reflect.get(this.client, 'api') as SchemaRegistryAPIClient;
    const response = await api.Subject.register({ subject, body: { schemaType: 'JSON', schema } });
    const { id } = response.data<{ id: number }>();
    // The client keeps the schema, so that `encode` makes no call.
    await this.client.getSchema(id);
    return id;
  }
}

/** JSON never starts with the frame's zero byte, and needs no schema to be read. */
export function unframe(value: Buffer): Buffer {
  return value[0] === 0 ? value.subarray(FRAME_BYTES) : value;
}
