import type { ExportReport } from '../../../engine/export/reports.js';
import type { Report } from '../../../model/report.js';

const MOST_RUNS = 2000;
const MOST_GAPS = 10_000;

/** The summary of a report that a list shows. `key` finds the whole report. */
export interface Run extends Pick<
  Report,
  'id' | 'definition' | 'kind' | 'status' | 'dryRun' | 'finishedAt' | 'events'
> {
  key: string;
  codes: string[];
}

/** A gap, and the latest run that had it. A write to a destination has no page, and so no `key`. */
export type Finding = Report['gaps'][number] & {
  source: { name: string; id: string; finishedAt: string; key?: string };
};

export type Write = Pick<ExportReport, 'destination' | 'status' | 'finishedAt'>;

/** The latest runs and distinct gaps. Gaps outlive their runs here, because a gap may be reported only once. */
export class RunLog {
  readonly lastWrites = new Map<string, Write>();
  private readonly runs = new Map<string, Run>();
  private readonly gaps = new Map<string, Finding>();
  private readonly lastRuns = new Map<string, Run>();

  /** Takes reports oldest first. One that is delivered twice counts once. */
  add(key: string, report: Report): void {
    const { id, definition, kind, status, dryRun, startedAt, finishedAt, events, gaps } = report;
    const codes = [...new Set(gaps.map(({ code }) => code))];
    const run = { key, id, definition, kind, status, dryRun, finishedAt, events, codes };
    this.lastRuns.set(definition, run);
    keepLatest(this.runs, JSON.stringify([definition, dryRun, id, startedAt]), run, MOST_RUNS);
    this.addGaps(gaps, { name: definition, id, finishedAt, key });
  }

  addWrite({ destination, id, status, finishedAt, gaps }: ExportReport): void {
    this.lastWrites.set(destination, { destination, status, finishedAt });
    this.addGaps(gaps, { name: destination, id, finishedAt });
  }

  lastOf(definition: string): Run | undefined {
    return this.lastRuns.get(definition);
  }

  /** Newest first. */
  latest(): Run[] {
    return [...this.runs.values()].reverse();
  }

  /** Newest first. */
  findings(): Finding[] {
    return [...this.gaps.values()].reverse();
  }

  private addGaps(gaps: Report['gaps'], source: Finding['source']): void {
    for (const gap of gaps) {
      const key = JSON.stringify([source.name, gap.code, gap.subject, gap.message]);
      keepLatest(this.gaps, key, { ...gap, source }, MOST_GAPS);
    }
  }
}

export function keepLatest<T>(map: Map<string, T>, key: string, value: T, most: number): void {
  map.delete(key);
  map.set(key, value);
  if (map.size > most) map.delete(map.keys().next().value as string);
}
