import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { loadConfig } from '../../dist/app/config/load.js';
import { kafkajs } from '../../dist/clients/kafka/kafkajs.js';
import { createLog } from '../../dist/runtime/log.js';
import { until } from '../../dist/runtime/waiting.js';
import { Pipeline } from '../../dist/engine/pipeline.js';
import { allInputs } from '../../dist/engine/progress.js';
import { CLI } from '../../scripts/project.mjs';
import { JOB_NAMESPACE } from './estate.mjs';
import { Child } from './processes.mjs';
import { Sandbox } from './sandbox.mjs';

/** Below the broker's limit, should all go to one partition. */
const BYTES_PER_SEND = 900_000;
const LONGEST_TRANSACTION_MS = 900_000;
const beside = (file) => new URL(file, import.meta.url);

/** Real `tributary serve` processes with the shipped defaults, under a prefix of their own, and a sandbox. */
export class Deployment {
  prefix = `bench-${randomBytes(4).toString('hex')}`;
  topic = `${this.prefix}-events`;
  instances = [];
  #children = [];
  #cleanUps = [];
  #closing;
  #stop = new AbortController();
  #task = { signal: this.#stop.signal, log: createLog('error') };

  /** Runs the work, and then removes the processes, topics and keys, also after an interrupt. */
  static async use(context, work) {
    const deployment = new Deployment(context);
    context.onExit(() => deployment.#close());
    try {
      await deployment.#open();
      return await work(deployment);
    } finally {
      await deployment.#close();
    }
  }

  /** `program` is the one that serves. By default it is this checkout's. */
  constructor({ env, profile, concurrency, program = CLI }) {
    Object.assign(this, { env, profile, concurrency, program, brokers: env.TRIBUTARY_KAFKA_BROKERS });
    this.kafka = new kafkajs.Kafka({ brokers: this.brokers.split(','), logLevel: kafkajs.logLevel.NOTHING });
  }

  start(command, args, options) {
    const child = new Child(command, args, { env: this.env, cwd: this.folder, ...options });
    this.#children.push(child);
    return child;
  }

  /** Resolves once every consumer group has all the instances as members. */
  async serve(count = 1) {
    const args = ['--import', beside('probe.mjs').href, this.program, 'serve'];
    const stdio = ['ignore', 'ignore', 'pipe', 'ipc'];
    this.instances = Array.from({ length: count }, () => this.start(process.execPath, args, { stdio }));
    const groups = [...new Set(allInputs(this.config).map(({ group }) => group))];
    const isSettled = ({ state, members }) => state === 'Stable' && members.length === count;
    await this.#unlessFailed(
      until(async () => (await this.admin.describeGroups(groups)).groups.every(isSettled), this.#stop.signal),
    );
  }

  /**
   * Times the events from the topic to the sink's commit. They are written in one transaction, so that a
   * warm process finds them all at once, and does not share the processors with their generator.
   */
  async time(name, events) {
    const heldBefore = await this.#heldInTopic();
    const transaction = await this.transactional.transaction();
    const messages = [];
    let [count, bytes, sentBytes] = [0, 0, 0];
    const flush = () => {
      sentBytes = bytes;
      return transaction.send({ topic: this.topic, messages: messages.splice(0) });
    };
    for (const { key, value } of events) {
      [count, bytes] = [count + 1, bytes + value.length];
      messages.push({ key, value });
      if (bytes - sentBytes > BYTES_PER_SEND) await flush();
    }
    if (messages.length > 0) await flush();

    const figures = await this.measure(name, async () => {
      await transaction.commit();
      // The broker confirms a commit before its partitions show the records.
      await until(async () => (await this.#heldInTopic()) >= heldBefore + count, this.#stop.signal);
      await this.allWritten();
    });
    return {
      ...figures,
      events: count,
      bytesPerEvent: bytes / count,
      eventsPerSecond: count / figures.seconds,
      cpuMicrosecondsPerEvent: (figures.cpuSeconds / count) * 1e6,
    };
  }

  /** Gives what the instances use while the work lasts, beside any figures that the work gives itself. */
  async measure(name, work) {
    await this.sandbox.resetCalls();
    if (this.profile) await this.instances[0].ask('startProfile');
    const before = await this.#usage();
    const startedAt = performance.now();
    const ofWork = await this.#unlessFailed(work());
    const seconds = (performance.now() - startedAt) / 1000;
    const { cpuSeconds, peakMegabytes } = await this.#usage();
    if (this.profile) await this.instances[0].ask('saveProfile', join(this.profile, `${name}.cpuprofile`));
    const calls = await this.sandbox.calls();
    return { ...ofWork, seconds, cpuSeconds: cpuSeconds - before.cpuSeconds, peakMegabytes, calls };
  }

  async allWritten() {
    const { progress } = this.pipeline;
    await this.#unlessFailed(progress.passed(progress.sourceInputs(this.definition), this.#task));
    await this.#unlessFailed(this.pipeline.targetOf(this.definition, this.#task).flushed());
  }

  /** The floor's figures on the same topic, once it has read the first `warmUp` events. */
  floor(warmUp, measured) {
    const args = [fileURLToPath(beside('floor.mjs')), this.brokers, this.topic, warmUp, measured];
    return this.start(process.execPath, args.map(String)).printed();
  }

  async producer(options) {
    const producer = this.kafka.producer({
      createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
      ...options,
    });
    this.#cleanUps.push(() => producer.disconnect());
    await producer.connect();
    return producer;
  }

  async #heldInTopic() {
    const extents = await this.pipeline.kafka.admin.extents(this.topic);
    return extents.reduce((sum, { end }) => sum + end, 0);
  }

  async #usage() {
    const all = await Promise.all(this.instances.map((instance) => instance.ask('usage')));
    return {
      cpuSeconds: all.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0),
      peakMegabytes: Math.max(...all.map(({ peakMegabytes }) => peakMegabytes)),
    };
  }

