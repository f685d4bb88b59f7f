import type { Config } from '../app/config/load.js';
import type { Acl, Operation } from '../clients/kafka/acl.js';
import type { TopicSpec } from '../clients/kafka/admin.js';
import { distinct } from '../model/collections.js';
import { allHops } from './progress.js';
import { ownTopics, sourceTopics } from './topics.js';

/** All that a deployment needs of a cluster, for its administrator to approve. */
export interface Access {
  topics: TopicSpec[];
  /** Those of producers, whose partitions and settings are their own affair. */
  sourceTopics: string[];
  /** Those that OpenLineage destinations write to, if there are any. */
  destinationTopics?: string[];
  groups: string[];
  acls: Acl[];
}

export function accessOf(config: Config): Access {
  const own = ownTopics(config);
  const sources = sourceTopics(config).map(({ name }) => name);
  const written = destinationTopics(config);
  const groups = [...new Set(allHops(config.kafka.prefix, config.definitions).map(({ group }) => group))];
  const onOwn: Operation[] = ['Read', 'Write', 'Describe', 'DescribeConfigs'];
  if (config.kafka.createTopics) onOwn.push('Create');
  return {
    topics: Object.values(own),
    sourceTopics: sources,
    destinationTopics: written.length > 0 ? written : undefined,
    groups,
    acls: [
      ...Object.values(own).map(({ name }): Acl => ({ resource: 'topic', name, operations: onOwn })),
      // A replay asks whether a source is compacted.
      ...sources.map((name): Acl => ({
        resource: 'topic',
        name,
        operations: ['Read', 'Describe', 'DescribeConfigs'],
      })),
      ...written.map((name): Acl => ({
        resource: 'topic',
        name,
        operations: onOwn.filter((one) => one !== 'Read'),
      })),
      ...groups.map((name): Acl => ({ resource: 'group', name, operations: ['Read', 'Describe'] })),
    ],
  };
}

function destinationTopics({ destinations }: Config): string[] {
  return distinct(destinations.flatMap((one) => (one.type === 'OPENLINEAGE' && one.topic) || []));
}
