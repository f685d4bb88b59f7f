/**
 * The state machine of runs, as a pure reducer of the `runs` topic. `coordinator.ts` appends the entries that move it on.
 *
 *   read or open ─► open ─(seal, or last event)─► sealed ─(decide)─► decided ─(close)─► report
 *
 * A window of the stream decides nothing, and goes from sealed straight to its report.
 */
import { distinct } from '../../model/collections.js';
import { CrawlReport } from '../../model/crawl.js';
import { digest } from '../../model/digest.js';
import { Gap, gap } from '../../model/gaps.js';
import { addOmissions } from '../../model/omission.js';
import {
  addEffects,
  addGap,
  Effects,
  type GapOrigin,
  isNews,
  noEffects,
  Report,
  reportedGaps,
  statusOf,
} from '../../model/report.js';
import {
  BatchLabel,
  Decision,
  Ranges,
  type Read,
  type Run,
  RunEntry,
  RunsRecord,
  RunState,
} from '../records.js';

const CLOSED_BATCHES_REMEMBERED = 100;
const NAMES_BEFORE_WARNING = 25;
const SHAPES_REMEMBERED = 200;

/**
 * Folds entries into open runs and final reports. It reads no clock and makes no decision: times and
 * decisions are entries too, so any instance that reads the same entries gives the same reports.
 */
export class RunReducer {
  constructor(readonly states: RunState[] = []) {}

  /** `position` is the entry's place in the log. Gives the report of a run that the entry closes. */
  apply(record: RunsRecord, position: string): Report | undefined {
    const { at, entry } = record;
    const state = this.stateOf(record);
    state.goodAt ??= at;
    const opening: Opening = { at, position };
    switch (entry.type) {
      case 'read':
        count(state, entry, opening);
        break;
      case 'effects':
        addEffects(effectsFor(state, entry.run, entry.effects, opening), entry.effects);
        break;
      case 'drop':
        noteDrop(state, entry, at);
        break;
      case 'names': {
        const warnings = countNames(state, entry.shapes);
        addEffects(effectsFor(state, entry.run, warnings, opening), warnings);
        break;
      }
      case 'baseline':
        state.reconciled ??= { at, fingerprint: entry.fingerprint };
        break;
      case 'open':
        openWithoutEvents(state, entry, at);
        break;
      case 'replayed':
        finishReplay(state, entry);
        break;
      case 'decide':
        decide(state, entry.run, entry.decision);
        break;
      case 'seal':
        for (const run of state.runs) if (run.id === entry.run) run.isSealed = true;
        break;
      case 'close':
        return close(state, entry.run, at);
    }
    return undefined;
  }

  stateOf({ definition, dryRun }: Pick<RunsRecord, 'definition' | 'dryRun'>): RunState {
    const known = this.states.find((state) => state.definition === definition && state.dryRun === dryRun);
    const state = known ?? {
      definition,
      dryRun,
      runs: [],
      counted: {},
      closed: [],
      carried: noEffects(),
      drops: [],
      shapes: [],
    };
    if (!known) this.states.push(state);
    return state;
  }
}

interface Opening {
  at: number;
  position: string;
}

/** Counts by offset, so that a stretch of the source that is delivered again counts once. */
function count(state: RunState, { source, events, batches, windowLimit }: Read, opening: Opening): void {
  const labels = new Map<Run, BatchLabel>();
  for (const { offset, batch, index = 0, rejected, skipped, gaps = [], origin, omissions } of events) {
    if (offset <= (state.counted[source] ?? -1)) continue;
    state.counted[source] = offset;

    const label = batch === undefined ? undefined : batches[batch];
    const here = { ...opening, position: `${opening.position} ${offset}` };
    const ofBatch = label && batchRun(state, label, here);
    if (ofBatch) labels.set(ofBatch, label);
    // The sender wrote this event of the batch twice.
    if (ofBatch && !addToRanges(ofBatch.indexes, index)) continue;
    const run = ofBatch ?? openWindow(state, here);
    run[rejected ? 'rejected' : 'accepted'] += 1;
    if (skipped) run.skipped = (run.skipped ?? 0) + 1;
    else if (rejected && !state.dryRun) noteRejection(run, source, offset);
    for (const one of gaps) {
      addGap(run.effects, one);
      if (origin) noteOrigin(run, one, origin);
    }
    addOmissions(run.effects, omissions);
    if (run.accepted + run.rejected >= (run.size ?? windowLimit)) run.isSealed = true;
  }
  for (const [run, label] of labels) addLabel(run, label);
}

/** The offsets tie a dead letter to its run. */
function noteRejection(run: Run, source: string, offset: number): void {
  const partition = source.slice(0, source.indexOf(']') + 1);
  const offsets = (run.rejectedOffsets ??= {});
  const { from = offset, to = offset } = offsets[partition] ?? {};
  offsets[partition] = { from: Math.min(from, offset), to: Math.max(to, offset) };
}

