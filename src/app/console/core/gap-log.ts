import type { LastRun } from '../../../model/activity.js';
import { getOrAdd } from '../../../model/collections.js';
import type { Gap, GapCode } from '../../../model/gaps.js';
import type { GapOrigin, Report } from '../../../model/report.js';
import { keepLatest } from './latest.js';
import { codesCheckedBy, type EarlierRun, earlierRunOf, EVENT_CODES, mendingBy } from './later-runs.js';

export const MOST_GAPS = 10_000;

/** A run, or a write to a destination. A write has no page, and so no `key`. */
export interface Source {
  name: string;
  id: string;
  finishedAt: string;
  key?: string;
}

/** A gap, and the latest run that had it. */
export type Finding = Report['gaps'][number] & { source: Source };

export interface LoggedGap {
  finding: Finding;
  /** Absent for a write to a destination. */
  run?: EarlierRun;
  origin?: GapOrigin;
  /** What has shown that the gap is no longer there. */
  mended?: string;
}

export function gapKey({ code, subject }: Pick<Gap, 'code' | 'subject'>): string {
  return `${code} ${subject}`;
}

/** The latest distinct gaps, and which of them later runs have shown to be mended. */
export class GapLog {
  /** Whether older gaps have been dropped. */
  hasOverflowed = false;
  private readonly gaps = new Map<string, LoggedGap>();
  /** The keys of the gaps that are not known to be mended, so that a report looks only at the codes that it checks. */
  private readonly openByCode = new Map<GapCode, Set<string>>();

  addRun(report: Report, source: Source): void {
    for (const logged of this.open(codesCheckedBy(report)))
      logged.mended = logged.run && mendingBy(report, logged.finding, logged.run);

    const run = earlierRunOf(report);
    for (const gap of report.gaps) {
      // A replay reads old events, whose gaps say nothing of what the producer sends today.
      const isOldNews =
        report.kind === 'replay' && EVENT_CODES.includes(gap.code) && this.find(source.name, gap);
      const origin = report.gapOrigins?.find((one) => gapKey(one) === gapKey(gap));
      if (!isOldNews) this.put({ finding: { ...gap, source }, run, origin });
    }
  }

  addWrite(gaps: Report['gaps'], source: Source): void {
    for (const gap of gaps) this.put({ finding: { ...gap, source } });
  }

  /** `name` is that of a definition or a destination. */
  find(name: string, gap: Gap): LoggedGap | undefined {
    return this.gaps.get(`${name} ${gapKey(gap)}`);
  }

  /** Newest first. */
  latest(): LoggedGap[] {
    return [...this.gaps.values()].reverse();
  }

  /** The gaps with these codes that are not known to be mended. */
  open(codes: readonly GapCode[]): LoggedGap[] {
    const found: LoggedGap[] = [];
    for (const keys of codes.flatMap((code) => this.openByCode.get(code) ?? [])) {
      for (const key of keys) {
        const logged = this.gaps.get(key);
        if (logged && !logged.mended) found.push(logged);
        else keys.delete(key);
      }
    }
    return found;
  }

  private put(logged: LoggedGap): void {
    const { finding } = logged;
    const key = `${finding.source.name} ${gapKey(finding)}`;
    if (keepLatest(this.gaps, key, logged, MOST_GAPS)) this.hasOverflowed = true;
    const keys = getOrAdd(this.openByCode, finding.code, () => new Set<string>()).add(key);
    // `open` also drops the keys of the gaps that have left the log.
    if (keys.size > 2 * MOST_GAPS) this.open([finding.code]);
  }
}

export const MENDED_BY_JOB_RUN = 'A later run of its job has completed without it.';

/** Every event with a gap reports it again. So a whole job run after the last such event was free of the gap. */
export function hasRunSince({ origin }: LoggedGap, lastRun: LastRun | undefined): boolean {
  return (
    origin !== undefined && lastRun?.state === 'COMPLETE' && (lastRun.startedAt ?? lastRun.at) > origin.at
  );
}
