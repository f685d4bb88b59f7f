/** Data.Rentgen's consumer on the benchmark's topic, with its default settings. The user provides it and its database. */
import { sleep } from '../../dist/runtime/waiting.js';

const TIMED_MS = 60_000;
const POLL_MS = 200;

/** Lets it store the first `warmUp` events, and then times it from one commit to another a minute later. */
export async function rentgenRate(deployment, { env, say }, warmUp) {
  const { topic, brokers, pipeline } = deployment;
  const group = `${topic}.rentgen`;
  const settings = {
    DATA_RENTGEN__DATABASE__URL: env.RENTGEN_DATABASE_URL,
    DATA_RENTGEN__KAFKA__BOOTSTRAP_SERVERS: JSON.stringify(brokers.split(',')),
    DATA_RENTGEN__CONSUMER__TOPICS_LIST: JSON.stringify([topic]),
    DATA_RENTGEN__CONSUMER__GROUP_ID: group,
    DATA_RENTGEN__CONSUMER__AUTO_OFFSET_RESET: 'earliest',
  };
  const python = (module, ...args) =>
    deployment.start(env.RENTGEN_PYTHON, ['-m', `data_rentgen.${module}`, ...args], {
      env: { ...env, ...settings },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
  const monthAgo = new Date(Date.now() - 31 * 86_400_000).toISOString().slice(0, 7);
  await python('db.migrations', 'upgrade', 'head').succeeded();
  await python('db.scripts.create_partitions', '--start', `${monthAgo}-01T00:00:00Z`).succeeded();

  const consumer = python('consumer', '--host', '127.0.0.1', '--port', '0');
  const extents = await pipeline.kafka.admin.extents(topic);
  const total = extents.reduce((sum, { end }) => sum + end, 0);
  const nextCommit = async (after) => {
    for (;;) {
      const events = total - (await pipeline.kafka.admin.lag(group, topic, extents));
      if (events > after) return { events, at: performance.now() };
      await Promise.race([sleep(POLL_MS), consumer.failed]);
    }
  };
  const first = await nextCommit(warmUp);
  let last = first;
  // The transactions' markers are offsets that it never commits.
  while (last.at < first.at + TIMED_MS && last.events < total * 0.9) last = await nextCommit(last.events);
  await consumer.stop();
  if (last === first) throw new Error('There are too few events to time Data.Rentgen on: raise --events');

  const [events, seconds] = [last.events - first.events, (last.at - first.at) / 1000];
  say(`Data.Rentgen: ${events} events in ${seconds.toFixed(1)} s`);
  return { events, seconds, eventsPerSecond: events / seconds };
}
