/** Turns the failures of one process into the outages that it tells others of. */
import { LRUCache } from 'lru-cache';
import { GoogleError } from '../../clients/google/errors.js';
import type { Cache } from '../../clients/redis/cache.js';
import { groupBy } from '../../model/collections.js';
import { excerpt } from '../../model/gaps.js';
import { messageOf } from '../../runtime/errors.js';
import type { Failure } from '../../runtime/failures.js';
import type { Log } from '../../runtime/log.js';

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
