import { distinct, sortBy } from '../../model/collections.js';
import { CrawlReport } from '../../model/crawl.js';
import { digest } from '../../model/digest.js';
import { type Gap, gap, GAPS } from '../../model/gaps.js';
import {
  addEffects,
  addGap,
  type Effects,
  isNews,
  noEffects,
  type Report,
  statusOf,
} from '../../model/report.js';
import type { BatchLabel, Decision, Read, RunEntry, RunsRecord } from '../records.js';
import { type Book, dropsInWaiting, isWhole, reportIdOf, type Run } from './book.js';
import { countNames } from './multiplying-names.js';
import { addToRanges } from './ranges.js';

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
    book.goodAt ??= at;
    const opening: Opening = { at, position };
    switch (entry.type) {
      case 'read':
        return void count(book, entry, opening);
      case 'effects':
        return void addEffects(effectsFor(book, entry.run, entry.effects, opening), entry.effects);
      case 'drop':
        book.drops = book.drops.filter(({ subject }) => subject !== entry.subject);
        if (entry.isDropped)
          book.drops.push({
            subject: entry.subject,
            since: at,
            run: runsOf(book, entry.run).at(-1)?.id ?? entry.run,
          });
        return undefined;
      case 'names': {
        const warnings = countNames(book, entry.shapes);
        return void addEffects(effectsFor(book, entry.run, warnings, opening), warnings);
      }
      case 'baseline':
        book.reconciled ??= { at, fingerprint: entry.fingerprint };
        return undefined;
      case 'open':
        return void openWithoutEvents(book, entry, at);
      case 'replayed':
        return void finishReplay(book, entry);
      case 'decide':
        return void decide(book, entry.run, entry.decision);
      case 'seal':
        return void book.runs.filter(({ id }) => id === entry.run).forEach((run) => (run.isSealed = true));
      case 'close':
        return close(book, entry.run, at);
    }
  }

  bookOf({ definition, dryRun }: Pick<RunsRecord, 'definition' | 'dryRun'>): Book {
    const known = this.books.find((book) => book.definition === definition && book.dryRun === dryRun);
    const book = known ?? {
      definition,
      dryRun,
      runs: [],
      counted: {},
      closed: [],
      carried: noEffects(),
      drops: [],
      shapes: [],
    };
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
  const labels = new Map<Run, BatchLabel>();
  for (const { offset, batch, index = 0, rejected, skipped, gaps = [] } of events) {
    if (offset <= (book.counted[source] ?? -1)) continue;
    book.counted[source] = offset;

    const label = batch === undefined ? undefined : batches[batch];
    const here = { ...opening, position: `${opening.position} ${offset}` };
    const ofBatch = label && batchRun(book, label, here);
    if (ofBatch) labels.set(ofBatch, label);
    // The sender wrote this event of the batch twice.
    if (ofBatch && !addToRanges(ofBatch.indexes, index)) continue;
    const run = ofBatch ?? openWindow(book, here);
    run[rejected ? 'rejected' : 'accepted'] += 1;
    if (skipped) run.skipped = (run.skipped ?? 0) + 1;
    for (const one of gaps) addGap(run.effects, one);
    if (run.accepted + run.rejected >= (run.size ?? windowLimit)) run.isSealed = true;
  }
  for (const [run, label] of labels) addLabel(run, label);
}

function addLabel(run: Run, { newestEventAt, members, isCrawl, summary }: BatchLabel): void {
  run.isCrawl ??= isCrawl;
  run.summary ??= summary;
  if (newestEventAt !== undefined)
    run.newestEventAt = Math.max(newestEventAt, run.newestEventAt ?? -Infinity);
  if (members) run.members = distinct([...(run.members ?? []), ...members]);
}

/** Effects can come before the count of their batch. Those that come after its report belong to the stream. */
function effectsFor(book: Book, id: string | undefined, effects: Effects, opening: Opening): Effects {
  const isExpected = id !== undefined && !book.closed.includes(id);
  const run =
    runsOf(book, id)[0] ??
    (isExpected ? open(book, id, 'batch', opening.at) : book.runs.find(({ kind }) => kind === 'window'));
  return (run ?? (isNews(effects) ? openWindow(book, opening) : undefined))?.effects ?? book.carried;
}

