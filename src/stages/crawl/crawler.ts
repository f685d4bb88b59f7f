/** Crawls into the `crawls` topic, for the schedule and for the commands alike. */
import type { DataformDefinition } from '../../config/definition.js';
import { labelOf, type Reading } from '../../dataform/reading.js';
import type { CrawlRecord } from '../../dataform/records.js';
import { GoogleClient } from '../../google/client.js';
import { gap } from '../../model/gaps.js';
import { fromMillis } from '../../model/time.js';
import { messageOf, UsageError } from '../../runtime/errors.js';
import { persistently, type Task } from '../../runtime/waiting.js';
import type { Pipeline } from '../pipeline.js';
import { crawlTopics } from '../topics.js';
import { type Crawl, crawl, type CrawlContext, nothingRead, type Source } from './crawl.js';
import { readMarks, writeMarks } from './marks.js';
import { GoogleReader } from './read/reader.js';

const RECORDS_PER_WRITE = 200;

export class Crawler {
  constructor(
    private readonly pipeline: Pipeline,
    private readonly definition: DataformDefinition,
    private readonly task: Task,
    private readonly tell: (progress: string) => void,
  ) {}

  /** Gives the id that the report will have. */
  async crawlGoogle(): Promise<string> {
    const { pipeline, definition, task } = this;
    const context = this.context();
    const { id, compilations } = await this.publish(await crawl(await this.google(context), context));
    // Only now are the results safe. A dry run imports none, so it leaves no mark.
    const imports = compilations.flatMap(({ environment, mark }) =>
      mark ? [[labelOf(environment), mark] as const] : [],
    );
    if (definition.connection)
      await persistently(() => writeMarks(pipeline, definition, { imports: new Map(imports) }), task);
    return id;
  }

  /** For a project that was compiled here. It calls Google for nothing. */
  async sendCompiled(reading: Reading): Promise<Crawl> {
    return this.publish(await crawl({ readDataform: () => Promise.resolve(reading) }, this.context()));
  }

  private context(): CrawlContext {
    const { pipeline, definition, task, tell } = this;
    const tenant = definition.connection ? pipeline.tenantOf(definition) : undefined;
    return { signal: task.signal, log: task.log, definition, at: fromMillis(Date.now()), tenant, tell };
  }

  private async google({ at }: CrawlContext): Promise<Source> {
    const { pipeline, definition, task, tell } = this;
    const { connectionName } = definition.dataform;
    const connection = pipeline.config.googleConnections.find(({ name }) => name === connectionName);
    if (!connection)
      throw new UsageError(`${definition.name} names ${connectionName}, which is no GOOGLE_CLOUD connection`);
    const client = new GoogleClient(connection);
    try {
      await client.testConnection(task);
    } catch (error) {
      task.signal.throwIfAborted();
      const reading = nothingRead([gap('GOOGLE_SIGN_IN_FAILED', connectionName, messageOf(error))]);
      return { readDataform: () => Promise.resolve(reading) };
    }
    const reader = new GoogleReader(client, definition.dataform, task, tell);
    const { imports } = await persistently(() => readMarks(pipeline, definition), task);
    return {
      readDataform: () => reader.readDataform(at, imports),
      readTables: (names) => reader.readTables(names),
    };
  }

  /** A definition's records share a partition, so that tables come before the actions that name them. */
  private async publish(done: Crawl): Promise<Crawl> {
    const { crawls } = crawlTopics(this.pipeline.topics);
    this.tell(`Sending ${done.size} records as crawl ${done.id}`);
    const waiting: CrawlRecord[] = [];
    for (const record of done.records) {
      if (waiting.push(record) < RECORDS_PER_WRITE && record.index < done.size - 1) continue;
      const entries = waiting.splice(0).map((value) => ({ key: this.definition.name, value }));
      await persistently(() => crawls.publish(entries), this.task);
    }
    return done;
  }
}
