import { unusable } from '../clients/kafka/failures.js';
import { Kafka } from '../clients/kafka/kafka.js';
import { type Entry, TypedTopic } from '../clients/kafka/typed-topic.js';
import { Redis } from '../clients/redis/redis.js';
import { digest } from '../model/digest.js';
import { UsageError } from '../runtime/errors.js';
import type { Log } from '../runtime/log.js';
import type { Task } from '../runtime/waiting.js';
import { type Definition, type Deployment, isLive, MARK_LENGTH } from './definition.js';
import type { Engine, EngineConfig } from './engine.js';
import { FactWriter, recheckOf } from './facts.js';
import { collectGarbageSooner } from './heap.js';
import { holdToLayout, openTopics, topicOf, type Topics, topicsNeeded } from './topics.js';
import type { Outcomes } from './outcomes.js';
import type { TopicDeclaration } from './plugin.js';
import { Progress } from './progress.js';
import type { Cause, RunEntry, RunsRecord } from './records.js';
import type { LocalSink, RunTarget, Sink } from './sink.js';
import type { Source } from './source.js';

export interface PipelineConfig extends EngineConfig {
  sources: Source[];
  sinks: Sink[];
  /** Gives the sink in memory that a dry run writes to. */
  dryRunSink: (definition: Definition) => LocalSink;
}

/** The engine with its plugins, connected to Kafka and Redis. Plugins and most stages see it only as an `Engine`. */
export class Pipeline<C extends PipelineConfig = PipelineConfig> implements Engine {
  readonly identity: Deployment;
  readonly progress: Progress;
  readonly facts: FactWriter;

  private constructor(
    readonly config: C,
    readonly kafka: Kafka,
    readonly topics: Topics,
    readonly redis: Redis,
    readonly deployment: string,
  ) {
    this.facts = new FactWriter(topics.facts);
    this.progress = new Progress(kafka.admin, config.kafka.prefix);
    this.identity = {
      mark: deployment.slice(0, MARK_LENGTH),
      formerMarks: config.formerDeployments ?? [],
      definitions: config.definitions,
    };
  }

  static async open<C extends PipelineConfig>(config: C, log: Log): Promise<Pipeline<C>> {
    collectGarbageSooner();
    const redis = await Redis.open(config.redis, config.kafka.prefix);
    const kafka = await Kafka.connect(config.kafka, log);
    try {
      const topics = await openTopics(kafka, config, log);
      await holdToLayout(topics);
      const deployment = digest([await kafka.admin.clusterId(), config.kafka.prefix]);
      return new Pipeline(config, kafka, topics, redis, deployment);
    } catch (error) {
      await kafka.close();
      throw error instanceof UsageError ? error : unusable(config.kafka.brokers, error);
    }
  }

  get liveDefinitions(): Definition[] {
    return this.config.definitions.filter(isLive);
  }

  topic<T extends object>(declaration: TopicDeclaration<T>): TypedTopic<T> {
    return topicOf(this.topics, declaration);
  }

  declarationOf(topic: string): TopicDeclaration | undefined {
    return topicsNeeded(this.config).find(({ name }) => topic === `${this.config.kafka.prefix}.${name}`);
  }

  /** The sink of the definition's connection. */
  connectionOf({ connection }: Definition): Sink | undefined {
    return this.config.sinks.find((sink) => sink.target !== undefined && sink.name === connection);
  }

  targetOf(definition: Definition, task: Task): RunTarget | undefined {
    return this.connectionOf(definition)?.target?.(this, definition, task);
  }

  recheck(subjects: Iterable<string>, recheck: Cause['recheck'] = 'all'): Promise<void> {
    return this.facts.publish([recheckOf(subjects, { recheck })]);
  }

  async append(log: Pick<RunsRecord, 'definition' | 'dryRun'>, ...entries: RunEntry[]): Promise<void> {
    await this.topics.runs.publish(entries.map((entry) => runsEntry(log, entry)));
  }

  async appendOutcomes(outcomes: Outcomes, dryRun = false): Promise<void> {
    const entries = outcomes.entries(dryRun ? [] : this.liveDefinitions);
    await this.topics.runs.publish(
      entries.map(({ definition, entry }) => runsEntry({ definition, dryRun }, entry)),
    );
  }

  async close(): Promise<void> {
    this.redis.close();
    await this.kafka.close();
  }
}

function runsEntry(
  { definition, dryRun }: Pick<RunsRecord, 'definition' | 'dryRun'>,
  entry: RunEntry,
): Entry<RunsRecord> {
  return { key: definition, value: { definition, dryRun, at: Date.now(), entry } };
}
