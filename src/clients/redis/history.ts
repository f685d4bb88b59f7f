/**
 * Detects that Redis has lost recent writes, as after a failover to a lagging replica or a restart from a
 * snapshot. Its old values would otherwise pass for current ones. Each value is stamped with the id of a
 * history, and a value with another stamp counts as missing. A new history begins in either of two cases:
 *
 * - Redis has a new replication id, or a cluster has moved the values to another node. Not every server
 *   lets scripts see that id.
 * - A process finds that Redis counts fewer of its writes than Redis has confirmed. This also catches
 *   writes that a former master accepted after the failover.
 */
import { randomUUID } from 'node:crypto';
import type { Client } from './cluster.js';
import type { Connection } from './connection.js';

/** A process that has written nothing for this long begins a new history, which only costs time. */
const COUNT_KEPT_SECONDS = 30 * 86_400;

/** Starts a script with `history` set to the replication id, or to nothing where the server will not tell it. */
export const WITH_HISTORY = `
  local history = string.match(tostring(redis.pcall('INFO', 'replication')), 'master_replid:(%x%x%x%x%x%x%x%x)') or ''`;

/** Sets `history`. It removes its own keys and arguments from the ends of KEYS and ARGV, so that the script sees only its own. */
const PRELUDE = `${WITH_HISTORY}
  local countKey = table.remove(KEYS)
  local breakKey = table.remove(KEYS)
  local confirmed = table.remove(ARGV)
  local freshId = table.remove(ARGV)
  if tonumber(redis.call('GET', countKey) or 0) < tonumber(confirmed) then
    redis.call('SET', breakKey, freshId)
    redis.call('SET', countKey, confirmed, 'EX', ${COUNT_KEPT_SECONDS})
  end
  history = history .. (redis.call('GET', breakKey) or '')`;

const COUNT_WRITE = `
  local count = redis.call('INCR', countKey)
  redis.call('EXPIRE', countKey, ${COUNT_KEPT_SECONDS})
  return count`;

type Argument = string | number;

/** Runs the scripts of one process, each with the Lua variable `history` set. */
export class History {
  private readonly countKey = `writes:${randomUUID()}`;
  private confirmedWrites = 0;

  constructor(private readonly connection: Connection) {}

  read(client: Client, script: string, keys: string[], args: Argument[] = []): Promise<unknown> {
    const allKeys = [...keys, 'history', this.countKey].map((key) => this.connection.inSharedSlot(key));
    const allArgs = [...args, randomUUID().slice(0, 8), this.confirmedWrites];
    return client.eval(`${PRELUDE}\n${script}`, allKeys.length, ...allKeys, ...allArgs);
  }

  async write(client: Client, script: string, keys: string[], args: Argument[] = []): Promise<void> {
    const count = (await this.read(client, script + COUNT_WRITE, keys, args)) as number;
    this.confirmedWrites = Math.max(this.confirmedWrites, count);
  }

  /** Only this process reads its count, so the count goes when the process ends. */
  async forget(): Promise<void> {
    const { connection } = this;
    if (this.confirmedWrites > 0)
      await connection.use((client) => client.del(connection.inSharedSlot(this.countKey)));
  }
}
