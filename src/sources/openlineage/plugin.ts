/** The source of OpenLineage events: from producers' topics, the HTTP endpoint and `tributary send`. */
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { define, type Definition, isLive } from '../../engine/definition.js';
import type { Engine } from '../../engine/engine.js';
import { headerOf } from '../../engine/headers.js';
import type { Service } from '../../engine/plugin.js';
import type { JobSettings } from '../../engine/settings.js';
import type { Judged, Reader, SourcePlugin } from '../../engine/source.js';
import type { Task } from '../../runtime/waiting.js';
import { batchMemberOf, Normalizer, sentEventOf } from './events/normalize.js';
import { Patterns, Repeats } from './events/repeats.js';
import { isOpenLineage, OpenLineageConfiguration, type OpenLineageDefinition } from './events/settings.js';

export const openLineageSource: SourcePlugin<OpenLineageConfiguration, OpenLineageDefinition> = {
  type: 'OPENLINEAGE',
  configuration: OpenLineageConfiguration,
  tellingKeys: ['allowedJobNamespaces'],
  jobKeys: ['topics', 'token'],
  input: 'inbox',
  topics: [],
  stages: [],
  define: defineOpenLineage,
  create: (definitions) => ({
    needs: { topics: [], inputs: [] },
    services: definitions.some(({ token }) => token) ? { receive: endpointServices } : {},
    areas: () => [],
  }),
  reader: eventReader,
  // Jobs also count by themselves: a definition that loses every job has lost its lineage, however many tables stay.
  groupsOf: ({ type }) => [`${type}s`, 'jobs and datasets'],
};

export function defineOpenLineage(
  job: JobSettings,
  configuration: OpenLineageConfiguration,
): OpenLineageDefinition {
  return define(job, openLineageSource, configuration);
}

async function endpointServices(engine: Engine, task: Task): Promise<Service[]> {
  const { receive } = await import('./endpoint/server.js');
  return [{ run: () => receive(engine, task) }];
}

function eventReader(engine: Engine, definition: OpenLineageDefinition): Reader {
  const normalizer = new Normalizer(definition, engine.deployment);
  const patterns = new Patterns();
  const definitions = engine.config.definitions.filter(isOpenLineage);

  /** The definitions that see the event, in the order of the configuration. */
  const readersOf = (record: KafkaRecord): Definition[] => {
    const topic = record.topic === engine.topics.inbox.name ? headerOf(record, 'sourceTopic') : record.topic;
    if (topic !== undefined) return definitions.filter(({ topics }) => topics.includes(topic));
    if (headerOf(record, 'dryRun') && isLive(definition)) return [];
    const addressee = headerOf(record, 'definition');
    return definitions.filter(({ name }) => addressee === undefined || name === addressee);
  };
  const read = (record: KafkaRecord, repeats?: Repeats): Judged => {
    const member = batchMemberOf(record);
    // A batch needs to know its subjects, so its events are read in full.
    const verdict = normalizer.judge(sentEventOf(record), readersOf(record), member ? undefined : repeats);
    return { verdict, member };
  };

  return {
    concurrency: 3,
    fetchBytes: 2 * 1024 * 1024,
    isOwn: (record) => readersOf(record).includes(definition),
    memberOf: batchMemberOf,
    read: (record) => read(record),
    forget: () => normalizer.omissions.forget(),
    shortcut() {
      const repeats = new Repeats(patterns);
      return {
        read: (record) => read(record, repeats),
        publish: () => engine.facts.repeat({ definition: definition.name }, repeats.repetitions()),
        remember: () => repeats.remember(engine.facts),
      };
    },
  };
}
