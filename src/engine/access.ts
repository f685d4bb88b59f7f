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

function acl(resource: Acl['resource'], name: string, operations: Operation[]): Acl {
  return { resource, name, operations };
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
  const onWritten = onOwn.filter((one) => one !== 'Read');
  return {
    topics: Object.values(own),
    sourceTopics: sources,
    destinationTopics: written.length > 0 ? written : undefined,
    groups,
    acls: [
      ...Object.values(own).map(({ name }) => acl('topic', name, onOwn)),
      // A replay asks whether a source is compacted.
      ...sources.map((name) => acl('topic', name, ['Read', 'Describe', 'DescribeConfigs'])),
      ...written.map((name) => acl('topic', name, onWritten)),
      ...groups.map((name) => acl('group', name, ['Read', 'Describe'])),
      ...formerGroups.map((name) => acl('group', name, ['Describe'])),
    ],
  };
}
