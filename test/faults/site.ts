import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { kafkajs } from '../../src/clients/kafka/kafkajs.js';
import { positionOf } from '../../src/clients/kafka/record.js';
import { allInputs } from '../../src/engine/progress.js';
import { RunReducer } from '../../src/engine/runs/state.js';
import { JOB, LIVE } from '../support/dataform.js';
import { deploy } from '../support/deployment.js';
import { bytesOf, CLEANING, DB, SNAPSHOTS } from '../support/events.js';
import { forNamespace } from '../support/tenant.js';
import { PARTITIONS } from './traffic.js';
import { insist, waitFor } from './waiting.js';

const DEFINITIONS = {
  jobs: {
    etl: { ...CLEANING, lineageReplacement: 'ON_COMPLETE', quality: { enabled: true } },
    nightly: { ...SNAPSHOTS, openLineageSystem: { name: 'Nightly' } },
  },
  job: (name) => ({ runWindowSeconds: 2, ...(name === 'nightly' && { topics: [] }) }),
  crawls: {
    dataform: {
      // Having a schedule makes the instances crawl. The suite says when, by writing the order itself.
      schedule: '0 0 29 2 *',
      runWindowSeconds: 2,
      configuration: { ...JOB, outputOptions: LIVE, limits: { invocationRequestsPerMinute: 10_000 } },
    },
  },
};

/** Gives a function that reads on in a topic, and gives all that it has read so far. */
export function follow(kafka, topic) {
  const [records, next] = [[], []];
  return () =>
    insist(`the records of ${topic}`, async () => {
      for (const { partition, end } of await kafka.admin.extents(topic)) {
        const more = [];
        for await (const some of kafka.reader.read(topic, partition, next[partition] ?? 0, end))
          more.push(...some);
        records.push(...more);
        next[partition] = Math.max(end, next[partition] ?? 0);
      }
      return records;
    });
}

async function adminOf(brokers) {
  const retry = { retries: 5, initialRetryTime: 100, maxRetryTime: 1000 };
  const logLevel = kafkajs.logLevel.NOTHING;
  const admin = new kafkajs.Kafka({ brokers, logLevel, retry, connectionTimeout: 10_000 }).admin({ retry });
  await admin.connect();
  onTestFinished(() => admin.disconnect());
  return admin;
}

/** A deployment with its instances and its sandbox. `adapt` changes the configuration of one instance. */
export async function openSite({ google, kafka = {}, adapt = async (config) => config }) {
  const deployment = await deploy({ ...DEFINITIONS, google, kafka: { partitions: PARTITIONS, ...kafka } });
  const { pipeline, prefix, topic, folder } = deployment;
  // Two definitions use it. A System bears the stamp of its creator, which would be whichever came first.
  await deployment.blindata.systems.create(forNamespace('Shop', DB));
  const admin = await adminOf(pipeline.config.kafka.brokers);
  const ownTopics = async () => (await admin.listTopics()).filter((name) => name.startsWith(prefix));
  onTestFinished(async () => admin.deleteTopics({ topics: await ownTopics(), timeout: 30_000 }));

  const hops = allInputs(pipeline.config);
  const groups = [...new Set(hops.map(({ group }) => group))];
  const instances = [];
  let died;
  /** Resolves with an error if an instance ends unasked. */
  const death = new Promise((resolve) => (died = resolve));
  const running = () => instances.filter(({ isEnding }) => !isEnding);

  async function start() {
    const name = `instance-${instances.length + 1}`;
    const config = JSON.parse(readFileSync(deployment.configure({}), 'utf8'));
    config.kafka.clientId = name;
    const served = deployment.serve(
      '--log-level',
      'debug',
      '--config',
      folder.save(`${name}.yaml`, await adapt(config, name)),
    );
    const end = (signal) => ((instance.isEnding = true), served.stop(signal));
    const instance = { name, end, child: served.child, log: () => served.output.stderr, isEnding: false };
    instances.push(instance);
    void served.finished.then(
      ({ status }) =>
        instance.isEnding || died(new Error(`${name} ended by itself, with the status ${status}`)),
    );
    return instance;
  }

  /** For each group, the names of its members, or nothing while it rebalances. */
  async function members() {
    const described = await admin.describeGroups(groups);
    return described.groups.map(({ state, members }) =>
      state === 'Stable' ? members.map(({ clientId }) => clientId).sort() : undefined,
    );
  }
  const groupsAre = async (some) => {
    const names = String(some.map(({ name }) => name).sort());
    return (await members()).every((ofGroup) => String(ofGroup) === names);
  };

  const entries = follow(pipeline.kafka, pipeline.topics.runs.topic.name);
  const ledger = new RunReducer();
  const closedRuns = [];
  let folded = 0;
  async function openRuns() {
    for (const records = await entries(); folded < records.length; folded += 1) {
      const report = ledger.apply(pipeline.topics.runs.decode(records[folded]), positionOf(records[folded]));
      if (report) closedRuns.push(report.id);
    }
    return ledger.states.flatMap(({ runs }) => runs);
  }

  /** Throws what is still going on. It never looks at the result, so it cannot wait for a right one. */
  async function isAtRest() {
    const unless = (holds, what) => (holds ? undefined : Promise.reject(new Error(what)));
    const open = await openRuns();
    await unless(open.length === 0, `open runs: ${open.map(({ kind, id }) => `${kind} ${id}`)}`);
    await unless(await groupsAre(running()), 'a group lacks an instance, or has one too many');
    const extents = () => Promise.all(hops.map((hop) => pipeline.kafka.admin.extents(hop.topic)));
    const before = await extents();
    const lags = await Promise.all(
      hops.map((hop, index) => pipeline.kafka.admin.lag(hop.group, hop.topic, before[index])),
    );
    const lagging = hops.filter((_, index) => lags[index] > 0).map(({ stage }) => stage);
    await unless(lagging.length === 0, `lag in ${lagging}`);
    return (await openRuns()).length === 0 && JSON.stringify(await extents()) === JSON.stringify(before);
  }

  return {
    ...deployment,
    admin,
    ownTopics,
    instances,
    death,
    running,
    start,
    groupsAre,
    closedRuns,
    /** The tables that Blindata was made to fail on. */
    poisoned: [],
    settle: () => waitFor('the pipeline to come to rest', isAtRest, 200),
    stream: (records) =>
      insist('the stream to be written', () =>
        pipeline.kafka.producer.send(
          topic,
          records.map(({ event, ...record }) => ({ ...record, value: bytesOf(event) })),
        ),
      ),
    orderCrawl: () =>
      pipeline.topics['crawl-orders'].publish([
        { key: 'dataform', value: { definition: 'dataform', dueAt: Date.now() } },
      ]),
  };
}
