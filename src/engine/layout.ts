import type { Topic } from '../clients/kafka/topic.js';
import { FORMAT_VERSION } from '../model/format.js';
import { UsageError } from '../runtime/errors.js';
import { PAIRED, type Topics } from './topics.js';

const KEY_PREFIX = 'partitions ';

/**
 * A subject's state, and a definition's runs, are in the partition that their key gives. With more
 * partitions they would silently start afresh elsewhere. So the first start notes the counts, in the
 * key of the first record of `checkpoints`, and each later one holds the topics to them.
 */
export async function holdToLayout(topics: Topics): Promise<void> {
  const fixed = PAIRED.map(([name]) => topics[name].topic);
  const noted = await notedCounts(topics.checkpoints.topic);
  if (!noted) {
    const key = KEY_PREFIX + fixed.map(({ partitions }) => partitions).join();
    // Not framed, so that a start needs no registry.
    const value = Buffer.from(JSON.stringify({ version: FORMAT_VERSION, next: 0, books: [] }));
    await topics.checkpoints.topic.write([{ partition: 0, key, value }]);
    return;
  }
  for (const [index, { name, partitions }] of fixed.entries()) {
    if (partitions === noted[index]) continue;
    throw new UsageError(
      `The topic ${name} had ${noted[index]} partitions and now has ${partitions}, so its state would not be found. ` +
        'Start under a new kafka.prefix, which reads the source topics again',
    );
  }
}

/** One for each pair, from `checkpoints`. There are none before the first start. */
export async function notedCounts(topic: Topic): Promise<number[] | undefined> {
  const [{ start = 0, end = 0 } = {}] = await topic.extents();
  for await (const records of topic.read(0, start, end)) {
    const key = records.map(({ key }) => String(key)).find((one) => one.startsWith(KEY_PREFIX));
    if (key) return key.slice(KEY_PREFIX.length).split(',').map(Number);
  }
  return undefined;
}
