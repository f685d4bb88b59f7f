import type { Redis as Client } from 'ioredis';
import { chunks } from '../model/collections.js';

export const KEYS_PER_COMMAND = 1000;

/** The hash was emptied, or another owner has claimed it. */
export class CacheLost extends Error {
  constructor() {
    super('The cache of the partition was emptied or taken over');
  }
}

/** A hash that reflects more than the log holds belongs to a topic that has been deleted since. */
const CLAIM = `
  local next = tonumber(redis.call('HGET', KEYS[1], '@next') or 0)
  if next > tonumber(ARGV[2]) then
    redis.call('UNLINK', KEYS[1])
    next = 0
  end
  redis.call('HSET', KEYS[1], '@owner', ARGV[1])
  return next`;

const WRITE = `
  if redis.call('HGET', KEYS[1], '@owner') ~= ARGV[1] then return 0 end
  for i = 3, #ARGV, 1000 do redis.call('HSET', KEYS[1], unpack(ARGV, i, math.min(i + 999, #ARGV))) end
  redis.call('HSET', KEYS[1], '@next', ARGV[2])
  return 1`;

/**
 * The values folded from one partition of a log, with the offset that they reflect. All are in one
 * hash, so they are lost together, and the loss shows: a missing value is then never taken for "none".
 */
export class PartitionCache {
  private owner = '';

  constructor(
    private readonly key: string,
    private readonly use: <R>(command: (client: Client) => Promise<R>) => Promise<R>,
  ) {}

  /** Shuts out any former owner, and gives the offset from which the log has yet to be folded in. */
  async claim(owner: string, logEnd: number): Promise<number> {
    this.owner = owner;
    return Number(await this.use((client) => client.eval(CLAIM, 1, this.key, owner, logEnd)));
  }

  async read(fields: readonly string[]): Promise<(string | null)[]> {
    const replies = await this.use((client) =>
      Promise.all(
        Array.from(chunks(fields, KEYS_PER_COMMAND), (some) => client.hmget(this.key, '@owner', ...some)),
      ),
    );
    if (replies.some(([owner]) => owner !== this.owner)) throw new CacheLost();
    return ([] as (string | null)[]).concat(...replies.map((reply) => reply.slice(1)));
  }

  /** Each field is followed by its value. */
  async write(fieldsAndValues: readonly string[], nextOffset: number): Promise<void> {
    const args = [WRITE, 1, this.key, this.owner, nextOffset, ...fieldsAndValues];
    if ((await this.use((client) => client.call('eval', args))) !== 1) throw new CacheLost();
  }
}
