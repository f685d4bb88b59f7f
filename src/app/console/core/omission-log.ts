import { getOrAdd } from '../../../model/collections.js';
import type { Omission } from '../../../model/omission.js';
import type { Report } from '../../../model/report.js';
import type { Source } from './gap-log.js';
import { keepLatest } from './latest.js';

/** For each key of the configuration, so that what engines make for themselves crowds out nothing that people ignore. */
const MOST_PER_KEY = 20_000;
const MOST_OVERFLOWS = 100;

/** An omission, and the latest run that recorded it. */
export type LoggedOmission = Omission & { source: Source };

/** The latest names that rules left out. */
export class OmissionLog {
  /** Whether older names have been dropped. */
  hasOverflowed = false;
  private readonly byKey = new Map<string | undefined, Map<string, LoggedOmission>>();
  private readonly overflows = new Map<string, LoggedOmission>();

  add({ kind, definition, omissions = [] }: Report, source: Source): void {
    // A replay records all names anew, and says again where there are too many.
    for (const [key, overflow] of kind === 'replay' ? this.overflows : [])
      if (overflow.source.name === definition) this.overflows.delete(key);

    for (const omission of omissions) {
      const { ref, rules } = omission;
      const logged = { ...omission, source };
      if (ref) {
        const names = getOrAdd(this.byKey, rules[0]?.key, () => new Map<string, LoggedOmission>());
        const key = JSON.stringify([definition, ref, rules[0]]);
        if (keepLatest(names, key, logged, MOST_PER_KEY)) this.hasOverflowed = true;
      } else {
        keepLatest(this.overflows, JSON.stringify([definition, rules]), logged, MOST_OVERFLOWS);
      }
    }
  }

  /** Those that have a name. */
  named(): LoggedOmission[] {
    return [...this.byKey.values()].flatMap((names) => [...names.values()].reverse());
  }

  /** Those that say that a rule left out more names than were recorded. Newest first. */
  unnamed(): LoggedOmission[] {
    return [...this.overflows.values()].reverse();
  }
}