/** Only the gaps that have a row of their own in the report get an origin, so the list is bounded as the rows are. */
function noteOrigin(run: Run, { code, subject }: Gap, origin: GapOrigin): void {
  const isSame = (other: Pick<Gap, 'code' | 'subject'>): boolean =>
    other.code === code && other.subject === subject;
  const known = run.gapOrigins?.find(isSame);
  if (known && origin.at > known.at) Object.assign(known, origin);
  if (!known && run.effects.gaps.some(isSame)) (run.gapOrigins ??= []).push({ code, subject, ...origin });
}

function addLabel(run: Run, { newestEventAt, members, isCrawl, summary }: BatchLabel): void {
  run.isCrawl ??= isCrawl;
  run.summary ??= summary;
  if (newestEventAt !== undefined)
    run.newestEventAt = Math.max(newestEventAt, run.newestEventAt ?? -Infinity);
  if (members) run.members = distinct([...(run.members ?? []), ...members]);
}

/** Effects can come before the count of their batch. Those that come after its report belong to the stream. */
function effectsFor(state: RunState, id: string | undefined, effects: Effects, opening: Opening): Effects {
  const isExpected = id !== undefined && !state.closed.includes(id);
  const run =
    runsOf(state, id)[0] ??
    (isExpected ? open(state, id, 'batch', opening.at) : state.runs.find(({ kind }) => kind === 'window'));
  return (run ?? (isNews(effects) ? openWindow(state, opening) : undefined))?.effects ?? state.carried;
}

/** The open runs that go by this id, oldest first. There are several if a batch was sent again. */
function runsOf({ runs }: RunState, id: string | undefined): Run[] {
  return id === undefined ? [] : runs.filter((run) => run.id === id || run.batchId === id);
}

/** The run that counts the next event of a batch. A batch that comes again after it was sealed is a new run. */
function batchRun(
  state: RunState,
  { id, size, isCrawl }: BatchLabel,
  { at, position }: Opening,
): Run | undefined {
  let run = runsOf(state, id).at(-1);
  const hasEnded = run ? run.isSealed : state.closed.includes(id);
  // No crawl is sent twice under one id, so its late records are duplicates.
  if (hasEnded && isCrawl) return run;
  if (hasEnded) run = Object.assign(open(state, digest([id, position, at]), 'batch', at), { batchId: id });
  run ??= open(state, id, 'batch', at);
  run.size ??= size;
  return run;
}

function openWindow(state: RunState, { at, position }: Opening): Run {
  const current = state.runs.find(({ kind, isSealed }) => kind === 'window' && !isSealed);
  if (current) return current;
  const run = open(state, digest([state.definition, position, at]), 'window', at);
  run.effects = state.carried;
  state.carried = noEffects();
  return run;
}

function open(state: RunState, id: string, kind: Run['kind'], startedAt: number): Run {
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
  state.runs.push(run);
  return run;
}

/** Starts the subject's grace period anew, or ends it if the subject has been created again. */
function noteDrop(state: RunState, entry: Extract<RunEntry, { type: 'drop' }>, at: number): void {
  const { subject } = entry;
  const earlier = state.drops.find((drop) => drop.subject === subject);
  state.drops = state.drops.filter((drop) => drop !== earlier);
  if (!entry.isDropped) return;
  const run = runsOf(state, entry.run).at(-1);
  // To a replay or a takeover a subject can be new although it has long had an entity.
  const isShortLived = run && reconciles(run) ? undefined : (entry.isShortLived ?? earlier?.isShortLived);
  state.drops.push({ subject, since: at, run: run?.id ?? entry.run, isShortLived });
}

function openWithoutEvents(state: RunState, entry: Extract<RunEntry, { type: 'open' }>, at: number): void {
  const { run: id, kind, fingerprint, approved, approves } = entry;
  if (state.closed.includes(id) || state.runs.some((run) => run.id === id)) return;
  const hasNewRules =
    (fingerprint !== undefined && fingerprint !== state.reconciled?.fingerprint) || undefined;
  Object.assign(open(state, id, kind, at), { isSealed: kind !== 'replay', approved, approves, hasNewRules });
  if (fingerprint !== undefined) state.reconciled = { at, fingerprint };
}

function finishReplay(state: RunState, entry: Extract<RunEntry, { type: 'replayed' }>): void {
  const { accepted, rejected, skipped, effects, removals } = entry;
  const run = state.runs.find(({ id }) => id === entry.run);
  if (!run || run.isSealed) return;
  Object.assign(run, { accepted, rejected, skipped, notInHistory: removals, isSealed: true });
  addEffects(run.effects, effects);
}

/** The first decision counts. A later one is from an owner that had lost the lock. */
function decide(state: RunState, id: string, decision: Decision): void {
  const run = state.runs.find((open) => open.id === id);
  if (!run || run.decision) return;
  run.decision = decision;
  run.members = undefined;
  state.snapshotAt = decision.snapshotAt ?? state.snapshotAt;
  state.sweptAt = decision.sweptAt ?? state.sweptAt;
  state.ripeBefore = decision.ripeBefore ?? state.ripeBefore;
  state.sizes = decision.sizes ?? state.sizes;
  if (decision.ripeBefore !== undefined) state.drops = dropsInWaiting(state, decision.ripeBefore, run);
}

