/** For work on more items than fit in memory. */
import { Turns } from './turns.js';

export type Stream<T> = AsyncIterable<T> | Iterable<T>;

/** Says how far long work has come. */
export type Tell = (progress: string) => void;

const PROGRESS_EVERY_MS = 2000;

/** Reading a `SpillMap` never waits, so a long loop over one would hold up the heartbeats of the whole process. */
export async function* yieldingToOthers<T>(items: Stream<T>, signal: AbortSignal): AsyncGenerator<T> {
  const turns = new Turns(signal);
  for await (const item of items) {
    yield item;
    if (turns.isOver) await turns.next();
  }
}

/** Passes the items on, and shows each to `see` first. */
export async function* tapped<T>(items: Stream<T>, see: (item: T) => void): AsyncGenerator<T> {
  for await (const item of items) {
    see(item);
    yield item;
  }
}

/** For a stream that is read only for the sake of what is tapped from it. */
export async function readToEnd(items: Stream<unknown>): Promise<void> {
  for await (const item of items) void item;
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
