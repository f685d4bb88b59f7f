import type { Config } from '../config/load.js';
import type { Acl, Operation } from '../kafka/acl.js';
import type { TopicSpec } from '../kafka/admin.js';
import { allHops } from './progress.js';
import { ownTopics, sourceTopics, WRITE_ONLY } from './topics.js';

/** All that a deployment needs of a cluster, for its administrator to approve. */
export interface Access {
  topics: TopicSpec[];
  /** Those of producers, whose partitions and settings are their own affair. */
  sourceTopics: string[];
  groups: string[];
  acls: Acl[];
}

export function accessOf(config: Config): Access {
  const own = ownTopics(config);
  const sources = sourceTopics(config).map(({ name }) => name);
  const groups = [...new Set(allHops(config.kafka.prefix, config.definitions).map(({ group }) => group))];
  const onOwn: Operation[] = ['Write', 'Describe', 'DescribeConfigs'];
  if (config.kafka.createTopics) onOwn.push('Create');
  return {
    topics: Object.values(own),
    sourceTopics: sources,
    groups,
    acls: [
      ...Object.entries(own).map(([shortName, { name }]): Acl => ({
        resource: 'topic',
        name,
        operations: WRITE_ONLY.includes(shortName) ? onOwn : ['Read', ...onOwn],
      })),
      ...sources.map((name): Acl => ({ resource: 'topic', name, operations: ['Read', 'Describe'] })),
      ...groups.map((name): Acl => ({ resource: 'group', name, operations: ['Read', 'Describe'] })),
    ],
  };
}
