import { accessOf } from '../../../engine/access.js';
import { PAIRED } from '../../../engine/topics.js';
import { loadConfig } from '../../config/load.js';
import type { ConnectedOptions } from '../connect.js';
import { logOf, print, table } from '../output.js';
import { paragraphs } from '../report-text.js';

const WHERE_RESTRICTED = [
  'If the cluster restricts settings:',
  '- Keep cleanup.policy. Only in place of retention.ms=-1 may a topic have cleanup.policy=compact.',
  '- Any other retention.ms may be as short as 7 days.',
  '- max.message.bytes, segment.ms and min.compaction.lag.ms may be left out.',
];

export async function topics(options: ConnectedOptions): Promise<void> {
  const config = await loadConfig(options.config, process.env, logOf(options));
  const access = accessOf(config);
  const foreignRows = (why: string, names: string[] = []): string[][] =>
    names.map((name) => [name, 'any', 'any', `any: ${why}`]);
  print(options, access, () =>
    paragraphs([
      table([
        ['Topic', 'Partitions', 'Replicas', 'Settings'],
        ...access.topics.map(({ name, partitions, replicationFactor = 'default', settings }) => [
          name,
          partitions,
          replicationFactor,
          Object.entries(settings)
            .map((setting) => setting.join('='))
            .join(' '),
        ]),
        ...foreignRows('producers write to it', access.sourceTopics),
        ...foreignRows('a destination writes to it', access.destinationTopics),
      ]),
      PAIRED.map(
        (pair) =>
          `${pair.map((name) => `${config.kafka.prefix}.${name}`).join(' and ')} need the same number of partitions.`,
      ),
      WHERE_RESTRICTED,
      ['Consumer group', ...access.groups],
      table([
        ['ACL on', 'Name', 'Allow'],
        ...access.acls.map(({ resource, name, operations }) => [resource, name, operations.join(', ')]),
      ]),
    ]),
  );
}
