/**
 * How a process tells others what fails in it. A heartbeat soon expires, so none outlasts its process.
 *
 * It goes to Redis. A process that cannot use Redis writes it to `checkpoints` instead, in the header of a
 * tombstone: the other readers of that topic pass over it, and compaction removes it.
 */
import type { Topic } from '../../clients/kafka/topic.js';
import type { ExpiringMap } from '../../clients/redis/expiring-map.js';
import type { Redis } from '../../clients/redis/redis.js';
import type { StageOutage } from './outages.js';

export interface Heartbeat {
  /** Its host and its process id. */
  process: string;
  outages: StageOutage[];
  /** `work` is a batch's partition, or the consumer itself. */
  stuck: { stage: string; work: string; since: number }[];
}

const HEADER = 'tributary-heartbeat';
const KEPT_IN_REDIS_SECONDS = 15;
/** Longer, as each of these follows calls to Redis that may have had to time out. */
const KEPT_IN_KAFKA_MS = 60_000;

export function isHealthy({ outages, stuck }: Heartbeat): boolean {
  return outages.length === 0 && stuck.length === 0;
}

function heartbeatsIn(redis: Redis): ExpiringMap<Heartbeat> {
  return redis.expiringMap('heartbeats');
}

export function sendToRedis(redis: Redis, id: string, heartbeat: Heartbeat): Promise<void> {
  const heartbeats = heartbeatsIn(redis);
  return isHealthy(heartbeat) ? heartbeats.delete(id) : heartbeats.put(id, heartbeat, KEPT_IN_REDIS_SECONDS);
}

export function readFromRedis(redis: Redis): Promise<Heartbeat[]> {
  return heartbeatsIn(redis).values();
}

export async function sendToKafka(checkpoints: Topic, id: string, heartbeat: Heartbeat): Promise<void> {
  const headers = { [HEADER]: JSON.stringify(heartbeat) };
  await checkpoints.write([{ partition: 0, key: `heartbeat ${id}`, value: null, headers }]);
}

export async function readFromKafka(checkpoints: Topic): Promise<Heartbeat[]> {
  const [{ start = 0, end = 0 } = {}] = await checkpoints.extents();
  const latest = new Map<string, Heartbeat>();
  for await (const records of checkpoints.read(0, start, end)) {
    for (const { key, headers, timestamp } of records) {
      const json = headers[HEADER];
      if (json && Math.abs(Date.now() - timestamp) < KEPT_IN_KAFKA_MS)
        latest.set(String(key), JSON.parse(json.toString()) as Heartbeat);
    }
  }
  return [...latest.values()];
}
