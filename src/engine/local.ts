import { randomUUID } from 'node:crypto';
import { MemoryCache } from '../clients/redis/cache.js';
import type { Report } from '../model/report.js';
import { fromMillis } from '../model/time.js';
import type { Task } from '../runtime/waiting.js';
import { InMemoryBlindata } from '../sinks/blindata/client/in-memory.js';
import type { EntityChange, FlowsChange } from '../sinks/blindata/tenant/changes.js';
import { resolve } from '../sinks/blindata/resolve/resolve.js';
import type { Tenant } from '../sinks/blindata/tenant/tenant.js';
import type { DependentContext } from '../sinks/blindata/write/ends.js';
import { EntitySink } from '../sinks/blindata/write/entity-sink.js';
import { writeFlows } from '../sinks/blindata/write/flow-sink.js';
import { writeResults } from '../sinks/blindata/write/quality-sink.js';
import { withdrawalsOf } from '../sinks/blindata/write/result-withdrawal.js';
import { crawl, type Source } from '../sources/dataform/crawl.js';
import { judgeCrawled, memberOf } from '../sources/dataform/intake.js';
import { Normalizer, type SentEvent } from '../sources/openlineage/normalize.js';
import type { DataformDefinition, Definition } from './definition.js';
import { localDeployment } from './deployment.js';
import { merge, type Update } from './merge/merge.js';
import { type Delivery, type Known, recheckOf } from './facts.js';
import { Intake } from './intake.js';
import { latest, Outcomes } from './outcomes.js';
import type { ResultRecord, RunEntry } from './records.js';
import { decideAndCarryOut, needsDecision, type Workshop } from './runs/finish.js';
import { Ledger } from './runs/ledger.js';

/** What waits for each stage: on Kafka, its topic. */
interface Queues {
  facts: Delivery[];
  entities: EntityChange[];
  flows: FlowsChange[];
  results: ResultRecord[];
}

/** The same stages as on Kafka, joined by queues in one process and writing to a tenant in memory. */
export class LocalPipeline {
  readonly subjects = new Map<string, Known>();
  readonly tenant: Tenant;
  private readonly entitySink: EntitySink;
  private readonly ledger = new Ledger();
  private lastCrawlAt = 0;

  constructor(
    definitions: Definition[],
    readonly blindata = new InMemoryBlindata(),
    deployment = localDeployment(definitions),
  ) {
    this.tenant = {
      connection: 'memory',
      definitions,
      deployment,
      blindata: () => blindata,
      cache: new MemoryCache(),
      cacheKey: 'memory',
      concurrency: 1,
      uploadRows: 5000,
      systemsRefreshSeconds: Infinity,
    };
    this.entitySink = new EntitySink(this.tenant);
  }

  /** Takes the events as one batch, and gives its report. */
  async run(definition: Definition, events: readonly SentEvent[], task: Task): Promise<Report> {
    const id = randomUUID();
    const normalizer = new Normalizer(definition);
    const intake = new Intake(definition, id);
    events.forEach((event, index) =>
      intake.add(index, { id, index, size: events.length }, normalizer.judge(event, [definition])),
    );
    return this.finish(definition, id, intake, task);
  }

  /** Crawls the source, and gives the report. */
  async runCrawl(definition: DataformDefinition, source: Source, task: Task): Promise<Report> {
    // Two crawls in one millisecond still have an order.
    const at = (this.lastCrawlAt = Math.max(fromMillis(Date.now()), this.lastCrawlAt + 1));
    const tell = (progress: string): void => task.log.info(progress);
    const { id, records } = await crawl(source, { ...task, definition, at, tenant: this.tenant, tell });
    const intake = new Intake(definition, id);
    for (const record of records)
      intake.add(record.index, memberOf(record), judgeCrawled(record, definition));
    return this.finish(definition, id, intake, task);
  }

  private async finish(definition: Definition, id: string, intake: Intake, task: Task): Promise<Report> {
    const workshop = this.workshop(definition, task);
    await workshop.enter(intake.read);
    await workshop.deliver(intake.deliveries());
    const book = await workshop.book();
    if (book.runs.some((run) => run.id === id && needsDecision(run, book, workshop)))
      await decideAndCarryOut(id, workshop);

    return this.close(definition, id);
  }

