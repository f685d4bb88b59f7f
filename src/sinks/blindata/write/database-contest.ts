/**
 * A crawler may have stored `schema.table` where events say `database.schema.table`. That is the same table
 * unless two databases compete for it. Then the one that has it keeps it, and the other waits, until a mapping
 * names the winner. The contenders are stamped on the entity. Nothing here calls Blindata.
 */
import { distinct } from '../../../model/collections.js';
import { nameParts } from '../../../model/names/dataset-name.js';
import { type Entity, type Named, valuesOf, withValues } from '../client/objects.js';
import type { Place } from '../tenant/changes.js';
import { ORIGIN, STAMPS } from '../tenant/stamps.js';

interface Contender {
  subject: string;
  isMapped: boolean;
  database: string;
}

export interface Contest {
  /** The subject has the table, or may take it now. */
  hasTable: boolean;
  /** A mapping gives the table to another database. Taking it away is a removal, which a reconcile makes. */
  isOutranked: boolean;
  /** The databases that the table could be of. There are none once that is settled in the subject's favour. */
  candidates: string[];
}

export function contestFor(stored: Entity, subject: string, place: Place): Contest {
  const { database, isMapped } = contenderFor(subject, place);
  const rivals = rivalsOn(stored, { subject, database });
  const isRivalMapped = rivals.some((rival) => rival.isMapped);
  const isOutranked = place.mappedRival !== undefined || (isRivalMapped && !isMapped);
  const wins = !isOutranked && (rivals.length === 0 || (isMapped && !isRivalMapped));
  const hasTable =
    isShown(stored, database) || (wins && !rivals.some((one) => isShown(stored, one.database)));
  const candidates = [database, ...rivals.map((rival) => rival.database), place.mappedRival ?? []].flat();
  return { hasTable, isOutranked, candidates: wins && hasTable ? [] : distinct(candidates) };
}

export function entered(stored: Entity, subject: string, place: Place): Entity {
  const others = contendersOn(stored).filter((other) => other.subject !== subject);
  return withContenders(stored, [...others, contenderFor(subject, place)]);
}

/** The subjects of other databases that compete with this one. Their claims give them no say in the entity. */
export function rivalsOf(stored: Named, subject: string): string[] {
  const contender = contendersOn(stored).find((one) => one.subject === subject);
  return contender ? rivalsOn(stored, contender).map((rival) => rival.subject) : [];
}

/** Whether the subject competes for the entity, and does not have it. */
export function isWaiting(stored: Named, subject: string): boolean {
  return contendersOn(stored).some((one) => one.subject === subject && !isShown(stored, one.database));
}

/** Gives `revised` those contenders of `stored` that are among the subjects. */
export function withContendersOf<T extends Named>(revised: T, stored: Named, subjects: readonly string[]): T {
  return withContenders(
    revised,
    contendersOn(stored).filter(({ subject }) => subjects.includes(subject)),
  );
}

function contenderFor(subject: string, { database = '', ignoresCase, isDatabaseMapped }: Place): Contender {
  return {
    subject,
    isMapped: isDatabaseMapped === true,
    database: ignoresCase ? database.toLowerCase() : database,
  };
}

function rivalsOn(stored: Named, { subject, database }: Omit<Contender, 'isMapped'>): Contender[] {
  return contendersOn(stored).filter((other) => other.subject !== subject && other.database !== database);
}

/** The entity shows the full name of the table that has it. Where case is ignored, `database` is in lower case. */
function isShown(stored: Named, database: string): boolean {
  const [shown] = valuesOf(stored, ORIGIN.name).flatMap((name) => nameParts(name));
  return shown === database || shown?.toLowerCase() === database;
}

function contendersOn(stored: Named): Contender[] {
  return valuesOf(stored, STAMPS.database).map((stamp) => {
    const [subject = '', how, ...database] = stamp.split('/');
    return { subject, isMapped: how === 'mapped', database: database.join('/') };
  });
}

function withContenders<T extends Named>(entity: T, contenders: readonly Contender[]): T {
  const stamps = contenders.map(
    ({ subject, isMapped, database }) => `${subject}/${isMapped ? 'mapped' : 'matched'}/${database}`,
  );
  return withValues(entity, STAMPS.database, distinct(stamps));
}