function close(state: RunState, id: string, at: number): Report | undefined {
  const run = state.runs.find((open) => open.id === id);
  if (!run) return undefined;
  state.runs = state.runs.filter((open) => open !== run);
  if (run.kind !== 'window')
    state.closed = [...state.closed.filter((other) => other !== reportIdOf(run)), reportIdOf(run)].slice(
      -CLOSED_BATCHES_REMEMBERED,
    );

  if (!isWhole(run)) for (const drop of state.drops) drop.isUnproven ||= drop.run === id;

  const { kind, accepted, rejected, effects, size = 0, decision } = run;
  // A crawl's names are those that people gave.
  if (run.isCrawl) effects.gaps = effects.gaps.filter(({ code }) => code !== 'NAMES_MULTIPLYING');
  for (const one of decision?.gaps ?? []) addGap(effects, one);
  const read = accepted + rejected;
  if (read < size) addGap(effects, incompleteness(run));
  const status = statusOf(effects);
  if (status !== 'ERROR' && accepted > 0) state.goodAt = at;
  return {
    id: reportIdOf(run),
    definition: state.definition,
    kind: run.isCrawl ? 'crawl' : kind,
    status,
    dryRun: state.dryRun,
    startedAt: new Date(run.startedAt).toISOString(),
    finishedAt: new Date(at).toISOString(),
    events: { read, accepted, rejected },
    skippedEvents: run.skipped ?? 0,
    objects: effects.objects,
    gaps: reportedGaps(effects),
    removals: decision?.removals ?? [],
    heldRemovals: decision?.held ?? [],
    crawl: run.summary && CrawlReport.parse(run.summary),
    omissions: effects.omissions,
    gapOrigins: run.gapOrigins,
    rejectedOffsets: run.rejectedOffsets,
    approves: run.approves,
  };
}

function incompleteness(run: Run): Gap {
  const { accepted, rejected, size, isCrawl, batchId } = run;
  const arrived = `${accepted + rejected} of ${size} ${isCrawl ? 'records' : 'events'} arrived`;
  const again = batchId ? ' after the earlier batch of this id. They may be late, or duplicates' : '';
  return gap('INCOMPLETE_BATCH', reportIdOf(run), arrived + again);
}

/** Adds the number, and says whether it is new. */
function addToRanges(ranges: Ranges, number: number): boolean {
  if (ranges.some(({ from, to }) => from <= number && number <= to)) return false;
  const before = ranges.find(({ to }) => to === number - 1);
  const afterIndex = ranges.findIndex(({ from }) => from === number + 1);
  const [after] = afterIndex < 0 ? [] : ranges.splice(afterIndex, 1);
  const to = after?.to ?? number;
  if (before) before.to = to;
  else ranges.push({ from: number, to });
  return true;
}

export function reportIdOf({ id, batchId }: Run): string {
  return batchId ?? id;
}

/** Whether all the events of a batch have had their effect. */
export function isWhole({ kind, accepted, size, effects }: Run): boolean {
  return (
    kind !== 'batch' || (accepted === size && !effects.gaps.some(({ code }) => code === 'PROCESSING_FAILED'))
  );
}

export function reconciles({ kind }: Run): boolean {
  return kind === 'reconcile' || kind === 'replay';
}

/** The drops that are safe from a sweep: unproven, in their grace period, or in another batch that is still open. */
export function dropsInWaiting(
  { drops, runs }: RunState,
  ripeBefore: number,
  sweeping?: Run,
): RunState['drops'] {
  const isOpen = (id: string | undefined): boolean =>
    id !== sweeping?.id && runs.some((run) => run.id === id);
  return drops.filter(({ since, run, isUnproven }) => isUnproven || since > ripeBefore || isOpen(run));
}

export function hasRipeDrop(state: RunState, ripeBefore: number, sweeping?: Run): boolean {
  return dropsInWaiting(state, ripeBefore, sweeping).length < state.drops.length;
}

/** Counts new names by their shape, across runs, and warns of each shape that keeps growing. */
function countNames(state: RunState, added: RunState['shapes']): Effects {
  const warnings = noEffects();
  for (const { namespace, shape, count: more } of added) {
    const known = state.shapes.find((one) => one.namespace === namespace && one.shape === shape);
    const count = (known?.count ?? 0) + more;
    state.shapes = [...state.shapes.filter((one) => one !== known), { namespace, shape, count }].slice(
      -SHAPES_REMEMBERED,
    );
    if (count >= NAMES_BEFORE_WARNING)
      addGap(warnings, gap('NAMES_MULTIPLYING', namespace, `${count} names so far are like ${shape}`), more);
  }
  return warnings;
}
