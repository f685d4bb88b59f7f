/** For work on more items than fit in memory. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { reportProgress } from './watchdog.js';

export type Stream<T> = AsyncIterable<T> | Iterable<T>;

/** Says how far long work has come. */
export type Tell = (progress: string) => void;

const PROGRESS_EVERY_MS = 2000;
const ITEMS_PER_TURN = 1000;

/** Reading a `SpillMap` never waits, so a long loop over one would hold up the heartbeats of the whole process. */
export async function* yieldingToOthers<T>(
  items: Stream<T>,
  signal?: AbortSignal,
  itemsPerTurn = ITEMS_PER_TURN,
): AsyncGenerator<T> {
  let count = 0;
  for await (const item of items) {
    yield item;
    count += 1;
    if (count % itemsPerTurn > 0) continue;
    await nextTurn();
    reportProgress();
    signal?.throwIfAborted();
  }
}

/** Passes the items on, and shows each to `see` first. */
export async function* tapped<T>(items: Stream<T>, see: (item: T) => void): AsyncGenerator<T> {
  for await (const item of items) {
    see(item);
    yield item;
  }
}

export async function* inBatches<T>(items: Stream<T>, size: number): AsyncGenerator<T[]> {
  let batch: T[] = [];
  for await (const item of items) {
    batch.push(item);
    if (batch.length < size) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

/** Gives a function that counts work as it is done, and tells the sum every few seconds. */
export function progressCounter(tell: Tell, describe: (done: number) => string): (more?: number) => void {
  let done = 0;
  let toldAt = Date.now();
  return (more = 1) => {
    done += more;
    if (Date.now() < toldAt + PROGRESS_EVERY_MS) return;
    toldAt = Date.now();
    tell(describe(done));
  };
}
