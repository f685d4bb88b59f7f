import { randomUUID } from 'node:crypto';
import type { Definition, Deployment } from '../../engine/definition.js';
import { Inheritance } from '../../engine/inheritance/inheritance.js';
import type { Verdict } from '../../engine/intake.js';
import { LocalEngine } from '../../engine/local/engine.js';
import { viewRulesOf } from '../../engine/view.js';
import { Report } from '../../model/report.js';
import { DEFAULT_SENSITIVE_TAGS } from '../../model/sensitive.js';
import { fromMillis } from '../../model/time.js';
import type { Task } from '../../runtime/waiting.js';
import { InMemoryBlindata } from '../../sinks/blindata/client/in-memory.js';
import { LocalTenant } from '../../sinks/blindata/local.js';
import { Cataloged } from '../../sources/dataform/analysis/cataloged.js';
import type { DataformDefinition } from '../../sources/dataform/analysis/configuration.js';
import { crawl, type CrawlInput } from '../../sources/dataform/crawl.js';
import { judgeCrawled, memberOf } from '../../sources/dataform/plugin.js';
import { Normalizer, type SentEvent } from '../../sources/openlineage/events/normalize.js';
import type { OpenLineageDefinition } from '../../sources/openlineage/events/settings.js';
import { Rejections } from './rejections.js';

/** The whole pipeline in one process: events and crawls in, and a Blindata tenant in memory out. */
export class LocalPipeline extends LocalEngine<LocalTenant> {
  readonly rejections = new Rejections();
  private lastCrawlAt = 0;

  constructor(
    definitions: Definition[],
    readonly blindata = new InMemoryBlindata(),
    deployment?: Deployment,
    sensitiveTags: readonly string[] = DEFAULT_SENSITIVE_TAGS,
  ) {
    super(
      new LocalTenant(definitions, blindata, deployment),
      new Inheritance(definitions.map(viewRulesOf), sensitiveTags),
    );
  }

  get tenant(): LocalTenant {
    return this.sink;
  }

  /** Takes the events as one batch, and gives its report. */
  run(definition: OpenLineageDefinition, events: readonly SentEvent[], task: Task): Promise<Report> {
    const id = randomUUID();
    const judge = this.judgeFor(definition);
    const judged = events.map((event, index) => ({
      member: { id, index, size: events.length },
      verdict: judge(event),
    }));
    return this.runBatch(definition, id, judged, task);
  }

  /** Takes the events as one window of a stream. With no event there is no report. */
  runStream(
    definition: OpenLineageDefinition,
    stretches: AsyncIterable<readonly SentEvent[]>,
    task: Task,
  ): Promise<Report | undefined> {
    const judge = this.judgeFor(definition);
    async function* verdicts(): AsyncGenerator<Verdict[]> {
      for await (const events of stretches) yield events.map(judge);
    }
    return this.runWindow(definition, verdicts(), task);
  }

  private judgeFor(definition: OpenLineageDefinition): (event: SentEvent) => Verdict {
    const normalizer = new Normalizer(definition);
    return (event) => {
      const verdict = normalizer.judge(event, [definition]);
      this.rejections.note(verdict, event.bytes);
      return verdict;
    };
  }

  /** Crawls the input, and gives the report. */
  async runCrawl(definition: DataformDefinition, input: CrawlInput, task: Task): Promise<Report> {
    // Two crawls in one millisecond still have an order.
    const at = (this.lastCrawlAt = Math.max(fromMillis(Date.now()), this.lastCrawlAt + 1));
    const tell = (progress: string): void => task.log.info(progress);
    const { target, subjects } = this.context(definition, task);
    const readCataloged = (): Promise<Cataloged> => Cataloged.read(subjects(), definition.name);
    const { id, records } = await crawl(input, { ...task, definition, at, target, readCataloged, tell });
    const judged = Array.from(records, (record) => ({
      member: memberOf(record),
      verdict: judgeCrawled(record, definition),
    }));
    return this.runBatch(definition, id, judged, task);
  }
}
