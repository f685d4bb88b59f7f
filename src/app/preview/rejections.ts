import { namesIn } from '../../engine/dead-letters/record-names.js';
import type { Verdict } from '../../engine/intake.js';
import { type Gap, GAPS } from '../../model/gaps.js';

const MOST_REJECTIONS = 1000;

export interface Rejection extends Gap {
  remedy: string;
  /** The names in the event, redacted. */
  names: string;
}

/** A preview writes no dead letters. It keeps the names in its first rejected events, so that its page can search them. */
export class Rejections {
  readonly items: Rejection[] = [];
  /** Whether some events, or some of their names, are missing. */
  isPartial = false;

  note(verdict: Verdict, event: Buffer | null): void {
    if (verdict.outcome !== 'rejected') return;
    const { reason } = verdict;
    // The omissions of such an event have its names.
    if (reason.code === 'JOB_NAMESPACE_NOT_ALLOWED') return;
    const found = this.items.length < MOST_REJECTIONS ? namesIn(event) : undefined;
    if (found) this.items.push({ ...reason, remedy: GAPS[reason.code].remedy, names: found.names });
    this.isPartial ||= found?.isPartial ?? true;
  }
}
