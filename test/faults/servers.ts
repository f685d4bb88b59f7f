/** The servers that suffer faults. The suite starts them itself, on loopback, and nothing else uses them. */
import { freePort, LOOPBACK } from '../../scripts/services/addresses.mjs';
import { kafka, newClusterId, prepareBroker } from '../../scripts/services/catalog/kafka.mjs';
import { redis } from '../../scripts/services/catalog/redis.mjs';
import { launch, untilAnswering } from '../../scripts/services/launch.mjs';
import { sendSignal } from '../../scripts/services/processes.mjs';
import { localRunner } from '../../scripts/services/runners/local.mjs';
import { stopInstance } from '../../scripts/services/stop.mjs';
import { clusterSettings, formCluster } from '../support/redis-cluster.js';
import { withClients } from './redis.js';
import { waitFor } from './waiting.js';

export const BROKER_IDS = [1, 2, 3];
export const CONTROLLER_ID = 1;

/** Below the ports that outgoing connections get, one of which could take a server's while it is down. */
const PORTS = { redis: 16380, redisBus: 16390, controller: 19100 };

const BROKER_SETTINGS = [
  // Each broker coordinates some of the groups.
  'offsets.topic.num.partitions=3',
  'broker.heartbeat.interval.ms=500',
  'broker.session.timeout.ms=5000',
  'replica.fetch.backoff.ms=200',
  // Leaders move only when a fault moves them.
  'auto.leader.rebalance.enable=false',
  'num.network.threads=1',
  'num.io.threads=2',
  'log.index.size.max.bytes=65536',
  'log.segment.delete.delay.ms=1000',
  'log.initial.task.delay.ms=1000',
];

/** A server that can be ended, and started again on the same port and data. */
async function startServer(service) {
  const log = () => {};
  let command;
  const prepareLocal = async (instance) => (command = await service.prepareLocal(instance, log));
  const instance = await launch({ ...service, prepareLocal }, { runner: localRunner, log });
  return {
    address: service.addressAt(instance.port),
    port: instance.port,
    async end(signal) {
      sendSignal(instance.pid, signal);
      await waitFor(`${service.name} to end`, async () => !(await localRunner.isRunning(instance)));
    },
    async ensureRunning() {
      if (await localRunner.isRunning(instance)) return;
      await localRunner.start({ ...service, prepareLocal: () => command }, instance, log);
      await untilAnswering(service, instance);
    },
    async discard() {
      // An orderly stop would wait for the controller, which is going too.
      if (await localRunner.isRunning(instance)) await this.end('SIGKILL');
      await stopInstance(instance);
    },
  };
}

function brokerService(id, { clusterId, controller }) {
  const roleSettings = (port) =>
    id === CONTROLLER_ID
      ? [`listeners=PLAINTEXT://${LOOPBACK}:${port},CONTROLLER://${controller}`]
      : [`listeners=PLAINTEXT://${LOOPBACK}:${port}`, 'process.roles=broker'];
  return {
    ...kafka,
    name: `faults-kafka-${id}`,
    preferredPort: PORTS.controller + id,
    prepareLocal: (instance, log) =>
      prepareBroker(instance, log, {
        clusterId,
        heap: '256m',
        settings: [
          `node.id=${id}`,
          `controller.quorum.voters=${CONTROLLER_ID}@${controller}`,
          ...roleSettings(instance.port),
          ...BROKER_SETTINGS,
        ],
      }),
  };
}

async function startRedisNode(index) {
  const busPort = await freePort(PORTS.redisBus + index);
  const settings = clusterSettings(busPort, 'nodes.conf').flatMap((line) => `--${line}`.split(' '));
  const server = await startServer({
    ...redis,
    name: `faults-redis-${index}`,
    preferredPort: PORTS.redis + index,
    async prepareLocal(instance, log) {
      const command = await redis.prepareLocal(instance, log);
      return { ...command, args: [...command.args, ...settings] };
    },
  });
  return { ...server, busPort };
}

/** Redis or a Redis Cluster of three, and a Kafka cluster of three. A failure leaves none running. */
export async function startServers({ redisCluster = false } = {}) {
  const cluster = {
    clusterId: newClusterId(),
    controller: kafka.addressAt(await freePort(PORTS.controller)),
  };
  const outcomes = await Promise.allSettled([
    ...BROKER_IDS.map((id) => startServer(brokerService(id, cluster))),
    ...(redisCluster
      ? [1, 2, 3].map(startRedisNode)
      : [startServer({ ...redis, name: 'faults-redis', preferredPort: PORTS.redis })]),
  ]);
  const all = outcomes.flatMap(({ value }) => value ?? []);
  const discard = () => Promise.all(all.map((server) => server.discard()));
  const failure = outcomes.find(({ status }) => status === 'rejected');
  if (failure) await discard().then(() => Promise.reject(failure.reason));

  const brokers = all.slice(0, BROKER_IDS.length);
  const redisNodes = all.slice(BROKER_IDS.length);
  if (redisCluster)
    await withClients(redisNodes, formCluster).catch((error) => discard().then(() => Promise.reject(error)));
  return {
    redisNodes,
    broker: (id) => brokers[BROKER_IDS.indexOf(id)],
    bootstrap: brokers.map(({ address }) => address),
    ensureRunning: () => Promise.all(all.map((server) => server.ensureRunning())),
    discard,
  };
}
