import type { Server } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { collectDefaultMetrics } from 'prom-client';
import type { GroupMember } from '../../clients/kafka/consumer.js';
import { Redis } from '../../clients/redis/redis.js';
import { getOrAdd } from '../../model/collections.js';
import { registry } from '../../runtime/metrics.js';
import type { Task } from '../../runtime/waiting.js';
import type { Pipeline, PipelineConfig } from '../pipeline.js';
import { allInputs } from '../progress.js';
import type { RunCoordinator } from '../runs/coordinator.js';
import { Health } from './health.js';
import { HeartbeatSender } from './heartbeat-sender.js';
import { readRunStates, readConsumers, readLags } from './readings.js';
import { listenForProbes } from './server.js';

/** Prometheus gives a scrape 10 seconds by default, and the other metrics matter most when Kafka is silent. */
const KAFKA_DEADLINE_MS = 3000;

/** The health, the heartbeats and the metrics of one `serve`, from before it has reached Kafka until it has stopped. */
export class Monitor {
  private server?: Server;
  private pipeline?: Pipeline;
  private coordinator?: RunCoordinator;
  /** Scrapes share a question to Kafka while it is open, so an outage piles none up. */
  private readonly questions = new Map<string, Promise<unknown>>();

  private constructor(
    private readonly config: PipelineConfig,
    private readonly health: Health,
    private readonly heartbeats: HeartbeatSender,
  ) {}

  /** Without the key `monitoring`, nothing listens. */
  static async start(config: PipelineConfig, { signal, log }: Task, stuckAfterMs?: number): Promise<Monitor> {
    const { monitoring, kafka } = config;
    const health = new Health(signal, stuckAfterMs);
    // A connection of its own, as the pipeline has none until it has reached Kafka.
    const redis = await Redis.open(config.redis, kafka.prefix);
    const services = config.sinks.flatMap(({ service }) => service ?? []);
    const monitor = new Monitor(
      config,
      health,
      new HeartbeatSender(kafka.prefix, redis, health, log, services),
    );
    if (!monitoring) return monitor;
    // Together they name a deployment, as a prefix alone is unique only within a cluster.
    registry.setDefaultLabels({ kafka: kafka.brokers.toSorted()[0], prefix: kafka.prefix });
    collectDefaultMetrics({ register: registry });
    const monitored = { health: () => monitor.health.report(), metrics: () => monitor.scrape() };
    monitor.server = await listenForProbes(monitoring, monitored, log);
    return monitor;
  }

  serving(pipeline: Pipeline, members: readonly GroupMember[], coordinator?: RunCoordinator): void {
    const stageOf = (group: string): string => group.slice(`${this.config.kafka.prefix}.`.length);
    this.health.serving(members.map(({ group, vitals }) => ({ stage: stageOf(group), vitals })));
    this.pipeline = pipeline;
    this.coordinator = coordinator;
    this.heartbeats.checkpoints = pipeline.topics.checkpoints.topic;
  }

  async close(): Promise<void> {
    this.server?.close().closeAllConnections();
    await this.heartbeats.stop();
  }

  /** Every process tells the lag of every stage, so that it shows also for a stage that nobody runs. */
  private async scrape(): Promise<string> {
    const { config, pipeline, coordinator } = this;
    const deadline = delay(KAFKA_DEADLINE_MS, undefined, { ref: false });
    const ask = <T>(name: string, question: () => Promise<T>): Promise<T | undefined> => {
      const open = getOrAdd(this.questions, name, () =>
        question().finally(() => this.questions.delete(name)),
      );
      return Promise.race([open as Promise<T>, deadline]).catch(() => undefined);
    };
    const lags = pipeline
      ? allInputs(config).map((input) =>
          ask(`${input.group} ${input.topic}`, async () => ({
            ...input,
            lag: await pipeline.progress.lag(input),
          })),
        )
      : [];
    const [states = [], ...told] = await Promise.all([
      coordinator && ask('states', () => coordinator.states()),
      ...lags,
    ]);
    readLags(told.filter((one) => one !== undefined));
    readRunStates(states, config.definitions);
    readConsumers(this.health.consumers());
    return registry.metrics();
  }
}
