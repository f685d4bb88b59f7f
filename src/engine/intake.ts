import { getOrAdd, groupBy } from '../model/collections.js';
import { Gap } from '../model/gaps.js';
import { ManyFailures } from '../model/history/many-failures.js';
import { pastOfFact } from '../model/history/remember.js';
import type { Omission } from '../model/omission.js';
import { type Ref, subjectId } from '../model/ref.js';
import type { GapOrigin } from '../model/report.js';
import { ofKind } from '../model/statement.js';
import { join, type Subject } from '../model/subject.js';
import type { EventTime } from '../model/time.js';
import { type Definition, takesSnapshots } from './definition.js';
import type { Delivery } from './facts.js';
import type { BatchLabel, Read } from './records.js';

export type Verdict =
  | { outcome: 'accepted'; at: EventTime; job?: Ref; facts: Subject[]; gaps: Gap[]; omissions?: Omission[] }
  | { outcome: 'rejected'; reason: Gap; omissions?: Omission[] }
  | { outcome: 'skipped'; omissions?: Omission[] }
  | { outcome: 'for another definition' };

/** An event that this deployment exported is only counted, because the catalog already has all that it says. */
export function isDeadLetter(verdict: Verdict): verdict is Extract<Verdict, { outcome: 'rejected' }> {
  return verdict.outcome === 'rejected' && verdict.reason.code !== 'OWN_EVENT';
}

export interface BatchMember extends Pick<BatchLabel, 'id' | 'size' | 'isCrawl' | 'summary'> {
  index: number;
}

function originOf(verdict: Verdict): GapOrigin | undefined {
  return verdict.outcome === 'accepted' && verdict.job
    ? { job: subjectId(verdict.job), at: verdict.at }
    : undefined;
}

/** Gathers the verdicts on a stretch of one source into facts for merge and a count for the run. */
export class Intake {
  readonly read: Read;
  private readonly factsByRun = new Map<string | undefined, Subject[][]>();

  constructor(
    private readonly definition: Definition,
    source: string,
  ) {
    this.read = {
      type: 'read',
      source,
      windowLimit: definition.rules.limits.maxEventsPerRun,
      batches: [],
      events: [],
    };
  }

  add(offset: number, member: BatchMember | undefined, verdict: Verdict): void {
    if (verdict.outcome === 'for another definition') return;
    const omissions = verdict.omissions?.length ? verdict.omissions : undefined;
    if (verdict.outcome === 'skipped') {
      this.read.events.push({ offset, rejected: true, skipped: true, omissions });
      return;
    }
    const gaps = verdict.outcome === 'rejected' ? [verdict.reason] : verdict.gaps;
    this.read.events.push({
      offset,
      batch: member && this.batchNumber(member),
      index: member?.index,
      rejected: verdict.outcome === 'rejected' || undefined,
      gaps: gaps.length > 0 ? gaps : undefined,
      origin: gaps.length > 0 ? originOf(verdict) : undefined,
      omissions,
    });
    if (verdict.outcome === 'rejected') return;
    getOrAdd(this.factsByRun, member?.id, () => []).push(verdict.facts);
    const batch = member && this.read.batches[this.batchNumber(member)];
    if (!batch) return;
    batch.summary ??= member.summary;
    batch.newestEventAt = Math.max(verdict.at, batch.newestEventAt ?? -Infinity);
    if (!takesSnapshots(this.definition)) return;
    batch.members ??= [];
    for (const { ref, statements } of verdict.facts) {
      if (ofKind(statements, 'description').length > 0) batch.members.push(subjectId(ref));
    }
  }

  /** Joining here already is safe, and sends a table that many events name only once. */
  deliveries(): Delivery[] {
    return Array.from(this.factsByRun, ([run, ofEvents]) => {
      const failures = new ManyFailures(ofEvents.flat());
      const bySubject = groupBy(ofEvents.flat(), ({ ref }) => subjectId(ref));
      const facts = Array.from(bySubject, ([id, parts]) => {
        const [[{ ref }], all] = [parts, parts.flatMap((part) => part.statements)];
        // The join would forget all but a check's latest results.
        if (ref.type === 'check') return { id, ref, statements: all };
        const joined = join(ref, all);
        return { id, ...joined, past: pastOfFact(joined, all, failures.of(joined)) };
      });
      return { cause: { definition: this.definition.name, run }, facts };
    });
  }

  private batchNumber({ id, size, isCrawl }: BatchMember): number {
    const known = this.read.batches.findLastIndex((batch) => batch.id === id);
    return known >= 0 ? known : this.read.batches.push({ id, size, isCrawl }) - 1;
  }
}
