import type { Connection } from './connection.js';
import { WITH_HISTORY } from './history.js';
import { countLookups } from './lookups.js';

/** The hash was emptied, has gone back in time, or another owner has claimed it. */
export class CacheLost extends Error {
  constructor() {
    super('The cache of the partition was emptied or taken over');
  }
}

/**
 * Empties the hash if its offset is beyond the end of the log, which means that the topic was recreated.
 * Also empties a hash in another format, because records are migrated only as they are read from the log.
 */
const CLAIM = `${WITH_HISTORY}
  local next = tonumber(redis.call('HGET', KEYS[1], '@next') or 0)
  if next > tonumber(ARGV[2]) or redis.call('HGET', KEYS[1], '@format') ~= ARGV[3] then
    redis.call('UNLINK', KEYS[1])
    next = 0
  end
  redis.call('HSET', KEYS[1], '@owner', ARGV[1], '@history', history, '@next', next, '@format', ARGV[3])
  return next`;

/** A failover may have lost a later owner's claim, so a claim from before the failover no longer allows writes. */
const WRITE = `${WITH_HISTORY}
  local held = redis.call('HMGET', KEYS[1], '@owner', '@history', '@next')
  if held[1] ~= ARGV[1] or held[2] ~= history or tonumber(held[3]) < tonumber(ARGV[2]) then return 0 end
  for i = 4, #ARGV, 1000 do redis.call('HSET', KEYS[1], unpack(ARGV, i, math.min(i + 999, #ARGV))) end
  redis.call('HSET', KEYS[1], '@next', ARGV[3])
  return 1`;

/**
 * The values folded from one partition of a log, with the offset that they reflect. They share one hash with
 * the owner's id, so a loss is always noticed, and a lost value is never mistaken for one that does not exist.
 * An older copy of the hash, as on a replica, has a lower offset, and the next claim continues from there.
 */
export class PartitionCache {
  private owner = '';
  private next = 0;

  constructor(
    private readonly key: string,
    private readonly connection: Connection,
  ) {}

  /** Shuts out any former owner, and gives the offset from which the log has yet to be folded in. */
  async claim(owner: string, logEnd: number, format = ''): Promise<number> {
    this.owner = owner;
    this.next = Number(
      await this.connection.use((client) => client.eval(CLAIM, 1, this.key, owner, logEnd, format)),
    );
    return this.next;
  }

  async read(fields: readonly string[]): Promise<(string | null)[]> {
    const written = this.next;
    const replies = await this.connection.inChunks(fields, (client, some) =>
      client.hmget(this.key, '@owner', '@next', ...some),
    );
    if (replies.some(([owner, next]) => owner !== this.owner || Number(next) < written))
      throw new CacheLost();
    const values = ([] as (string | null)[]).concat(...replies.map((reply) => reply.slice(2)));
    countLookups('catalog', values);
    return values;
  }

  /** Each field is followed by its value. */
  async write(fieldsAndValues: readonly string[], nextOffset: number): Promise<void> {
    const args = [WRITE, 1, this.key, this.owner, this.next, nextOffset, ...fieldsAndValues];
    if ((await this.connection.use((client) => client.call('eval', args))) !== 1) throw new CacheLost();
    this.next = nextOffset;
  }
}
