import { setMaxListeners } from 'node:events';
import type { Subscription } from '../../kafka/consumer.js';
import { getOrAdd } from '../../model/collections.js';
import { messageOf } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import { persistently, sleep, type Task, until } from '../../runtime/waiting.js';
import type { Pipeline } from '../pipeline.js';
import { subscribe } from '../stage.js';
import { KeptLedger } from './kept-ledger.js';
import type { Book, Run } from './ledger.js';

const TICK_MS = 100;

/** What this member holds between two rebalances. */
class Tenure {
  readonly ledgers = new Map<number, Promise<KeptLedger>>();
  /** The steps taken or under way for each run, so that none is taken twice. */
  readonly steps = new WeakMap<Run, Set<string>>();
  readonly ending = new AbortController();

  /** With no list of partitions, the member is not in the group. */
  constructor(readonly partitions?: number[]) {
    setMaxListeners(0, this.ending.signal);
  }
}

/**
 * Closes runs and emits their reports. Whoever owns a partition of `runs` does so for the definitions
 * in it: it seals a run whose time is up, waits until every stage is past it, and enters the close.
 */
export class RunKeeper {
  private tenure = new Tenure();
  /** The runs that end without waiting for their time to be up. */
  private hurried: string[] = [];

  constructor(
    private readonly pipeline: Pipeline,
    private readonly log: Log,
  ) {}

  subscription(): Subscription {
    return subscribe(this.pipeline, {
      stage: 'sink-runs',
      input: this.pipeline.topics.runs,
      concurrency: 4,
      onAssigned: (partitions) => {
        this.tenure.ending.abort();
        this.tenure = new Tenure(partitions);
      },
      handle: async ({ partition, received, log }) => {
        const { tenure } = this;
        try {
          for (const { id, definition, status, dryRun, events } of await (
            await this.ledgerOf(tenure, partition)
          ).advance(received)) {
            log.info({ run: id, definition, status, dryRun, events }, 'Run finished');
          }
        } catch (error) {
          tenure.ledgers.delete(partition);
          throw error;
        }
      },
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    const tick = async (): Promise<void> => {
      const { tenure } = this;
      for (const book of await this.books(tenure))
        for (const run of book.runs) this.advance(tenure, book, run);
    };
    try {
      for (;;) {
        await persistently(tick, { signal, log: this.log });
        await sleep(TICK_MS, signal);
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  /** Ends the open windows now, and resolves once they have reports. A batch that awaits events stays open. */
  async finishOpenRuns(task: Task): Promise<void> {
    const openRuns = async (): Promise<string[]> => {
      await until(() => this.tenure.partitions !== undefined, task.signal);
      const runs = (await persistently(() => this.books(this.tenure), task)).flatMap((book) => book.runs);
      return runs.filter(({ kind, isSealed }) => kind === 'window' || isSealed).map(({ id }) => id);
    };
    this.hurried = await openRuns();
    await until(async () => !(await openRuns()).some((id) => this.hurried.includes(id)), task.signal);
  }

  private advance(tenure: Tenure, book: Book, run: Run): void {
    const step = run.isSealed ? 'close' : this.isDue(book, run) && 'seal';
    const taken = tenure.steps.get(run) ?? new Set<string>();
    if (!step || taken.has(step)) return;
    tenure.steps.set(run, taken.add(step));

    const task: Task = { signal: tenure.ending.signal, log: this.log.child({ run: run.id }) };
    const take = async (): Promise<void> => {
      if (step === 'close' && !book.dryRun) await this.pipeline.progress.allWritten(task);
      await this.pipeline.enter(book, { type: step, run: run.id });
    };
    persistently(take, task).catch((error: unknown) => {
      if (!task.signal.aborted) task.log.error({ error: messageOf(error) }, 'Could not close the run');
    });
  }

  private isDue({ definition: name }: Book, { id, kind, startedAt }: Run): boolean {
    const definition = this.pipeline.config.definitions.find((one) => one.name === name);
    if (!definition || this.hurried.includes(id)) return true;
    const seconds =
      kind === 'window' ? definition.runWindowSeconds : definition.rules.limits.lockStaleMinutes * 60;
    return Date.now() >= startedAt + seconds * 1000;
  }

  private async books(tenure: Tenure): Promise<Book[]> {
    const kept = await Promise.all(
      (tenure.partitions ?? []).map((partition) => this.ledgerOf(tenure, partition)),
    );
    return kept.flatMap(({ ledger }) => ledger.books);
  }

  private ledgerOf({ ledgers }: Tenure, partition: number): Promise<KeptLedger> {
    return getOrAdd(ledgers, partition, () =>
      KeptLedger.load(this.pipeline.topics, partition).catch((error: unknown) => {
        ledgers.delete(partition);
        throw error;
      }),
    );
  }
}
