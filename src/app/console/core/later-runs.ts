/**
 * Decides whether a later report shows that a gap is mended. Only a run that did the same work again can show that.
 * A window of the stream never does, because it may not have met the gap's subject at all.
 */
import type { Gap, GapCode } from '../../../model/gaps.js';
import type { Removal } from '../../../model/removal.js';
import { OTHER_SUBJECTS } from '../../../model/other-subjects.js';
import type { Report } from '../../../model/report.js';

/** The gaps of an accepted event. Only its producer can mend them. */
export const EVENT_CODES: GapCode[] = ['INVALID_DATASET', 'INVALID_FACET', 'DUPLICATE_FIELD'];

/** A reconcile compares every subject with Blindata, and so meets each of these again. */
const RECONCILE_CODES: GapCode[] = [
  'UNMAPPED_NAMESPACE',
  'MAPPED_SYSTEM_NOT_FOUND',
  'ENTITY_NOT_FOUND',
  'JOB_SYSTEM_NOT_SHARED',
  'JOB_SYSTEM_NOT_FOUND',
  'AMBIGUOUS_DATABASE',
  'FLOW_END_MISSING',
  'CHECK_TARGET_MISSING',
  'QUERY_BUCKET_REFUSED',
  'WRITE_REFUSED',
  'ROWS_DISCARDED',
];
/** A replay judges all events again under today's rules. */
const REPLAY_CODES: GapCode[] = [
  'IGNORED_NAMESPACE',
  'FOREIGN_JOB',
  'JOB_NAMESPACE_NOT_ALLOWED',
  'HISTORY_INCOMPLETE',
];
/** These keep a crawl from reading a part of its source. */
const UNREAD_CODES: GapCode[] = [
  'GOOGLE_SIGN_IN_FAILED',
  'PINNED_SYSTEM_NOT_FOUND',
  'PROJECT_UNREADABLE',
  'LOCATION_UNREADABLE',
  'REPOSITORY_UNREADABLE',
  'NO_COMPILATION_RESULT',
  'JOBS_UNREADABLE',
];
const ENVIRONMENT_CODES: GapCode[] = [
  'COMPILATION_ERRORS',
  'METADATA_UNAVAILABLE',
  'LINEAGE_INCOMPLETE',
  'RUNS_UNREADABLE',
];
/** A run with one of these has not done all of its work. */
const UNFINISHED_CODES: GapCode[] = ['PROCESSING_FAILED', 'INCOMPLETE_BATCH', 'OFFSETS_LOST'];

const CHECKED: Record<Report['kind'], GapCode[]> = {
  window: [],
  batch: ['INCOMPLETE_BATCH', 'SNAPSHOT_NOT_APPLIED'],
  crawl: ['INCOMPLETE_BATCH', ...UNREAD_CODES, ...ENVIRONMENT_CODES],
  reconcile: RECONCILE_CODES,
  replay: [...RECONCILE_CODES, ...REPLAY_CODES],
  sweep: [],
  removal: [],
};

/** The kinds of run that decide each kind of removal anew. */
const DECIDED_BY: Record<Removal['reason'], Report['kind'][]> = {
  MISSING_FROM_SNAPSHOT: ['batch'],
  MISSING_FROM_CRAWL: ['crawl'],
  NOT_IN_HISTORY: ['replay'],
  STALE: ['sweep', 'reconcile'],
  DROPPED: ['sweep', 'reconcile'],
  MISPLACED: ['reconcile', 'replay'],
  WITHDRAWN: [],
};

/** What is kept of the run that had a gap. */
export interface EarlierRun extends Pick<Report, 'id' | 'definition' | 'kind' | 'dryRun' | 'finishedAt'> {
  environments: string[];
  /** What a crawl could not read. */
  unread: string[];
  heldFor: Removal['reason'][];
}