/** The open runs that go by this id, oldest first. There are several if a batch was sent again. */
function runsOf({ runs }: Book, id: string | undefined): Run[] {
  return id === undefined ? [] : runs.filter((run) => run.id === id || run.batchId === id);
}

/** The run that counts the next event of a batch. A batch that comes again after it was sealed is a new run. */
function batchRun(book: Book, { id, size, isCrawl }: BatchLabel, { at, position }: Opening): Run | undefined {
  let run = runsOf(book, id).at(-1);
  const hasEnded = run ? run.isSealed : book.closed.includes(id);
  // No crawl is sent twice under one id, so its late records are duplicates.
  if (hasEnded && isCrawl) return run;
  if (hasEnded) run = Object.assign(open(book, digest([id, position, at]), 'batch', at), { batchId: id });
  run ??= open(book, id, 'batch', at);
  run.size ??= size;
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

function openWithoutEvents(book: Book, entry: Extract<RunEntry, { type: 'open' }>, at: number): void {
  const { run: id, kind, fingerprint, approved } = entry;
  if (book.closed.includes(id) || book.runs.some((run) => run.id === id)) return;
  Object.assign(open(book, id, kind, at), { isSealed: kind !== 'replay', approved });
  if (fingerprint !== undefined) book.reconciled = { at, fingerprint };
}

function finishReplay(book: Book, entry: Extract<RunEntry, { type: 'replayed' }>): void {
  const { accepted, rejected, skipped, effects, removals } = entry;
  const run = book.runs.find(({ id }) => id === entry.run);
  if (!run || run.isSealed) return;
  Object.assign(run, { accepted, rejected, skipped, notInHistory: removals, isSealed: true });
  addEffects(run.effects, effects);
}

/** The first decision counts. A later one is from an owner that had lost the lock. */
function decide(book: Book, id: string, decision: Decision): void {
  const run = book.runs.find((open) => open.id === id);
  if (!run || run.decision) return;
  run.decision = decision;
  run.members = undefined;
  book.snapshotAt = decision.snapshotAt ?? book.snapshotAt;
  book.sweptAt = decision.sweptAt ?? book.sweptAt;
  book.sizes = decision.sizes ?? book.sizes;
  if (decision.ripeBefore !== undefined) book.drops = dropsInWaiting(book, decision.ripeBefore, run);
}

function close(book: Book, id: string, at: number): Report | undefined {
  const run = book.runs.find((open) => open.id === id);
  if (!run) return undefined;
  book.runs = book.runs.filter((open) => open !== run);
  if (run.kind !== 'window')
    book.closed = [...book.closed.filter((other) => other !== reportIdOf(run)), reportIdOf(run)].slice(
      -CLOSED_BATCHES_REMEMBERED,
    );

  if (!isWhole(run)) for (const drop of book.drops) drop.isUnproven ||= drop.run === id;

  const { kind, accepted, rejected, effects, size = 0, decision } = run;
  // A crawl's names are those that people gave.
  if (run.isCrawl) effects.gaps = effects.gaps.filter(({ code }) => code !== 'NAMES_MULTIPLYING');
  for (const one of decision?.gaps ?? []) addGap(effects, one);
  const read = accepted + rejected;
  if (read < size) addGap(effects, incompleteness(run));
  const status = statusOf(effects);
  if (status !== 'ERROR' && accepted > 0) book.goodAt = at;
  return {
    id: reportIdOf(run),
    definition: book.definition,
    kind: run.isCrawl ? 'crawl' : kind,
    status,
    dryRun: book.dryRun,
    startedAt: new Date(run.startedAt).toISOString(),
    finishedAt: new Date(at).toISOString(),
    events: { read, accepted, rejected },
    skippedEvents: run.skipped ?? 0,
    objects: effects.objects,
    gaps: sortBy(effects.gaps, ({ code }) => code).map((one) => ({ ...one, remedy: GAPS[one.code].remedy })),
    removals: decision?.removals ?? [],
    heldRemovals: decision?.held ?? [],
    crawl: run.summary && CrawlReport.parse(run.summary),
  };
}

function incompleteness(run: Run): Gap {
  const { accepted, rejected, size, isCrawl, batchId } = run;
  const arrived = `${accepted + rejected} of ${size} ${isCrawl ? 'records' : 'events'} arrived`;
  const again = batchId ? ' after the earlier batch of this id. They may be late, or duplicates' : '';
  return gap('INCOMPLETE_BATCH', reportIdOf(run), arrived + again);
}
