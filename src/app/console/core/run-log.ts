import type { ExportReport } from '../../../engine/export/reports.js';
import { OTHER_SUBJECTS } from '../../../model/other-subjects.js';
import type { Report } from '../../../model/report.js';
import { GapLog, gapKey } from './gap-log.js';
import type { Letter } from './knowledge.js';
import { keepLatest } from './latest.js';
import { OmissionLog } from './omission-log.js';

const MOST_RUNS = 2000;
/** A window is opened by the count of its first event, which comes a little after that event's dead letter. */
const OPENING_DELAY_MS = 60_000;

/** The summary of a report that a list shows. `key` finds the whole report. */
export interface Run extends Pick<
  Report,
  'id' | 'definition' | 'kind' | 'status' | 'dryRun' | 'finishedAt' | 'events'
> {
  key: string;
  codes: string[];
}

export type Write = Pick<ExportReport, 'destination' | 'status' | 'finishedAt'>;

/** A run, with what ties dead letters to it. */
interface Entry extends Pick<Report, 'startedAt' | 'rejectedOffsets'> {
  run: Run;
  gapKeys: Set<string>;
}

/** What the reports say. Gaps and omissions outlive their runs here, because each may be reported only once. */
export class RunLog {
  readonly gaps = new GapLog();
  readonly omissions = new OmissionLog();
  readonly lastWrites = new Map<string, Write>();
  /** When the oldest run that has a report began. */
  since?: string;
  private readonly entries = new Map<string, Entry>();
  private readonly lastRuns = new Map<string, Run>();

  /** Takes reports oldest first. One that is delivered twice counts once. */
  add(key: string, report: Report): void {
    const { id, definition, kind, status, dryRun, startedAt, finishedAt, events, gaps } = report;
    const codes = [...new Set(gaps.map(({ code }) => code))];
    const run = { key, id, definition, kind, status, dryRun, finishedAt, events, codes };
    const identity = JSON.stringify([definition, dryRun, id, startedAt]);
    if (this.entries.has(identity)) return;

    this.since ??= startedAt;
    this.lastRuns.set(definition, run);
    const gapKeys = new Set(gaps.map(gapKey));
    keepLatest(
      this.entries,
      identity,
      { run, startedAt, rejectedOffsets: report.rejectedOffsets, gapKeys },
      MOST_RUNS,
    );
    const source = { name: definition, id, finishedAt, key };
    this.gaps.addRun(report, source);
    this.omissions.add(report, source);
  }

  addWrite({ destination, id, status, finishedAt, gaps }: ExportReport): void {
    this.lastWrites.set(destination, { destination, status, finishedAt });
    this.gaps.addWrite(gaps, { name: destination, id, finishedAt });
  }

  lastOf(definition: string): Run | undefined {
    return this.lastRuns.get(definition);
  }

  /** Newest first. */
  latest(): Run[] {
    return Array.from(this.entries.values(), ({ run }) => run).reverse();
  }

  /** The run that reported the dead letter. There is none while it is open, or if a destination refused the record. */
  runOf(letter: Letter): Run | undefined {
    if (letter.destination !== undefined) return undefined;
    const entries = [...this.entries.values()].filter(
      ({ run }) => !run.dryRun && run.definition === (letter.definition ?? run.definition),
    );
    // The events of batches and of the stream can alternate in one partition.
    const counted = entries.filter((entry) => hasRejected(entry, letter)).map(({ run }) => run);
    const own = counted.find(({ id, kind }) => (letter.batch ? id === letter.batch : kind === 'window'));
    return own ?? counted[0] ?? entries.find((entry) => hasGapOf(entry, letter))?.run;
  }

  /** Those of the dead letters that the run reported. */
  lettersOf(key: string, letters: readonly Letter[]): Letter[] {
    const entry = [...this.entries.values()].find(({ run }) => run.key === key);
    if (!entry) return [];
    return letters.filter(
      (letter) => (hasRejected(entry, letter) || hasGapOf(entry, letter)) && this.runOf(letter) === entry.run,
    );
  }
}

function hasRejected({ rejectedOffsets }: Entry, { source: { topic, partition, offset } }: Letter): boolean {
  const range = rejectedOffsets?.[`${topic}[${partition}]`];
  return range !== undefined && range.from <= offset && offset <= range.to;
}

/** A sink's dead letters, and those of an earlier release, are known to their runs only by their gaps. */
function hasGapOf({ run, startedAt, gapKeys }: Entry, letter: Letter): boolean {
  const { code, writtenAt } = letter;
  return (
    (gapKeys.has(gapKey(letter)) || gapKeys.has(gapKey({ code, subject: OTHER_SUBJECTS }))) &&
    Date.parse(startedAt) - OPENING_DELAY_MS <= writtenAt &&
    writtenAt <= Date.parse(run.finishedAt)
  );
}
