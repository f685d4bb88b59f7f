import type { Acl, Operation } from '../clients/kafka/acl.js';
import type { TopicSpec } from '../clients/kafka/admin.js';
import { distinct } from '../model/collections.js';
import type { PipelineConfig } from './pipeline.js';
import { allInputs } from './progress.js';
import { ownTopics, sourceTopics } from './topics.js';

/** All that a deployment needs of a cluster, for its administrator to approve. */
export interface Access {
  topics: TopicSpec[];
  /** The producers' topics, whose partitions and settings are not Tributary's concern. */
  sourceTopics: string[];
  /** The topics that sinks write to, if there are any. */
  destinationTopics?: string[];
  groups: string[];
  acls: Acl[];
}

export function accessOf(config: PipelineConfig): Access {
  const needs = [...config.sources, ...config.sinks].map((component) => component.needs);
  const own = ownTopics(config);
  const sources = sourceTopics(config).map(({ name }) => name);
  const written = distinct(needs.flatMap(({ writes = [] }) => writes));
  const groups = [...new Set(allInputs(config).map(({ group }) => group))];
  const formerGroups = distinct(needs.flatMap((one) => one.formerGroups ?? []));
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
      ...formerGroups.map((name): Acl => ({ resource: 'group', name, operations: ['Describe'] })),
    ],
  };
}