  /** Takes the events as one window of a stream, a stretch at a time. With no event there is no report. */
  async runStream(
    definition: Definition,
    stretches: AsyncIterable<readonly SentEvent[]>,
    task: Task,
  ): Promise<Report | undefined> {
    const normalizer = new Normalizer(definition);
    const workshop = this.workshop(definition, task);
    for await (const events of stretches) {
      const intake = new Intake(definition, randomUUID());
      events.forEach((event, index) => intake.add(index, undefined, normalizer.judge(event, [definition])));
      await workshop.enter({ ...intake.read, windowLimit: Infinity });
      await workshop.deliver(intake.deliveries());
    }
    const [window] = (await workshop.book()).runs;
    return window && this.close(definition, window.id);
  }

  close({ name }: Definition, run: string): Report {
    const report = this.enter(name, { type: 'close', run });
    if (!report) throw new Error(`The run ${run} is not open`);
    return report;
  }

  /** `results` are those that a reconcile should find in Blindata. */
  workshop(definition: Definition, task: Task, results: ResultRecord[] = []): Workshop {
    const work = async (waiting: Partial<Queues>): Promise<void> => {
      const outcomes = await this.work(waiting, task);
      for (const one of outcomes.entries(this.tenant.definitions)) this.enter(one.definition, one.entry);
    };
    return {
      ...task,
      definition,
      deployment: this.tenant.deployment,
      tenant: this.tenant,
      graceMs: 0,
      book: () => Promise.resolve(this.ledger.bookOf({ definition: definition.name, dryRun: true })),
      enter: (entry) => Promise.resolve(void this.enter(definition.name, entry)),
      subjects: () => Array.from(this.subjects.values(), ({ subject }) => subject),
      deliver: (facts) => work({ facts }),
      release: (entities) => work({ entities }),
      restoreResults: (cause) => work({ results: results.map((result) => ({ ...result, causes: [cause] })) }),
      withdrawResults: (removals, cause) => work({ results: withdrawalsOf(results, removals, cause) }),
      // Here nothing lags, and nothing is ever replayed.
      catchUp: () => Promise.resolve(),
      copyResults: () => Promise.resolve(),
      record: () => Promise.resolve(),
    };
  }

  /** Carries what is waiting through the stages until nothing is left to do. */
  async work(waiting: Partial<Queues>, task: Task): Promise<Outcomes> {
    const queues: Queues = { facts: [], entities: [], flows: [], results: [], ...waiting };
    const take = <Stage extends keyof Queues>(stage: Stage): Queues[Stage] => {
      const taken = queues[stage];
      queues[stage] = [];
      return taken;
    };
    const outcomes = new Outcomes();
    const context: DependentContext = {
      ...task,
      outcomes,
      refuse: ({ causes }, reason) => outcomes.report(causes, reason),
      recheck: (subjects, recheck) =>
        Promise.resolve(void (queues.facts = [...queues.facts, recheckOf(subjects, { recheck })])),
      entitiesWritten: async () => {
        let news: Update[] = [];
        while (queues.facts.length > 0) {
          const { updates, followUps, results } = merge(take('facts'), this.subjects, outcomes);
          for (const { id, subject, meaning } of updates) this.subjects.set(id, { subject, meaning });
          news = news.concat(updates.filter(({ isNews }) => isNews));
          Object.assign(queues, { facts: followUps, results: queues.results.concat(results) });
        }
        const { entities, flows } = await resolve(
          latest(news, ({ id }) => id),
          this.tenant,
          outcomes,
          task,
        );
        queues.flows = queues.flows.concat(flows);
        await this.entitySink.write(take('entities').concat(entities), context);
      },
    };
    while (Object.values(queues).some((queue: unknown[]) => queue.length > 0)) {
      await context.entitiesWritten();
      await writeFlows(take('flows'), this.tenant, context);
      await writeResults(take('results'), this.tenant, context);
    }
    return outcomes;
  }

  private enter(definition: string, entry: RunEntry): Report | undefined {
    return this.ledger.apply({ definition, dryRun: true, at: Date.now(), entry }, definition);
  }
}

/** A dry run reads nothing from Blindata, and takes it on trust that the Systems which mappings name are there. */
export function assumedTenant({ rules }: Definition): InMemoryBlindata {
  const blindata = new InMemoryBlindata();
  for (const { systemName, systemUuid } of rules.namespaceMappings) {
    const name = systemName ?? systemUuid ?? '';
    blindata.systems.put(name, { uuid: name, name });
  }
  return blindata;
}
