/** One deployment in the simulated world. Its instances are the real `serve`, with every role that has work. */
import { writeFileSync } from 'node:fs';
import { serve } from '../../src/app/cli/commands/serve.js';
import { loadConfig } from '../../src/app/config/load.js';
import { Pipeline } from '../../src/engine/pipeline.js';
import { ROLES } from '../../src/engine/plugin.js';
import { allInputs } from '../../src/engine/progress.js';
import { RunReducer } from '../../src/engine/runs/state.js';
import { ownTopics, sourceTopics } from '../../src/engine/topics.js';
import { positionOf, toRecord } from '../../src/clients/kafka/record.js';
import { messageOf } from '../../src/runtime/errors.js';
import { retry } from '../../src/runtime/waiting.js';
import { SESSION_TIMEOUT_MS } from './world/broker.js';
import { now, outsideTime, wait } from './world/clock.js';
import { Host } from './world/host.js';
import { World } from './world/world.js';

const SERVED = ROLES.filter((role) => !['receive', 'crawl', 'export', 'console'].includes(role));
const CONFIG_FILE = `${process.argv[1]}.${process.pid}.json`;
const LOOK_EVERY_MS = 250;
const PATIENCE_MS = 300_000;

export class Site {
  readonly world;
  /** Those that have been started, and neither killed nor told to stop. */
  instances = [];
  /** What an instance has logged as an error, or has ended with. */
  readonly errors = [];
  /** The pipeline of a command, which suffers no fault of its own. */
  operator;
  /** The ids of the runs that have been closed. */
  readonly closedRuns = [];
  private readonly hosts = [];
  private readonly runStates = new RunReducer();
  private readonly foldedRuns = [];

  private constructor(
    private readonly setup,
    pace,
  ) {
    this.world = new World(pace);
  }

  /** `setup` has the `jobs` of the configuration file, the number of `partitions`, and the `maxRecordBytes` of a topic. */
  static async open(setup, pace) {
    const site = new Site(setup, pace);
    const config = await site.configOf(new Host('operator', site.world, true));
    for (const { name, partitions, settings } of [
      ...Object.values(ownTopics(config)),
      ...sourceTopics(config),
    ])
      site.world.broker.create(name, partitions, { 'max.message.bytes': setup.maxRecordBytes, ...settings });
    site.operator = await Pipeline.open(config, site.logOf('operator'));
    return site;
  }

  start() {
    const host = new Host(`i${this.hosts.length + 1}`, this.world);
    const stopping = new AbortController();
    const task = { signal: stopping.signal, log: this.logOf(host.name, host) };
    const run = async () => {
      const config = await this.configOf(host);
      const pipeline = await retry(() => Pipeline.open(config, task.log), task);
      await serve(pipeline, { roles: SERVED, drain: false, monitor: { serving() {} } }, task);
    };
    const ended = run().catch((error) => {
      if (!stopping.signal.aborted) this.errors.push(`${host.name} ended with: ${messageOf(error)}`);
    });
    const stop = () => {
      this.instances = this.instances.filter((one) => one.host !== host);
      stopping.abort();
      return ended;
    };
    this.hosts.push(host);
    this.instances.push({ host, stop });
    this.world.trace(host.name, 'starts');
  }

  /** Ends every instance, so that none holds on to what the modules of this process share. */
  async close() {
    for (const host of this.hosts) {
      host.kill();
      host.resume();
    }
    await Promise.race([Promise.all(this.instances.map(({ stop }) => stop())), wait(PATIENCE_MS)]);
  }

  /** Plays a producer. */
  send({ topic, partition, key, value, headers, label }) {
    const offset = this.world.broker.append(topic, partition, [{ key, value, headers }]);
    this.world.trace('producer', `write ${topic} [${partition}]@${offset} ${label}`, [{ value }]);
  }

  recordsOf(topic) {
    return this.world.broker
      .partitionsOf(topic)
      .flatMap(({ partition, messages }) => messages.map((message) => toRecord(topic, partition, message)));
  }

  /** Waits until nothing is left to do. It never looks at the result, so it cannot wait for a right one. */
  async settle() {
    const deadline = now() + PATIENCE_MS;
    const { broker } = this.world;
    for (let changes; ; await wait(LOOK_EVERY_MS)) {
      const busy =
        changes === broker.changes ? await this.unfinishedWork() : 'records are still being written';
      if (!busy && changes === broker.changes) return;
      if (now() > deadline) throw new Error(`The site does not come to rest: ${busy}`);
      changes = broker.changes;
    }
  }

  private async unfinishedWork() {
    const { broker } = this.world;
    for (const { group: id, topic } of allInputs(this.operator.config)) {
      const group = broker.group(id);
      if (group.generation > 0 && (group.isRebalancing || group.members.size !== this.instances.length))
        return `${id} is not stable`;
      if (broker.partitionsOf(topic).some((log) => (group.commits.get(log)?.offset ?? 0) < log.end))
        return `${id} lags`;
    }
    if (this.hosts.some((host) => host.writesUnderWay > 0)) return 'a write is under way';
    await this.foldRuns();
    const { definitions } = this.operator.config;
    for (const { name } of definitions) {
      const { runs, drops, reconciled } = this.runStates.stateOf({ definition: name, dryRun: false });
      if (!reconciled) return `${name} has no coordinator yet`;
      if (runs.length > 0) return `the ${runs[0].kind} ${runs[0].id} of ${name} is open`;
      if (drops.some((drop) => !drop.isUnproven)) return `${name} has a sweep due`;
    }
    return undefined;
  }

  private async foldRuns() {
    const { runs } = this.operator.topics;
    for (const { partition, end } of this.world.broker.partitionsOf(runs.topic.name)) {
      for await (const { record, value } of runs.read(partition, this.foldedRuns[partition] ?? 0, end)) {
        const report = this.runStates.apply(value, positionOf(record));
        if (report) this.closedRuns.push(report.id);
      }
      this.foldedRuns[partition] = end;
    }
  }

  /** Each process loads its own, because the plugins in it keep state. */
  private configOf({ name }) {
    const { jobs, partitions } = this.setup;
    const tenant = '00000000-0000-4000-8000-000000000000';
    const settings = {
      kafka: {
        brokers: 'kafka.invalid:9092',
        prefix: 't',
        clientId: name,
        partitions,
        sessionTimeoutSeconds: SESSION_TIMEOUT_MS / 1000,
      },
      redis: { url: 'redis://redis.invalid', username: name },
      connections: [{ name: 'tenant', url: 'https://blindata.invalid', tenant, user: name, apiKey: 'key' }],
      jobs,
    };
    return outsideTime(() => {
      writeFileSync(CONFIG_FILE, JSON.stringify(settings));
      return loadConfig(CONFIG_FILE, {}, this.logOf(name));
    });
  }

  logOf(name, host?, bindings = {}) {
    const write = (level) => (fields, message) => {
      if (host?.isDead) return;
      const { error, stack } = fields;
      const text = [bindings.group ?? bindings.definition, message ?? fields, error]
        .filter(Boolean)
        .join(': ');
      this.world.trace(name, `logs ${text}`);
      if (level === 'error') this.errors.push(`${name} logged ${text}${stack ?? ''}`);
    };
    return {
      debug() {},
      info: write('info'),
      warn: write('warn'),
      error: write('error'),
      bindings: () => bindings,
      child: (more) => this.logOf(name, host, { ...bindings, ...more }),
    };
  }
}
