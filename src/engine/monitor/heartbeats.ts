/**
 * How a process tells others what fails in it. A heartbeat soon expires, so none outlasts its process.
 *
 * It goes to Redis. A process that cannot use Redis writes it to `checkpoints` instead, in the header of a
 * tombstone: the other readers of that topic pass over it, and compaction removes it.
 */
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { GoogleError } from '../../clients/google/errors.js';
import type { Topic } from '../../clients/kafka/topic.js';
import type { Cache } from '../../clients/redis/cache.js';
import type { ExpiringMap } from '../../clients/redis/expiring-map.js';
import type { Redis } from '../../clients/redis/redis.js';
import { groupBy } from '../../model/collections.js';
import { excerpt } from '../../model/gaps.js';
import { messageOf, Outage } from '../../runtime/errors.js';
import { type Failure, failures } from '../../runtime/failures.js';
import type { Log } from '../../runtime/log.js';
import type { Health } from './health.js';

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

export function heartbeatsIn(redis: Redis): ExpiringMap<Heartbeat> {
  return redis.expiringMap('heartbeats');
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

const INTERVAL_MS = 2000;
/** A process that stops waits no longer to take its heartbeat back, as that expires anyway. */
const LAST_CALL_MS = 1000;

/** Sends the heartbeats of one `serve`, from before it has reached Kafka until it has stopped. */
export class HeartbeatSender {
  /** Set once Kafka has been reached. */
  checkpoints?: Topic;
  private readonly id = randomUUID();
  private readonly process = `${hostname()}:${process.pid}`;
  private readonly outages: Outages;
  private readonly stopping = new AbortController();
  private readonly running: Promise<void>;
  private hasProblemsInKafka = false;

  constructor(
    prefix: string,
    private readonly redis: Redis,
    private readonly health: Health,
    private readonly log: Log,
    services?: readonly string[],
  ) {
    this.outages = new Outages(prefix, redis, services);
    this.running = this.run();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.race([this.running, delay(LAST_CALL_MS, undefined, { ref: false })]);
    this.redis.close();
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    while (await delay(INTERVAL_MS, true, { signal, ref: false }).catch(() => false)) {
      const outages = await this.outages.among([...failures.current(), ...this.askedToWait()]);
      await this.send({ process: this.process, outages, stuck: this.health.stuck() });
    }
    await this.send({ process: this.process, outages: [], stuck: [] });
  }

  /** A service that asks for a pause is not tried meanwhile, so it gives no further failure. */
  private askedToWait(): Failure[] {
    const now = Date.now();
    return this.health.consumers().flatMap(({ stage, vitals }) =>
      vitals
        .waits()
        .filter(({ reason }) => reason.endsWith('Retry-After'))
        .map(({ reason, since }) => ({
          error: new Outage(reason.replace(/^The/, 'The stage waits for the')),
          log: this.log.child({ stage }),
          firstAt: Math.round(performance.timeOrigin + since),
          lastAt: now,
        })),
    );
  }

  private async send(heartbeat: Heartbeat): Promise<void> {
    try {
      const heartbeats = heartbeatsIn(this.redis);
      if (isHealthy(heartbeat)) await heartbeats.delete(this.id);
      else await heartbeats.put(this.id, heartbeat, KEPT_IN_REDIS_SECONDS);
      failures.mended(this);
    } catch (error) {
      failures.failed(this, error, this.log);
      return this.keepInKafka(heartbeat);
    }
    await this.keepInKafka({ ...heartbeat, outages: [], stuck: [] });
  }

  /** A healthy heartbeat is written only to replace one that was not. */
  private async keepInKafka(heartbeat: Heartbeat): Promise<void> {
    if (!this.checkpoints || (isHealthy(heartbeat) && !this.hasProblemsInKafka)) return;
    try {
      const headers = { [HEADER]: JSON.stringify(heartbeat) };
      await this.checkpoints.write([{ partition: 0, key: `heartbeat ${this.id}`, value: null, headers }]);
      this.hasProblemsInKafka = !isHealthy(heartbeat);
    } catch (error) {
      this.log.debug({ error: messageOf(error) }, 'Could not send a heartbeat');
    }
  }
}

// Turns the failures of one process into the outages that it tells others of.

/** One service that fails one stage. */
export interface StageOutage {
  stage: string;
  service: string;
  message: string;
  /** In milliseconds since 1970. */
  since: number;
}

/** A failure that the next few attempts mend is no outage. */
const SHORTEST_MS = 1000;
/** Enough for a rebalance or a restart to bring the work back. */
const ONSET_KEPT_SECONDS = 180;
const LONGEST_MESSAGE = 600;

/** Each client names its service at the start of its errors. */
const SERVICES: [RegExp, string][] = [
  [/^Redis/, 'Redis'],
  [/^The schema registry/, 'Schema registry'],
  [/^(Kafka|Cannot (read|write to) the topic|The leader of)/, 'Kafka'],
];

export class Outages {
  /** When each outage began. Redis has a copy, for the process that takes the work over. */
  private readonly onsets = new LRUCache<string, number>({ max: 1000, ttl: ONSET_KEPT_SECONDS * 1000 });
  private previous = new Map<string, Failure[]>();

  constructor(
    private readonly prefix: string,
    private readonly cache: Cache,
    /** The services that sinks write to, as their errors name them. */
    private readonly services: readonly string[] = [],
  ) {}

  /** To be called every few seconds. Without Redis, it goes by what this process knows. */
  async among(failures: readonly Failure[]): Promise<StageOutage[]> {
    const current = groupBy(failures, (failure) => {
      const { stage, service } = this.describe(failure);
      return `outage-onset:${stage}:${service}`;
    });
    const mended = [...this.previous]
      .filter(([key, earlier]) => !current.has(key) && earlier.some(({ isMended }) => isMended))
      .map(([key]) => key);
    this.previous = current;
    for (const key of mended) this.onsets.delete(key);
    await this.cache.delete(mended).catch(() => undefined);

    const shared = await this.cache.get<number>([...current.keys()]).catch(() => []);
    const outages = new Map<string, StageOutage>();
    for (const [index, [key, alike]] of [...current].entries()) {
      const firstAt = Math.min(...alike.map((failure) => failure.firstAt));
      const since = Math.min(firstAt, this.onsets.get(key) ?? Infinity, shared[index] ?? Infinity);
      const latest = alike.reduce((a, b) => (a.lastAt > b.lastAt ? a : b));
      if (latest.lastAt - since < SHORTEST_MS) continue;
      this.onsets.set(key, since);
      outages.set(key, { ...this.describe(latest), since });
    }
    const onsets = Array.from(outages, ([key, { since }]) => [key, since] as const);
    await this.cache.set(onsets, ONSET_KEPT_SECONDS).catch(() => undefined);
    return [...outages.values()];
  }

  private describe({ error, log }: Failure): Omit<StageOutage, 'since'> {
    const stage = this.stageOf(log);
    const message = excerpt(messageOf(error), LONGEST_MESSAGE);
    return { stage, service: serviceOf(error, message, stage, this.services), message };
  }

  private stageOf(log: Log): string {
    const { stage, group, destination, definition } = log.bindings() as Partial<Record<string, string>>;
    if (stage) return stage;
    if (group) return group.slice(`${this.prefix}.`.length);
    if (destination) return `export.${destination}`;
    // Outside a consumer, only the run coordinator works for one definition.
    return definition ? 'sink-runs' : 'serve';
  }
}

function serviceOf(error: unknown, message: string, stage: string, services: readonly string[]): string {
  const named = SERVICES.find(([sign]) => sign.test(message));
  if (named) return named[1];
  if (error instanceof Error && error.name.startsWith('KafkaJS')) return 'Kafka';
  if (stage.startsWith('export.')) return `Destination ${stage.slice('export.'.length)}`;
  if (error instanceof GoogleError) return 'Google Cloud';
  return services.find((service) => message.includes(service)) ?? 'Tributary';
}
