import type { Config } from '../app/config/load.js';
import { unusable } from '../clients/kafka/failures.js';
import { Kafka } from '../clients/kafka/kafka.js';
import { type Entry, TypedTopic } from '../clients/kafka/typed-topic.js';
import { Redis } from '../clients/redis/redis.js';
import { digest } from '../model/digest.js';
import { UsageError } from '../runtime/errors.js';
import type { Log } from '../runtime/log.js';
import { BlindataClient } from '../sinks/blindata/client/client.js';
import type { Tenant } from '../sinks/blindata/tenant/tenant.js';
import { type Definition, isLive } from './definition.js';
import { type Deployment, MARK_LENGTH } from './deployment.js';
import type { Engine } from './engine.js';
import { FactWriter, recheckOf } from './facts.js';
import { collectGarbageSooner } from './heap.js';
import { holdToLayout } from './layout.js';
import type { Outcomes } from './outcomes.js';
import type { TopicDeclaration } from './plugin.js';
import { Progress } from './progress.js';
import type { Cause, RunEntry, RunsRecord } from './records.js';
import { openTopics, type Topics } from './topics.js';

/** The outside systems of one deployment, as the stages and commands are handed them. */
export class Pipeline implements Engine {
  readonly tenants: Tenant[];
  /** The deployment as Blindata's objects know it. */
  readonly identity: Deployment;
  readonly progress: Progress;
  readonly facts: FactWriter;

  private constructor(
    readonly config: Config,
    readonly kafka: Kafka,
    readonly topics: Topics,
    readonly redis: Redis,
    /** Tells it from every other, as a prefix alone is unique only within a cluster. */
    readonly deployment: string,
  ) {
    this.facts = new FactWriter(topics.facts);
    this.progress = new Progress(kafka.admin, config.kafka.prefix);
    this.identity = {
      mark: deployment.slice(0, MARK_LENGTH),
      formerMarks: config.formerDeployments ?? [],
      definitions: config.definitions,
    };
    this.tenants = config.connections.map((connection) => {
      const client = new BlindataClient(connection);
      return {
        connection: connection.name,
        definitions: config.definitions.filter((definition) => definition.connection === connection.name),
        deployment: this.identity,
        blindata: (task) => client.for(task),
        cache: this.redis,
        cacheKey: digest([connection.url, connection.tenant]),
        concurrency: connection.concurrency,
        uploadRows: connection.uploadRows,
        systemsRefreshSeconds: connection.systemsRefreshSeconds,
      };
    });
  }

  static async open(config: Config, log: Log): Promise<Pipeline> {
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

  topic<T extends object>({ name }: TopicDeclaration<T>): TypedTopic<T> {
    return this.topics[name as keyof Topics] as unknown as TypedTopic<T>;
  }

  tenantOf({ connection }: Definition): Tenant | undefined {
    return this.tenants.find((one) => one.connection === connection);
  }

  /** Sends subjects through every stage again, past all caches. It is the remedy for any doubt about a write. */
  recheck(subjects: Iterable<string>, recheck: Cause['recheck'] = 'all'): Promise<void> {
    return this.facts.publish([recheckOf(subjects, { recheck })]);
  }

  /** Adds to a definition's bookkeeping. */
  async append(book: Pick<RunsRecord, 'definition' | 'dryRun'>, ...entries: RunEntry[]): Promise<void> {
    await this.topics.runs.publish(entries.map((entry) => runsEntry(book, entry)));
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
