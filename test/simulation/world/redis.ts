/** Redis in memory, behind the classes of `src/clients/redis`. Their Lua scripts need a real server, and are restated here. */
import { parse } from '../../../src/clients/redis/cache.js';
import { CacheLost } from '../../../src/clients/redis/partition-cache.js';
import { Redis } from '../../../src/clients/redis/redis.js';
import { Outage } from '../../../src/runtime/errors.js';
import { hostNamed } from './host.js';

export class RedisServer {
  values = new Map();
  /** For each partition: its `owner`, `format`, `next` offset and `fields`. */
  hashes = new Map();

  empty() {
    this.values = new Map();
    this.hashes = new Map();
  }

  /** Gives a function that fails over to a replica which has only what is here now. */
  replicate() {
    const hashes = structuredClone(this.hashes);
    return () => {
      // Values and claims from before a failover belong to another history, and no longer count.
      this.values = new Map();
      this.hashes = hashes;
      for (const hash of hashes.values()) hash.isOfOldHistory = true;
    };
  }
}

class Client {
  private readonly server;

  constructor(private readonly host) {
    this.server = host.world.redis;
  }

  async get(keys) {
    if (keys.length === 0) return [];
    const valueOf = (key) => {
      const stored = this.server.values.get(key);
      return stored?.expiresAt > Date.now() ? parse(stored.json) : undefined;
    };
    return this.call(`get ${kindOf(keys[0])}`, () => keys.map(valueOf));
  }

  async set(entries, ttlSeconds) {
    if (entries.length === 0) return;
    const texts = new Map(entries.map(([key, value]) => [key, JSON.stringify(value)]));
    const set = () => {
      for (const [key, json] of texts)
        this.server.values.set(key, { json, expiresAt: Date.now() + ttlSeconds * 1000 });
    };
    await this.call(`set ${kindOf(entries[0][0])}`, set, [...texts.keys()].join(', '));
  }

  async delete(keys) {
    if (keys.length === 0) return;
    const remove = () => keys.forEach((key) => this.server.values.delete(key));
    await this.call(`delete ${kindOf(keys[0])}`, remove, keys.join(', '));
  }

  partition(key) {
    return new PartitionCache(key, this.server, this);
  }

  close() {}

  call(name, effect, detail?) {
    const call = { service: 'Redis', name, connection: 'Redis', detail };
    return this.host.call(call, effect).catch((cause) => {
      throw cause instanceof CacheLost ? cause : new Outage('Redis cannot be used', { cause });
    });
  }
}

/** The first part of the key that is a word, and not a hash. */
const kindOf = (key) => key.split(':').find((part) => /^[a-z-]+$/.test(part));

class PartitionCache {
  private owner;
  private next = 0;

  constructor(
    private readonly key,
    private readonly server,
    private readonly client,
  ) {}

  async claim(owner, logEnd, format = '') {
    const { key, server } = this;
    const claim = () => {
      const found = server.hashes.get(key);
      const isUsable = found && found.next <= logEnd && found.format === format;
      const { next, fields } = isUsable ? found : { next: 0, fields: new Map() };
      server.hashes.set(key, { owner, format, next, fields });
      return next;
    };
    this.owner = owner;
    this.next = await this.client.call('claim cache', claim, key);
    return this.next;
  }

  async read(names) {
    if (names.length === 0) return [];
    return this.client.call('read cache', () => {
      const { fields } = this.held();
      return names.map((name) => fields.get(name) ?? null);
    });
  }

  async write(fieldsAndValues, nextOffset) {
    const write = () => {
      const hash = this.held();
      if (hash.isOfOldHistory) throw new CacheLost();
      for (let index = 0; index < fieldsAndValues.length; index += 2)
        hash.fields.set(fieldsAndValues[index], fieldsAndValues[index + 1]);
      hash.next = nextOffset;
    };
    await this.client.call('write cache', write, `${this.key} up to ${nextOffset}`);
    this.next = nextOffset;
  }

  private held() {
    const hash = this.server.hashes.get(this.key);
    if (hash?.owner !== this.owner || hash.next < this.next) throw new CacheLost();
    return hash;
  }
}

Redis.open = async ({ username }) => new Client(hostNamed(username));
