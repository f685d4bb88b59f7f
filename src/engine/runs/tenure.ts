import { setMaxListeners } from 'node:events';
import pLimit, { type LimitFunction } from 'p-limit';
import { getOrAdd } from '../../model/collections.js';
import { messageOf } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import { retry, type Task } from '../../runtime/waiting.js';
import type { Definition } from '../definition.js';
import type { Topics } from '../topics.js';
import type { Book } from './book.js';
import { KeptLedger } from './kept-ledger.js';

/** What a member holds of the `runs` topic between two rebalances. */
export class Tenure {
  private readonly ledgers = new Map<number, Promise<KeptLedger>>();
  private readonly locks = new Map<string, LimitFunction>();
  private readonly underWay = new Map<string, Promise<void>>();
  private readonly ending = new AbortController();

  /** With no list of partitions, the member is not in the group. */
  constructor(
    private readonly topics: Topics,
    readonly partitions?: number[],
  ) {
    setMaxListeners(0, this.ending.signal);
  }

  end(): void {
    this.ending.abort();
  }

  owns(definition: Definition): boolean {
    return this.partitions?.includes(this.partitionOf(definition)) ?? false;
  }

  /** A definition's runs decide on removals one at a time. */
  lockOf({ name }: Definition): LimitFunction {
    return getOrAdd(this.locks, name, () => pLimit(1));
  }

  /** Tries the work until it succeeds or the tenure ends. Work of the same name that is under way is joined instead. */
  pursue(name: string, log: Log, work: (task: Task) => Promise<void>): Promise<void> {
    const task = { signal: this.ending.signal, log };
    return getOrAdd(this.underWay, name, () =>
      retry(() => work(task), task)
        .catch((error: unknown) => {
          if (!task.signal.aborted) log.error({ error: messageOf(error) }, 'Could not keep the run');
        })
        .finally(() => this.underWay.delete(name)),
    );
  }

  async bookOf(definition: Definition): Promise<Book> {
    const { ledger } = await this.ledgerOf(this.partitionOf(definition));
    return ledger.bookOf({ definition: definition.name, dryRun: false });
  }

  async books(): Promise<Book[]> {
    const kept = await Promise.all((this.partitions ?? []).map((partition) => this.ledgerOf(partition)));
    return kept.flatMap(({ ledger }) => ledger.books);
  }

  /** After a failure the ledger may be ahead of its checkpoint, so it is loaded anew. */
  async withLedger<T>(partition: number, use: (ledger: KeptLedger) => Promise<T> | T): Promise<T> {
    try {
      return await use(
        await getOrAdd(this.ledgers, partition, () => KeptLedger.load(this.topics, partition)),
      );
    } catch (error) {
      this.ledgers.delete(partition);
      throw error;
    }
  }

  private ledgerOf(partition: number): Promise<KeptLedger> {
    return this.withLedger(partition, (ledger) => ledger);
  }

  private partitionOf({ name }: Definition): number {
    return this.topics.runs.topic.partitionOf(name);
  }
}