  #unlessFailed(work) {
    return Promise.race([work, ...[this.sandbox.child, ...this.instances].map(({ failed }) => failed)]);
  }

  async #open() {
    this.folder = mkdtempSync(join(tmpdir(), 'tributary-bench-'));
    this.#cleanUps.push(() => rmSync(this.folder, { recursive: true, force: true }));
    // The sandbox holds the whole catalog in memory.
    const args = ['--max-old-space-size=8192', CLI, 'sandbox', '--port', '0', '--json'];
    this.sandbox = await Sandbox.of(this.start(process.execPath, args));

    const outputOptions = { dryRun: false, targetConnectionName: 'sandbox' };
    const configuration = {
      allowedJobNamespaces: [JOB_NAMESPACE],
      quality: { enabled: true },
      outputOptions,
    };
    const settings = {
      kafka: { brokers: this.brokers, prefix: this.prefix },
      redis: { url: this.env.TRIBUTARY_REDIS_URL },
      connections: [{ name: 'sandbox', ...this.sandbox.connection, concurrency: this.concurrency }],
      jobs: [{ name: 'bench', type: 'OPENLINEAGE', topics: [this.topic], configuration }],
    };
    const file = join(this.folder, 'tributary.yaml');
    writeFileSync(file, JSON.stringify(settings));
    this.config = await loadConfig(file, {}, this.#task.log);
    [this.definition] = this.config.definitions;

    this.admin = this.kafka.admin();
    await this.admin.connect();
    this.#cleanUps.push(() => this.#removeData().finally(() => this.admin.disconnect()));
    this.pipeline = await Pipeline.open(this.config, this.#task.log);
    this.#cleanUps.push(() => this.pipeline.close());
    this.transactional = await this.producer({
      transactionalId: this.prefix,
      transactionTimeout: LONGEST_TRANSACTION_MS,
      idempotent: true,
      retry: { retries: 10 },
    });
  }

  #close() {
    return (this.#closing ??= (async () => {
      this.#stop.abort();
      for (const child of this.#children.toReversed()) await child.stop();
      for (const cleanUp of this.#cleanUps.toReversed()) await cleanUp();
    })());
  }

  async #removeData() {
    const topics = (await this.admin.listTopics()).filter((name) => name.startsWith(this.prefix));
    await this.admin.deleteTopics({ topics, timeout: 30_000 });
    const redis = new Redis(this.env.TRIBUTARY_REDIS_URL);
    for await (const keys of redis.scanStream({ match: `${this.prefix}:*`, count: 5000 }))
      if (keys.length > 0) await redis.unlink(keys);
    redis.disconnect();
  }
}
