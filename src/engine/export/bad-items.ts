/** For destinations that take many items in one write, and fail the whole write because of one. */
import { messageOf } from '../../runtime/errors.js';
import { BadItem, type Suspect, Triage } from '../../runtime/triage.js';

interface BulkWrite<T> extends Pick<Suspect<void>, 'isSuspicious' | 'control' | 'signal'> {
  /** It must be safe to repeat. */
  write: (some: T[]) => Promise<void>;
}

export interface Failed<T> {
  item: T;
  message: string;
}

/** An item that is examined has failed in every larger write already. */
const ROUNDS = 1;

/** Writes the items in order, halving a write that fails. Gives those that fail alone, and throws an outage. */
export async function writeAllBut<T>(items: T[], bulk: BulkWrite<T>): Promise<Failed<T>[]> {
  const { write, ...suspect } = bulk;
  try {
    await write(items);
    return [];
  } catch (error) {
    const [item] = items;
    if (item === undefined || !suspect.isSuspicious(error)) throw error;
    if (items.length > 1) {
      const middle = Math.ceil(items.length / 2);
      const failed = await writeAllBut(items.slice(0, middle), bulk);
      return failed.concat(await writeAllBut(items.slice(middle), bulk));
    }
    try {
      await new Triage().examine(error as Error, { ...suspect, repeat: () => write(items), rounds: ROUNDS });
      return [];
    } catch (verdict) {
      if (verdict instanceof BadItem) return [{ item, message: messageOf(error) }];
      throw verdict;
    }
  }
}
