import { z } from 'zod';
import { sortBy } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { gap, GAPS } from '../../model/gaps.js';
import { addEffects, addGap, Effects, isNews, noEffects, Report, statusOf } from '../../model/report.js';
import type { BatchLabel, Read, RunsRecord } from '../records.js';
import { addToRanges, Ranges } from './ranges.js';

const Run = z.object({
  id: z.string(),
  kind: Report.shape.kind,
  startedAt: z.number(),
  size: z.number().optional().describe('How many events the batch has.'),
  indexes: Ranges.describe('Those of its events that have been counted.'),
  accepted: z.number(),
  rejected: z.number(),
  effects: Effects,
  isSealed: z.boolean(),
});
export type Run = z.infer<typeof Run>;

/** The bookkeeping of one definition, live or dry. */
export const Book = z.object({
  definition: z.string(),
  dryRun: z.boolean(),
  runs: z.array(Run).describe('Those that have no report yet, oldest first.'),
  counted: z.record(z.string(), z.number()).describe('For each source partition, the last offset counted.'),
  closed: z.array(z.string()).describe('The ids of the latest batches that have a report.'),
  carried: Effects.describe('Effects that came while no window was open, and are not worth opening one.'),
});
export type Book = z.infer<typeof Book>;

const CLOSED_BATCHES_REMEMBERED = 100;

/**
 * Folds the `runs` topic into open runs and final reports. It has no clock and makes no decision:
 * those are entries too, so that any instance that reads the same entries gives the same reports.
 */
export class Ledger {
  constructor(readonly books: Book[] = []) {}

  /** `position` is the entry's place in the log. Gives the report of a run that the entry closes. */
  apply(record: RunsRecord, position: string): Report | undefined {
    const { at, entry } = record;
    const book = this.bookOf(record);
    const opening: Opening = { at, position };
    switch (entry.type) {
      case 'read':
        return void count(book, entry, opening);
      case 'effects':
        return void addEffects(effectsFor(book, entry.run, entry.effects, opening), entry.effects);
      case 'seal':
        return void book.runs.filter(({ id }) => id === entry.run).forEach((run) => (run.isSealed = true));
      case 'close':
        return close(book, entry.run, at);
    }
  }

  private bookOf({ definition, dryRun }: RunsRecord): Book {
    const known = this.books.find((book) => book.definition === definition && book.dryRun === dryRun);
    const book = known ?? { definition, dryRun, runs: [], counted: {}, closed: [], carried: noEffects() };
    if (!known) this.books.push(book);
    return book;
  }
}

interface Opening {
  at: number;
  position: string;
}

/** Counts by offset, so that a stretch of the source that is delivered again counts once. */
function count(book: Book, { source, events, batches, windowLimit }: Read, opening: Opening): void {
  for (const { offset, batch, index = 0, rejected, gaps = [] } of events) {
    if (offset <= (book.counted[source] ?? -1)) continue;
    book.counted[source] = offset;

    const ofBatch = batch === undefined ? undefined : openBatch(book, batches[batch], opening);
    // The sender wrote this event of the batch twice.
    if (ofBatch && !addToRanges(ofBatch.indexes, index)) continue;
    const run = ofBatch ?? openWindow(book, { ...opening, position: `${opening.position} ${offset}` });
    run[rejected ? 'rejected' : 'accepted'] += 1;
    for (const one of gaps) addGap(run.effects, one);
    if (run.accepted + run.rejected >= (run.size ?? windowLimit)) run.isSealed = true;
  }
}

function effectsFor(book: Book, id: string | undefined, effects: Effects, opening: Opening): Effects {
  const batch = id === undefined ? undefined : openBatch(book, { id }, opening);
  const run = batch ?? book.runs.find(({ kind }) => kind === 'window');
  return (run ?? (isNews(effects) ? openWindow(book, opening) : undefined))?.effects ?? book.carried;
}

/** What comes for a batch after its report belongs to the stream. */
function openBatch(
  book: Book,
  label: (Partial<BatchLabel> & { id: string }) | undefined,
  { at }: Opening,
): Run | undefined {
  if (!label || book.closed.includes(label.id)) return undefined;
  const run = book.runs.find(({ id }) => id === label.id) ?? open(book, label.id, 'batch', at);
  run.size ??= label.size;
  return run;
}

function openWindow(book: Book, { at, position }: Opening): Run {
  const current = book.runs.find(({ kind, isSealed }) => kind === 'window' && !isSealed);
  if (current) return current;
  const run = open(book, digest([book.definition, position, at]), 'window', at);
  [run.effects, book.carried] = [book.carried, run.effects];
  return run;
}

function open(book: Book, id: string, kind: Run['kind'], startedAt: number): Run {
  const run: Run = {
    id,
    kind,
    startedAt,
    indexes: [],
    accepted: 0,
    rejected: 0,
    effects: noEffects(),
    isSealed: false,
  };
  book.runs.push(run);
  return run;
}

function close(book: Book, id: string, at: number): Report | undefined {
  const run = book.runs.find((open) => open.id === id);
  if (!run) return undefined;
  book.runs = book.runs.filter((open) => open !== run);
  if (run.kind !== 'window') book.closed = [...book.closed, id].slice(-CLOSED_BATCHES_REMEMBERED);

  const { kind, accepted, rejected, effects, size = 0 } = run;
  const read = accepted + rejected;
  if (read < size) addGap(effects, gap('INCOMPLETE_BATCH', id, `${read} of ${size} events arrived`));
  return {
    id,
    definition: book.definition,
    kind,
    status: statusOf(effects),
    dryRun: book.dryRun,
    startedAt: new Date(run.startedAt).toISOString(),
    finishedAt: new Date(at).toISOString(),
    events: { read, accepted, rejected },
    objects: effects.objects,
    gaps: sortBy(effects.gaps, ({ code }) => code).map((one) => ({ ...one, remedy: GAPS[one.code].remedy })),
  };
}
