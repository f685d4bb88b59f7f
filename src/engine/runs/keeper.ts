import type { Subscription } from '../../clients/kafka/consumer.js';
import { retry, sleep, type Task, until } from '../../runtime/waiting.js';
import { attempt } from '../dead-letters/faults.js';
import { type Failure, faultGap } from '../dead-letters/guard.js';
import { decidesWithoutBlindata } from '../definition.js';
import { Outcomes } from '../outcomes.js';
import type { Pipeline } from '../pipeline.js';
import type { Cause } from '../records.js';
import { subscribe } from '../stages/subscribe.js';
import { type Book, reconciles, type Run } from './book.js';
import { decideAndCarryOut, needsDecision, type Workshop } from './finish.js';
import { kafkaWorkshop } from './kafka-workshop.js';
import { countFromZero, countReport } from './metrics.js';
import { scheduleMaintenance } from './schedule.js';
import { Tenure } from './tenure.js';

const TICK_MS = 100;
const MAINTENANCE_TICK_MS = 1000;
const ATTEMPTS_PER_FAULT = 4;
/** The sweep that met a fault is still due, and would otherwise be opened again at once. */
const REST_AFTER_FAULT_MS = 600_000;

/**
 * Whoever owns a partition of `runs` keeps the runs of the definitions in it. It opens sweeps and
 * reconciles when they are due, seals a run whose time is up, waits until every stage is past it,
 * has its removals decided and made, and enters the close that gives the report.
 */
export class RunKeeper {
  private tenure: Tenure;
  /** The runs that end without waiting for their time to be up. */
  private hurried: string[] = [];
  /** By definition: until when no sweep or reconcile is opened. */
  private readonly restsUntil = new Map<string, number>();

  constructor(
    private readonly pipeline: Pipeline,
    private readonly task: Task,
  ) {
    this.tenure = new Tenure(pipeline.topics);
    countFromZero(pipeline.config.definitions);
  }

  /** Those of the partitions that it owns now. */
  books(): Promise<Book[]> {
    return this.tenure.books();
  }

  subscription(): Subscription {
    return subscribe(this.pipeline, {
      stage: 'sink-runs',
      input: this.pipeline.topics.runs,
      concurrency: 4,
      onAssigned: (partitions) => {
        this.tenure.end();
        this.tenure = new Tenure(this.pipeline.topics, partitions);
      },
      onSetAside: (failure) => this.passOver(failure),
      handle: async ({ partition, received, log }) => {
        const reports = await this.tenure.withLedger(partition, (ledger) => ledger.advance(received));
        for (const report of reports) {
          countReport(report);
          const { id, definition, kind, status, dryRun, events } = report;
          log.info({ run: id, definition, kind, status, dryRun, events }, 'Run finished');
        }
      },
    });
  }

  async run(): Promise<void> {
    let scheduledAt = 0;
    const tick = async (): Promise<void> => {
      const { tenure } = this;
      for (const book of await tenure.books()) for (const run of book.runs) this.advance(tenure, book, run);
      if (!tenure.partitions || Date.now() < scheduledAt + MAINTENANCE_TICK_MS) return;
      scheduledAt = Date.now();
      void this.scheduleAll(tenure);
    };
    try {
      for (;;) {
        await retry(tick, this.task);
        await sleep(TICK_MS, this.task.signal);
      }
    } catch (error) {
      if (!this.task.signal.aborted) throw error;
    }
  }

  /** Ends the open windows now, and resolves once they and all that is due have reports. A batch that awaits events stays open. */
  async finishOpenRuns(): Promise<void> {
    const { signal } = this.task;
    const openRuns = async (): Promise<string[]> => {
      await until(() => this.tenure.partitions !== undefined, signal);
      const runs = (await retry(() => this.tenure.books(), this.task)).flatMap((book) => book.runs);
      return runs.filter(({ kind, isSealed }) => kind === 'window' || isSealed).map(({ id }) => id);
    };
    const finish = async (): Promise<void> => {
      this.hurried = await openRuns();
      await until(async () => !(await openRuns()).some((id) => this.hurried.includes(id)), signal);
    };
    await finish();
    // The first call may only join a round that began too early.
    await this.scheduleAll(this.tenure).then(() => this.scheduleAll(this.tenure));
    await finish();
  }

  private async passOver({ record, hasCrashed }: Failure): Promise<void> {
    const { runs } = this.pipeline.topics;
    const decoded = await attempt(
      () => Promise.resolve(hasCrashed ? undefined : runs.decode(record)),
      this.task,
    );
    const value = 'result' in decoded ? decoded.result : undefined;
    await this.tenure.withLedger(record.partition, (ledger) => ledger.passOver(record.offset, value));
  }

