import { type Blindata, collect } from '../../blindata/blindata.js';
import type { Draft, Routine } from '../../blindata/objects.js';
import type { Outcome } from '../../model/report.js';
import type { Place, WantedEntity } from '../resolve/changes.js';
import {
  documentedAs,
  hasPeoplesWork,
  isCreatedByUs,
  looksTheSame,
  markedStale,
  newObject,
} from './stamps.js';

/** Stands in a routine that stays only for what people added to it. The old text may hold a secret. */
const WITHDRAWN = '-- Tributary no longer has this text.';

/** Makes the routine beside a job's entity hold the job's SQL or source code, or go if there is none. */
export async function syncRoutine(
  { routines }: Blindata,
  { system, schema, name }: Place,
  wanted: WantedEntity['routine'],
  { isNewJob }: { isNewJob: boolean },
): Promise<Outcome | undefined> {
  // A new job seldom has a routine already. If it does, the conflict brings the next attempt here.
  const [listed] = isNewJob ? [] : await collect(routines.list({ system: system.uuid, schema, name }));
  const revise = <T extends Draft<Routine>>(routine: T): T =>
    wanted
      ? {
          ...documentedAs(routine, wanted, false),
          ...(isCreatedByUs(routine) && { definition: wanted.definition }),
        }
      : { ...markedStale(routine), definition: WITHDRAWN };

  if (listed && wanted && looksTheSame(listed, revise(listed))) return 'unchanged';
  // A listing may leave out people's links, which a write would then delete.
  const stored = listed && (await routines.get(listed.uuid));
  if (!stored) {
    if (!wanted) return undefined;
    await routines.create(
      revise({ ...newObject(name), system: { uuid: system.uuid }, schema, type: 'PROCEDURE' }),
    );
    return 'created';
  }
  if (!wanted && !isCreatedByUs(stored)) return undefined;
  if (!wanted && !hasPeoplesWork(stored)) {
    await routines.remove(stored.uuid);
    return 'removed';
  }
  const revised = revise(stored);
  if (looksTheSame(stored, revised)) return 'unchanged';
  await routines.replace(revised);
  return 'updated';
}
