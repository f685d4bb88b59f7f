/** Crawls into the `job-history` topic, for the schedule and for `tributary crawl` alike. */
import { randomUUID } from 'node:crypto';
import { GoogleClient } from '../../clients/google/client.js';
import { CatalogLog } from '../../engine/catalog/log.js';
import { isLive } from '../../engine/definition.js';
import type { Engine } from '../../engine/engine.js';
import type { Crawler } from '../../engine/source.js';
import { chunks } from '../../model/collections.js';
import { fromMillis } from '../../model/time.js';
import { UsageError } from '../../runtime/errors.js';
import { retry, type Task } from '../../runtime/waiting.js';
import { BigQuery } from './client.js';
import type { HistoryDefinition } from './configuration.js';
import { crawl } from './crawl.js';
import { KnownJobs } from './known-jobs.js';
import type { HistoryItem, Mark } from './records.js';
import { JOB_HISTORY, Marks, type RecordKey } from './topics.js';

const RECORDS_PER_WRITE = 200;

export class HistoryCrawler implements Crawler {
  constructor(
    private readonly engine: Engine,
    private readonly definition: HistoryDefinition,
    private readonly task: Task,
    private readonly tell: (progress: string) => void,
  ) {}

  testConnection(): Promise<void> {
    return this.client.testConnection(this.task, this.definition.history.limits.retryMaxAttempts);
  }

  async servedUntil(): Promise<number | undefined> {
    return (await Marks.read(this.engine.topics, this.definition)).of(undefined)?.servedUntil;
  }

  async markServed(servedUntil: number): Promise<void> {
    await (await Marks.read(this.engine.topics, this.definition)).write([{ servedUntil }]);
  }

  async crawl(): Promise<string> {
    const { engine, definition, task, tell } = this;
    const { projects, limits } = definition.history;
    const stored = await retry(() => Marks.read(engine.topics, definition), task);
    const now = Date.now();
    const { items, marks, failures } = await crawl({
      configuration: definition.history,
      bigQuery: new BigQuery(this.client.session(task, limits.retryMaxAttempts), limits.requestsPerMinute),
      marks: new Map(
        projects.flatMap((project): [string, Mark][] => {
          const mark = stored.of(project)?.mark;
          return mark ? [[project, mark]] : [];
        }),
      ),
      readCatalog: () =>
        retry(
          () => KnownJobs.of(new CatalogLog(engine.topics.catalog).scan(task.signal), engine.liveDefinitions),
          task,
        ),
      now,
      tell,
    });
    const id = await this.publish(items, now);

    // The marks go last. After a crash before this point, the next crawl states the same runs and totals again.
    const records = Array.from(marks, ([project, mark]) => {
      const message = failures.get(project)?.message;
      const failure =
        message === undefined ? undefined : { message, since: stored.of(project)?.failure?.since ?? now };
      return { project, mark: isLive(definition) ? mark : undefined, failure };
    });
    await retry(() => stored.write(records), task);
    return id;
  }

  private get client(): GoogleClient {
    const { name, history } = this.definition;
    const connection = this.engine.config.googleConnections.find(
      (one) => one.name === history.connectionName,
    );
    if (!connection)
      throw new UsageError(`${name} names ${history.connectionName}, which is no GOOGLE_CLOUD connection`);
    return new GoogleClient(connection);
  }

  private async publish(items: readonly HistoryItem[], now: number): Promise<string> {
    const { engine, definition, task } = this;
    const history = engine.topic(JOB_HISTORY);
    const batch = {
      definition: definition.name,
      dryRun: !isLive(definition),
      id: randomUUID(),
      size: items.length,
    };
    this.tell(`Sending ${batch.size} records as crawl ${batch.id}`);
    const partition = history.topic.partitionOf(definition.name);
    const entries = items.map((item, index) => ({
      partition,
      key: JSON.stringify({ ...batch, index } satisfies RecordKey),
      value: { at: fromMillis(now), item },
    }));
    for (const some of chunks(entries, RECORDS_PER_WRITE)) await retry(() => history.publish(some), task);
    return batch.id;
  }
}
