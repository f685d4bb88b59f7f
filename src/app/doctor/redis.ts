import { randomUUID } from 'node:crypto';
import { CacheLost } from '../../clients/redis/partition-cache.js';
import { Redis } from '../../clients/redis/redis.js';
import { messageOf } from '../../runtime/errors.js';
import { failed, type Finding, ok, skipped } from '../../runtime/finding.js';
import type { Config } from '../config/load.js';

/** The first that matches counts. */
const REMEDIES: [RegExp, string][] = [
  [/no sentinel names/, 'Check the addresses, the login, masterName and tls under redis.sentinel.'],
  [/NOAUTH|WRONGPASS|AUTH/, 'Correct the user and the password under redis.'],
  [/NOPERM.*cluster/, 'Allow this user CLUSTER SLOTS, by which it finds the nodes.'],
  [
    /NOPERM|unknown command/,
    'Allow this user to read, write and run scripts on the keys that start with kafka.prefix.',
  ],
  [/READONLY/, 'Name the primary, and not a replica.'],
  [
    /SELECT is not allowed|has no database/,
    'Remove the database from redis.url and redis.database. kafka.prefix keeps deployments apart.',
  ],
  [/CLUSTERDOWN/, 'Give every slot a master that runs: `redis-cli --cluster check` shows which have none.'],
  [/being moved/, 'Wait for the move to end, or end it with `redis-cli --cluster fix`.'],
  [/OOM/, 'Give Redis more memory, or a maxmemory-policy that evicts.'],
  [
    /certificate|TLS|SSL/,
    "Check that the server speaks TLS, and set redis.tls.ca to its certificate's authority.",
  ],
  [
    /cluster's node/,
    'Check that the node runs, whether it expects TLS, and that it can be reached at the address that it announces.',
  ],
];
const OTHERWISE = 'Check the address under redis, that the server runs, and whether it expects TLS.';

/** Enough keys to reach each master of a cluster of ten, but for one time in a hundred. */
const PROBES = 64;

/** Each command is about a key that does not exist, so Redis checks it and has nothing to change. */
export async function* checkRedis(config: Config): AsyncGenerator<Finding, void, void> {
  const redis = await Redis.open(config.redis, config.kafka.prefix).catch(messageOf);
  if (typeof redis === 'string')
    return yield failed('TLS files', redis, 'Correct the files or the passphrase under redis.');
  const key = `doctor:${randomUUID()}`;
  const attempt = (check: string, success: string, command: () => Promise<unknown>): Promise<Finding> =>
    command().then(
      () => ok(check, success),
      (error: unknown) => {
        const message = messageOf(error);
        return failed(check, message, REMEDIES.find(([sign]) => sign.test(message))?.[1] ?? OTHERWISE);
      },
    );
  try {
    const connection = await attempt('connection', 'It answers', () => redis.get([key]));
    yield connection;
    if (connection.status === 'failed') return yield skipped('rights', 'There is no connection');
    yield await attempt('rights', 'It takes writes and scripts', async () => {
      await redis.delete([key]);
      // The script finds that it does not own the hash, and stops. On a cluster, the keys lead to different nodes.
      for (let probe = 0; probe < PROBES; probe += 1) {
        await redis
          .partition(`${key}:${probe}`)
          .write([], 0)
          .catch((error: unknown) => {
            if (!(error instanceof CacheLost)) throw error;
          });
      }
    });
  } finally {
    redis.close();
  }
}
