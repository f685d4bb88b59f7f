import type { Outcome } from '../../../model/report.js';
import { type Blindata, collect } from '../client/blindata.js';
import { type Draft, type Routine, valuesOf } from '../client/objects.js';
import type { Place, WantedEntity } from '../tenant/changes.js';
import { type Claimant, statedOn } from '../tenant/claims.js';
import {
  documentedAs,
  givenName,
  hasPeoplesWork,
  isCreatedByUs,
  looksTheSame,
  markedStale,
  namedAs,
  newObject,
  STAMPS,
} from '../tenant/stamps.js';

/** Stands in a routine that stays only for others. The old text may hold a secret. */
const WITHDRAWN = '-- Tributary no longer has this text.';

type Wanted = NonNullable<WantedEntity['routine']>;

interface Circumstances {
  claimant: Claimant;
  isNewJob: boolean;
  isJobGone: boolean;
  /** Another deployment has a job of this name. */
  isJobShared: boolean;
}

/** Makes the routine beside a job's entity hold the job's SQL or source code, or go if there is none. */
export async function syncRoutine(
  blindata: Blindata,
  place: Place,
  wanted: Wanted | undefined,
  circumstances: Circumstances,
): Promise<Outcome | undefined> {
  const { routines } = blindata;
  const { system, schema, name } = place;
  const { claimant, isNewJob, isJobGone } = circumstances;
  // A new job seldom has a routine already. If it does, the conflict brings the next attempt here.
  let [listed] = isNewJob ? [] : await collect(routines.list({ system: system.uuid, schema, name }));
  if (!isNewJob && (wanted ?? isJobGone)) listed ??= await findRenamed(blindata, place, wanted);
  if (listed && wanted && isRoutineInOrder(listed, name, wanted, claimant)) return 'unchanged';

  // A listing may leave out people's links, which a write would then delete.
  const stored = listed && (await routines.get(listed.uuid));
  if (!stored) {
    if (!wanted) return undefined;
    const draft = { ...newObject(name), system: { uuid: system.uuid }, schema, type: 'PROCEDURE' };
    await routines.create(claimedRoutine(draft, name, wanted, claimant));
    return 'created';
  }
  if (!wanted && !isCreatedByUs(stored)) return undefined;
  const revised = wanted
    ? claimedRoutine(stored, name, wanted, claimant)
    : releasedRoutine(stored, circumstances);
  if (!revised) {
    await routines.remove(stored.uuid);
    return 'removed';
  }
  if (looksTheSame(stored, revised)) return 'unchanged';
  await routines.replace(revised);
  return 'updated';
}

export function isRoutineInOrder(stored: Routine, name: string, wanted: Wanted, claimant: Claimant): boolean {
  return looksTheSame(stored, claimedRoutine(stored, name, wanted, claimant));
}

function claimedRoutine<T extends Draft<Routine>>(
  stored: T,
  name: string,
  wanted: Wanted,
  claimant: Claimant,
): T {
  const stated = claimant.stating(stored, wanted);
  if (!stated) return stored;
  const routine = documentedAs(stated, wanted, false);
  return isCreatedByUs(routine) ? { ...namedAs(routine, name), definition: wanted.definition } : routine;
}

/** Gives nothing if the routine should be deleted. */
function releasedRoutine(
  stored: Routine,
  { claimant, isJobGone, isJobShared }: Circumstances,
): Routine | undefined {
  const shownBy = statedOn(stored).at(-1);
  // Format version 1 did not note whose a routine is.
  if (shownBy === undefined && isJobShared) return stored;
  const routine = claimant.leaving(stored);
  if (claimant.isStatedByOthers(stored))
    return isJobGone || claimant.isForeign(shownBy) ? routine : { ...routine, definition: WITHDRAWN };
  return hasPeoplesWork(stored) ? { ...markedStale(routine), definition: WITHDRAWN } : undefined;
}

/** Format version 1 did not note the name that it gave. Its routine is known by its text, and by having no job. */
async function findRenamed(
  { routines, entities }: Blindata,
  { system: { uuid: system }, schema, name }: Place,
  wanted: Wanted | undefined,
): Promise<Routine | undefined> {
  const ours = await collect(routines.list({ system, schema }), isCreatedByUs);
  const renamed = ours.find((routine) => givenName(routine) === name);
  if (renamed || !wanted) return renamed;
  for (const routine of ours) {
    if (valuesOf(routine, STAMPS.name).length > 0 || routine.definition !== wanted.definition) continue;
    if ((await collect(entities.list({ system, schema, name: routine.name }))).length === 0) return routine;
  }
  return undefined;
}
