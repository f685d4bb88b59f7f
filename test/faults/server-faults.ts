import { kafkajs } from '../../src/clients/kafka/kafkajs.js';
import { ownTopics } from '../../src/engine/topics.js';
import { sleep } from '../../src/runtime/waiting.js';
import { beginMove } from '../support/redis-cluster.js';
import { replaceOne } from './instance-faults.js';
import { cachedPartitions, withClients } from './redis.js';
import { BROKER_IDS, CONTROLLER_ID } from './servers.js';
import { duringWrite, inMidBatch, inMidBatchOrRemoval, watchLogs } from './strike.js';
import { insist, waitFor } from './waiting.js';

const REFILLED = 'Refilling the cache from the catalog topic';
const COMPACTED_TOPICS = ['catalog', 'results', 'checkpoints', 'crawl-marks'];
const AT_ONCE = {
  'segment.ms': '300',
  'min.compaction.lag.ms': '0',
  'min.cleanable.dirty.ratio': '0',
  'delete.retention.ms': '0',
};

/** In a cluster, only one node is emptied. */
function emptyInMidBatch(scene) {
  const { site, servers, random } = scene;
  return withClients(servers.redisNodes, async (nodes) => {
    const node = nodes.length > 1 ? random.pick(await cachedPartitions(nodes, site.prefix)).node : nodes[0];
    const logged = watchLogs(site);
    const evidence = await inMidBatch(scene, () => node.client.flushall());
    await logged(REFILLED);
    return evidence;
  });
}

export async function redisEmptied(scene) {
  return `${await emptyInMidBatch(scene)}, and then ${await emptyInMidBatch(scene)}`;
}

export async function redisDown(scene) {
  const { site, servers, random } = scene;
  const logged = watchLogs(site);
  const node = servers.redisNodes[scene.seed % servers.redisNodes.length];
  const evidence = await inMidBatchOrRemoval(scene, () => node.end('SIGKILL'));
  await logged('Redis cannot be used');
  await sleep(random.between(0, 1000));
  await node.ensureRunning();
  return evidence;
}

/** Moves the slot of a partition's cache and the shared slot to other nodes, and leaves both moves open for a while. */
export function redisResharded(scene) {
  const { site, servers, random } = scene;
  return withClients(servers.redisNodes, async (nodes) => {
    const { key } = random.pick(await cachedPartitions(nodes, site.prefix));
    const moves = [];
    const evidence = await inMidBatch(scene, async () => {
      for (const moved of [key, `{${site.prefix}:}`]) moves.push(await beginMove(moved, nodes));
    });
    await sleep(random.between(1000, 3000));
    for (const finish of moves) await finish();
    return evidence;
  });
}

/** The site's partitions, and those in which the groups keep their offsets. */
async function partitionsOf({ admin, ownTopics }) {
  const { topics } = await admin.fetchTopicMetadata({
    topics: [...(await ownTopics()), '__consumer_offsets'],
  });
  return topics
    .flatMap(({ name, partitions }) => partitions.map((partition) => ({ topic: name, ...partition })))
    .sort((a, b) => a.topic.localeCompare(b.topic) || a.partitionId - b.partitionId);
}

const inSync = (site) =>
  waitFor(
    'every replica to be in sync',
    async () => {
      const partitions = await partitionsOf(site);
      return (
        partitions.every(({ leader, isr, replicas }) => leader > 0 && isr.length === replicas.length) &&
        partitions
      );
    },
    250,
  );

export async function brokerRestart(scene) {
  const { site, servers, random } = scene;
  const partitions = await inSync(site);
  const ledBy = (id) => partitions.filter(({ leader }) => leader === id).length;
  // The one controller stays up, or no leader could be elected.
  const id = random.pick(BROKER_IDS.filter((one) => one !== CONTROLLER_ID && ledBy(one) > 0));
  const signal = random.pick(['SIGKILL', 'SIGTERM']);
  let ended;
  const evidence = await inMidBatch(scene, async () => void (ended = servers.broker(id).end(signal)));
  await ended;
  await servers.broker(id).ensureRunning();
  await inSync(site);
  return `${signal} for broker ${id}, the leader of ${ledBy(id)} partitions, while ${evidence}`;
}

/** Takes half of the partitions off their leader. The suite's own producer goes on meanwhile. */
export async function leaderMove(scene) {
  const { site, random } = scene;
  const before = await inSync(site);
  const moves = random
    .shuffle(before)
    .slice(before.length / 2)
    .map(({ topic, partitionId: partition, leader, replicas }) => {
      const others = random.shuffle(BROKER_IDS.filter((id) => id !== leader));
      return { topic, partition, leader, replicas: others.slice(0, replicas.length) };
    });
  const topics = Array.from(new Set(moves.map(({ topic }) => topic)), (topic) => ({
    topic,
    partitionAssignment: moves
      .filter((move) => move.topic === topic)
      .map(({ partition, replicas }) => ({ partition, replicas })),
  }));
  const hasMoved = (now, { topic, partition, leader }) =>
    now.some((one) => one.topic === topic && one.partitionId === partition && !one.replicas.includes(leader));
  const evidence = await duringWrite(scene, async () => {
    await insist('the reassignment', () => site.admin.alterPartitionReassignments({ topics }));
    await waitFor('the leaders to move', async () => {
      const now = await inSync(site);
      return moves.every((move) => hasMoved(now, move));
    });
  });
  return `${moves.length} leaders moved while ${evidence}`;
}

/** Then Redis is emptied and the groups rebalance, so that all state comes from what compaction has left. */
export async function compaction(scene) {
  const { site } = scene;
  const { kafka, config } = site.pipeline;
  const specs = COMPACTED_TOPICS.map((name) => ownTopics(config)[name]);
  const configure = (changes) =>
    insist('new topic settings', () =>
      site.admin.alterConfigs({
        resources: specs.map(({ name, settings }) => ({
          type: kafkajs.ConfigResourceTypes.TOPIC,
          name,
          configEntries: Object.entries({ ...settings, ...changes }).map(([name, value]) => ({
            name,
            value,
          })),
        })),
      }),
    );
  // No transaction writes to these topics, so only compaction leaves an offset without a record.
  const goneFrom = async (topic) => {
    let gone = 0;
    for (const { partition, end } of await kafka.admin.extents(topic)) {
      gone += end;
      for await (const records of kafka.reader.read(topic, partition, 0, end)) gone -= records.length;
    }
    return gone;
  };

  await configure(AT_ONCE);
  const gone = [];
  for (const name of ['catalog', 'checkpoints'])
    gone.push(
      `${await waitFor(`compaction of ${name}`, () => goneFrom(`${site.prefix}.${name}`), 500)} of ${name}`,
    );
  const evidence = await emptyInMidBatch(scene);
  await replaceOne(scene);
  await configure({});
  return `it removed ${gone.join(' and ')}; Redis was emptied while ${evidence}`;
}
