import type { Server } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { collectDefaultMetrics } from 'prom-client';
import { type Condition, CONSUMER_STATES } from '../../clients/kafka/consumer-health.js';
import type { GroupMember } from '../../clients/kafka/consumer.js';
import { Redis } from '../../clients/redis/redis.js';
import { getOrAdd } from '../../model/collections.js';
import { counter, gauge, registry } from '../../runtime/metrics.js';
import type { Task } from '../../runtime/waiting.js';
import { type Definition, isLive } from '../definition.js';
import type { Pipeline, PipelineConfig } from '../pipeline.js';
import { allInputs, type StageInput } from '../progress.js';
import type { RunState } from '../records.js';
import type { RunCoordinator } from '../runs/coordinator.js';
import { type Consumer, Health, secondsOf } from './health.js';
import { HeartbeatSender } from './heartbeats.js';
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

// The metrics that are read off at each scrape. Each is made anew then, so no series outlasts what it is about.

const recordCounter = (name: string, help: string) => counter(name, help, ['stage']);

const RECORDS = {
  in: recordCounter('tributary_records_in_total', 'Records handed to the stage.'),
  out: recordCounter('tributary_records_out_total', 'Records that the stage has dealt with and committed.'),
  rejected: recordCounter('tributary_records_rejected_total', 'Records that the stage has rejected.'),
};
const states = gauge('tributary_consumer_state', '1 for the state that the consumer is in.', [
  'stage',
  'state',
]);
const outages = gauge(
  'tributary_consumer_outage_seconds',
  'For how long the consumer has been trying something again.',
  ['stage'],
);
const kafkaUp = gauge('tributary_kafka_up', '1 if Kafka told the lag for this scrape.');
const lags = gauge('tributary_lag', 'Offsets that the stage has yet to commit.', ['stage', 'topic']);
const goodRunAges = gauge(
  'tributary_last_good_run_age_seconds',
  'Since the last run that accepted an event and had no error.',
  ['definition'],
);

function readConsumers(consumers: readonly (Consumer & Condition)[]): void {
  for (const outcome of ['in', 'out', 'rejected'] as const) {
    RECORDS[outcome].reset();
    for (const { stage, vitals } of consumers) RECORDS[outcome].inc({ stage }, vitals.records[outcome]);
  }
  for (const { stage, state: current, wait } of consumers) {
    for (const state of CONSUMER_STATES) states.set({ stage, state }, Number(state === current));
    outages.set({ stage }, wait?.isOutage ? secondsOf(wait) : 0);
  }
}

/** A lag that Kafka did not tell is left out, rather than shown as it last was. */
function readLags(told: readonly (StageInput & { lag: number })[]): void {
  kafkaUp.set(Number(told.length > 0));
  lags.reset();
  for (const { stage, topic, lag } of told) lags.set({ stage, topic }, lag);
}

/** A definition that has gone live also has the state of its dry runs, and one that is gone still has its own. */
export function readRunStates(states: readonly RunState[], definitions: readonly Definition[]): void {
  goodRunAges.reset();
  for (const { definition, dryRun, goodAt } of states) {
    const isCurrent = definitions.some((one) => one.name === definition && isLive(one) !== dryRun);
    if (isCurrent && goodAt !== undefined)
      goodRunAges.set({ definition }, Math.max(0, Date.now() - goodAt) / 1000);
  }
}