export function earlierRunOf(report: Report): EarlierRun {
  const { id, definition, kind, dryRun, finishedAt, crawl, heldRemovals } = report;
  const environments = crawl?.environments.map(({ name }) => name) ?? [];
  const heldFor = [...new Set(heldRemovals.map(({ reason }) => reason))];
  return { id, definition, kind, dryRun, finishedAt, environments, unread: unreadBy(report), heldFor };
}

export function codesCheckedBy({ kind }: Report): GapCode[] {
  return kind === 'window' ? [] : [...CHECKED[kind], 'REMOVAL_LIMIT_EXCEEDED'];
}

/** Says how the later run shows the gap to be mended, if it does. The gap has one of `codesCheckedBy(later)`. */
export function mendingBy(later: Report, gap: Gap, earlier: EarlierRun): string | undefined {
  if (later.definition !== earlier.definition || later.dryRun !== earlier.dryRun) return undefined;
  if (has(later, UNFINISHED_CODES)) return undefined;
  if (gap.code === 'REMOVAL_LIMIT_EXCEEDED') return decisionBy(later, earlier);

  // A report lists a few subjects per code. One that it counts among the others may be this gap's.
  const mayRecur = later.gaps.some(
    ({ code, subject }) =>
      code === gap.code && (subject === gap.subject || [subject, gap.subject].includes(OTHER_SUBJECTS)),
  );
  return !mayRecur && covers(later, gap, earlier)
    ? `A later ${later.kind} did the same work without it.`
    : undefined;
}

function covers(later: Report, { code }: Gap, earlier: EarlierRun): boolean {
  if (code === 'SNAPSHOT_NOT_APPLIED') return !has(later, [code]);
  if (later.kind === 'batch') return later.id === earlier.id;
  if (later.kind === 'crawl') {
    // A crawl of BigQuery's history has no environments, and reads each job only once.
    if (ENVIRONMENT_CODES.includes(code))
      return earlier.environments.length > 0 && readsAllOf(later, earlier);
    return earlier.kind === 'crawl' && readsNoLess(later, earlier);
  }
  // A run that was under way already may have passed the subject before the gap arose.
  if (later.startedAt < earlier.finishedAt) return false;
  if (REPLAY_CODES.includes(code)) return !has(later, ['HISTORY_INCOMPLETE']);
  return !has(later, ['WRITE_FAILED']);
}

function decisionBy(later: Report, earlier: EarlierRun): string | undefined {
  if (later.approves === earlier.id) return 'The held removals have been approved.';
  // A snapshot also sweeps, so the next snapshot decides on all that it held.
  const isSnapshotAgain = earlier.heldFor.includes('MISSING_FROM_SNAPSHOT') && later.kind === 'batch';
  const decides =
    (isSnapshotAgain || earlier.heldFor.every((reason) => DECIDED_BY[reason].includes(later.kind))) &&
    !has(later, ['SNAPSHOT_NOT_APPLIED', 'HISTORY_INCOMPLETE', 'COMPILATION_ERRORS']) &&
    (later.kind !== 'crawl' || readsAllOf(later, earlier));
  return decides ? `A later ${later.kind} has decided on the removals again.` : undefined;
}

function readsAllOf(later: Report, earlier: EarlierRun): boolean {
  const { environments = [], deleted = [] } = later.crawl ?? {};
  const read = new Set([...environments.map(({ name }) => name), ...deleted]);
  return readsNoLess(later, earlier) && earlier.environments.every((name) => read.has(name));
}

/** What the later crawl newly failed to read may hold the gap's subject. */
function readsNoLess(later: Report, earlier: EarlierRun): boolean {
  return later.crawl !== undefined && unreadBy(later).every((one) => earlier.unread.includes(one));
}

function unreadBy({ gaps }: Report): string[] {
  return gaps
    .filter(({ code }) => UNREAD_CODES.includes(code))
    .map(({ code, subject }) => `${code} ${subject}`);
}

function has({ gaps }: Report, codes: GapCode[]): boolean {
  return gaps.some(({ code }) => codes.includes(code));
}
