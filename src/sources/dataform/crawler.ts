/** Crawls into the `crawls` topic, for the schedule and for the commands alike. */
import { GoogleClient } from '../../clients/google/client.js';
import { CatalogLog } from '../../engine/catalog/log.js';
import { isLive } from '../../engine/definition.js';
import type { Engine } from '../../engine/engine.js';
import type { Crawler } from '../../engine/source.js';
import { sortBy } from '../../model/collections.js';
import { labelOf } from '../../model/environment.js';
import type { Gap, GapCode } from '../../model/gaps.js';
import { fromMillis } from '../../model/time.js';
import { UsageError } from '../../runtime/errors.js';
import { retry, type Task } from '../../runtime/waiting.js';
import { Cataloged } from './analysis/cataloged.js';
import type { DataformDefinition } from './analysis/configuration.js';
import type { Reading } from './analysis/reading.js';
import type { CrawlRecord } from './analysis/records.js';
import { type Crawl, crawl, type CrawlContext, type CrawlInput, localInput } from './crawl.js';
import { CRAWLS, readMarks, writeMarks } from './topics.js';
import { GoogleReader } from './read/reader.js';
import type { GivenSchemas } from './schemas/given-schemas.js';

const RECORDS_PER_WRITE = 1000;
/** The gaps which say that Google refused or did not answer, rather than that a repository has a fault. */
const FAILURE_CODES: GapCode[] = [
  'GOOGLE_SIGN_IN_FAILED',
  'PROJECT_UNREADABLE',
  'LOCATION_UNREADABLE',
  'REPOSITORY_UNREADABLE',
  'RUNS_UNREADABLE',
];
const FAILURES_KEPT = 20;

export class DataformCrawler implements Crawler {
  constructor(
    private readonly engine: Engine,
    private readonly definition: DataformDefinition,
    private readonly task: Task,
    private readonly tell: (progress: string) => void,
  ) {}

  testConnection(): Promise<void> {
    return this.client.testConnection(this.task, this.definition.dataform.limits.retryMaxAttempts);
  }

  async servedUntil(): Promise<number | undefined> {
    return (await readMarks(this.engine, this.definition)).servedUntil;
  }

  markServed(servedUntil: number): Promise<void> {
    return writeMarks(this.engine, this.definition, { servedUntil });
  }

  async crawl(): Promise<string> {
    const { engine, definition, task } = this;
    const startedAt = Date.now();
    const context = this.context();
    const { id, compilations, gaps } = await this.publish(await crawl(await this.google(context), context));
    // Only now are the results safe. A dry run imports none, so it leaves no mark.
    const imports = compilations.flatMap(({ environment, mark }) =>
      mark ? [[labelOf(environment), mark] as const] : [],
    );
    if (isLive(definition))
      await retry(() => writeMarks(engine, definition, { imports: new Map(imports) }), task);
    await retry(() => this.noteFailures(gaps, startedAt), task);
    return id;
  }

  /** For a project that was compiled here. It calls Google for nothing. */
  async sendCompiled(reading: Reading, schemas?: GivenSchemas): Promise<Crawl> {
    return this.publish(await crawl(localInput(reading, schemas), this.context()));
  }

  /** A crawl goes on past what it cannot read, so `status` learns of that from the marks. */
  private async noteFailures(gaps: readonly Gap[], startedAt: number): Promise<void> {
    const { engine, definition } = this;
    const { failures: earlier = [] } = await readMarks(engine, definition);
    const met = gaps.filter(({ code }) => FAILURE_CODES.includes(code));
    const failures = sortBy(met, ({ subject }) => subject)
      .slice(0, FAILURES_KEPT)
      .map(({ subject, message }) => {
        const since = earlier.find((failure) => failure.subject === subject)?.since ?? startedAt;
        return { subject, message, since };
      });
    if (earlier.length > 0 || failures.length > 0) await writeMarks(engine, definition, { failures });
  }

  private context(): CrawlContext {
    const { engine, definition, task, tell } = this;
    const target = engine.targetOf(definition, task);
    const readCataloged = (): Promise<Cataloged> =>
      retry(
        () => Cataloged.read(new CatalogLog(engine.topics.catalog).scan(task.signal), definition.name),
        task,
      );
    return {
      signal: task.signal,
      log: task.log,
      definition,
      at: fromMillis(Date.now()),
      target,
      // A dry run starts from an empty catalog.
      readCataloged: isLive(definition) ? readCataloged : undefined,
      tell,
    };
  }

  private async google({ at }: CrawlContext): Promise<CrawlInput> {
    const { engine, definition, task, tell } = this;
    const reader = new GoogleReader(this.client, definition.dataform, task, tell);
    const { imports } = await retry(() => readMarks(engine, definition), task);
    return {
      readDataform: () => reader.readDataform(at, imports),
      readTables: (names) => reader.readTables(names),
    };
  }

  private get client(): GoogleClient {
    const { name } = this.definition;
    const { connectionName } = this.definition.dataform;
    const connection = this.engine.config.googleConnections.find((one) => one.name === connectionName);
    if (!connection)
      throw new UsageError(`${name} names ${connectionName}, which is no GOOGLE_CLOUD connection`);
    return new GoogleClient(connection);
  }

  /** A definition's records share a partition, so that tables come before the actions that name them. */
  private async publish(done: Crawl): Promise<Crawl> {
    const crawls = this.engine.topic(CRAWLS);
    this.tell(`Sending ${done.size} records as crawl ${done.id}`);
    const waiting: CrawlRecord[] = [];
    for (const record of done.records) {
      if (waiting.push(record) < RECORDS_PER_WRITE && record.index < done.size - 1) continue;
      const entries = waiting.splice(0).map((value) => ({ key: this.definition.name, value }));
      await retry(() => crawls.publish(entries), this.task);
    }
    return done;
  }
}
