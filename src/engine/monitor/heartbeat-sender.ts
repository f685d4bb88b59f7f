import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import type { Topic } from '../../clients/kafka/topic.js';
import type { Redis } from '../../clients/redis/redis.js';
import { messageOf, Outage } from '../../runtime/errors.js';
import { type Failure, failures } from '../../runtime/failures.js';
import type { Log } from '../../runtime/log.js';
import type { Health } from './health.js';
import { type Heartbeat, isHealthy, sendToKafka, sendToRedis } from './heartbeats.js';
import { Outages } from './outages.js';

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
      await sendToRedis(this.redis, this.id, heartbeat);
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
      await sendToKafka(this.checkpoints, this.id, heartbeat);
      this.hasProblemsInKafka = !isHealthy(heartbeat);
    } catch (error) {
      this.log.debug({ error: messageOf(error) }, 'Could not send a heartbeat');
    }
  }
}
