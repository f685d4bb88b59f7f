import { randomUUID } from 'node:crypto';
import { InMemoryBlindata } from '../blindata/in-memory.js';
import type { Definition } from '../config/definition.js';
import type { Report } from '../model/report.js';
import { MemoryCache } from '../redis/cache.js';
import type { Task } from '../runtime/waiting.js';
import { type Delivery, type Known, merge, recheckOf, type Update } from './merge/merge.js';
import { Intake } from './normalize/intake.js';
import { Normalizer, type SentEvent } from './normalize/normalize.js';
import { latest, Outcomes } from './outcomes.js';
import type { FlowsChange, RunEntry } from './records.js';
import { type News, resolve } from './resolve/resolve.js';
import { Ledger } from './runs/ledger.js';
import { EntitySink } from './sink/entity-sink.js';
import type { FlowContext } from './sink/flow-ends.js';
import { writeFlows } from './sink/flow-sink.js';
import type { Tenant } from './tenant.js';

/** The same stages as on Kafka, joined by queues in one process and writing to a tenant in memory. */
export class LocalPipeline {
  readonly blindata = new InMemoryBlindata();
  readonly subjects = new Map<string, Known>();
  private readonly tenant: Tenant;
  private readonly entitySink: EntitySink;
  private readonly ledger = new Ledger();

  constructor(private readonly definition: Definition) {
    this.tenant = {
      connection: 'memory',
      definitions: [definition],
      blindata: () => this.blindata,
      cache: new MemoryCache(),
      cacheKey: 'memory',
      concurrency: 1,
      uploadRows: 5000,
    };
    this.entitySink = new EntitySink(this.tenant);
  }

  /** Takes the events as one batch, and gives its report. */
  async run(events: readonly SentEvent[], task: Task): Promise<Report> {
    const { definition } = this;
    const id = randomUUID();
    const enter = (entry: RunEntry): Report | undefined =>
      this.ledger.apply({ definition: definition.name, dryRun: true, at: Date.now(), entry }, id);

    const normalizer = new Normalizer(definition);
    const intake = new Intake(definition, id);
    events.forEach((event, index) =>
      intake.add(index, { id, index, size: events.length }, normalizer.judge(event, [definition])),
    );
    enter(intake.read);
    for (const { effects } of (await this.deliver(intake.deliveries(), task)).all())
      enter({ type: 'effects', run: id, effects });

    const report = enter({ type: 'close', run: id });
    if (!report) throw new Error('A batch needs at least one event');
    return report;
  }

  /** Carries facts through merge, resolve and the sink until nothing is left to do. */
  async deliver(deliveries: readonly Delivery[], task: Task): Promise<Outcomes> {
    const facts = [...deliveries];
    const flows: FlowsChange[] = [];
    const outcomes = new Outcomes();
    const context: FlowContext = {
      ...task,
      outcomes,
      refuse: ({ causes }, reason) => outcomes.report(causes, reason),
      recheck: (subjects, recheck) => Promise.resolve(void facts.push(recheckOf(subjects, { recheck }))),
      entitiesWritten: async () => {
        while (facts.length > 0) {
          const news = this.mergeAll(facts, outcomes);
          const changes = await resolve(news, this.tenant, outcomes, task);
          await this.entitySink.write(changes.entities, context);
          for (const change of changes.flows) flows.push(change);
        }
      },
    };

    await context.entitiesWritten();
    while (flows.length > 0) await writeFlows(flows.splice(0), this.tenant, context);
    return outcomes;
  }

  private mergeAll(facts: Delivery[], outcomes: Outcomes): News[] {
    const news: Update[] = [];
    while (facts.length > 0) {
      const { updates, followUps } = merge(facts.splice(0), this.subjects, outcomes);
      for (const update of updates) {
        this.subjects.set(update.id, { subject: update.subject, meaning: update.meaning });
        if (update.isNews) news.push(update);
      }
      for (const followUp of followUps) facts.push(followUp);
    }
    return latest(news, ({ id }) => id);
  }
}
