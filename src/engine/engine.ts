import { GoogleConnection } from '../clients/google/settings.js';
import type { Kafka } from '../clients/kafka/kafka.js';
import type { TypedTopic } from '../clients/kafka/typed-topic.js';
import type { Redis } from '../clients/redis/redis.js';
import type { Task } from '../runtime/waiting.js';
import type { Definition, Deployment } from './definition.js';
import type { FactWriter } from './facts.js';
import type { Outcomes } from './outcomes.js';
import type { TopicDeclaration } from './plugin.js';
import type { Progress } from './progress.js';
import type { Cause, RunEntry, RunsRecord } from './records.js';
import { EngineSettings } from './settings.js';
import type { RunTarget } from './sink.js';
import type { Topics } from './topics.js';

/** The configuration, apart from the entries of sinks. */
export interface EngineConfig extends EngineSettings {
  definitions: Definition[];
  googleConnections: GoogleConnection[];
}

/** What a running source, sink or stage is handed. */
export interface Engine {
  readonly config: EngineConfig;
  /** The definitions that are not dry runs. */
  readonly liveDefinitions: Definition[];
  /** Tells this deployment from every other, as a prefix alone is unique only within a cluster. */
  readonly deployment: string;
  /** The deployment as the objects that it writes name it. */
  readonly identity: Deployment;
  readonly kafka: Kafka;
  readonly redis: Redis;
  /** The engine's own topics. */
  readonly topics: Topics;
  readonly facts: FactWriter;
  readonly progress: Progress;
  /** A topic that a plugin has listed in its needs. */
  topic<T extends object>(declaration: TopicDeclaration<T>): TypedTopic<T>;
  /** The declaration of one of Tributary's topics, by its full name. */
  declarationOf(topic: string): TopicDeclaration | undefined;
  /** The sink that the definition's runs wait for, if it has one. */
  targetOf(definition: Definition, task: Task): RunTarget | undefined;
  /** Sends subjects through every stage again, past all caches. It is the remedy for any doubt about a write. */
  recheck(subjects: Iterable<string>, recheck?: Cause['recheck']): Promise<void>;
  /** Appends to a definition's log in the `runs` topic. */
  append(log: Pick<RunsRecord, 'definition' | 'dryRun'>, ...entries: RunEntry[]): Promise<void>;
  /** Tells the runs that caused some work what came of it. */
  appendOutcomes(outcomes: Outcomes, dryRun?: boolean): Promise<void>;
}