  /** A fault of ours ends the work, and is reported. A later run decides anew on what is then due. */
  private async despiteFaults(
    cause: Cause & { definition: string },
    subject: string,
    work: () => Promise<void>,
    task: Task,
  ): Promise<void> {
    const outcome = await attempt(work, task, ATTEMPTS_PER_FAULT);
    if ('result' in outcome) return;
    this.restsUntil.set(cause.definition, Date.now() + REST_AFTER_FAULT_MS);
    const outcomes = new Outcomes();
    outcomes.report([cause], faultGap(subject, outcome.fault, task));
    await this.pipeline.appendOutcomes(outcomes);
  }

  private advance(tenure: Tenure, book: Book, run: Run): void {
    const step = run.isSealed ? 'close' : this.isDue(book, run) && 'seal';
    if (!step) return;
    const { definition, dryRun } = book;
    const log = this.task.log.child({ definition, run: run.id });
    void tenure.pursue(JSON.stringify([definition, dryRun, run.id, step]), log, async (task) => {
      const { progress } = this.pipeline;
      const finish = (): Promise<void> => this.finish(tenure, book, run, task);
      if (step === 'close' && !dryRun)
        await this.despiteFaults({ definition, run: run.id }, 'deciding and making removals', finish, task);
      await this.pipeline.append(book, { type: step, run: run.id });
      // Until the book shows the step, the next tick would take it again.
      await progress.passed([progress.hop('sink-runs')], task);
    });
  }

  private async finish(tenure: Tenure, { definition: name }: Book, run: Run, task: Task): Promise<void> {
    const { pipeline } = this;
    const { progress } = pipeline;
    const definition = pipeline.liveDefinitions.find((one) => one.name === name);
    if (!definition) return progress.allWritten(task);
    const tenant =
      decidesWithoutBlindata(definition) && !reconciles(run) ? undefined : pipeline.tenantOf(definition);
    await (tenant ? progress.allWritten(task) : progress.merged(task));
    const workshop = kafkaWorkshop(pipeline, definition, tenant, () => tenure.bookOf(definition), task);
    if (run.kind !== 'window') await this.decide(tenure, run, workshop);
    // The report tells what Blindata did. That is waited for outside the lock, which the next run needs.
    if (definition.connection && !tenant) await progress.allWritten(task);
  }

  private async decide(tenure: Tenure, run: Run, workshop: Workshop): Promise<void> {
    const { definition, log, signal } = workshop;
    // The book may have been loaded anew, and knows by now whether any facts of the run were set aside.
    const book = await workshop.book();
    if (!needsDecision(book.runs.find(({ id }) => id === run.id) ?? run, book, workshop)) return;

    const lock = tenure.lockOf(definition);
    if (lock.activeCount > 0)
      log.info('OpenLineage run skipped: another run holds the lock; re-run requested');
    try {
      await lock(decideAndCarryOut, run.id, workshop);
    } catch (error) {
      if (signal.aborted && !this.task.signal.aborted)
        log.info('OpenLineage run stopped: the inbox lock was taken over');
      throw error;
    }
  }

  private isDue({ definition: name }: Book, { id, kind, startedAt }: Run): boolean {
    const definition = this.pipeline.config.definitions.find((one) => one.name === name);
    if (!definition || this.hurried.includes(id)) return true;
    const seconds =
      kind === 'window' ? definition.runWindowSeconds : definition.rules.limits.lockStaleMinutes * 60;
    return Date.now() >= startedAt + seconds * 1000;
  }

  private async scheduleAll(tenure: Tenure): Promise<void> {
    const owned = this.pipeline.liveDefinitions.filter(
      (definition) => tenure.owns(definition) && Date.now() >= (this.restsUntil.get(definition.name) ?? 0),
    );
    await Promise.all(
      owned.map((definition) =>
        tenure.pursue(definition.name, this.task.log.child({ definition: definition.name }), (task) => {
          const bookNow = (): Promise<Book> => tenure.bookOf(definition);
          const tenant = this.pipeline.tenantOf(definition);
          const workshop = kafkaWorkshop(this.pipeline, definition, tenant, bookNow, task);
          const schedule = (): Promise<void> => scheduleMaintenance(workshop, bookNow);
          return this.despiteFaults({ definition: definition.name }, 'scheduling', schedule, task);
        }),
      ),
    );
  }
}
