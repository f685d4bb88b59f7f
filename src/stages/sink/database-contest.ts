/**
 * A crawler may have stored `schema.table` where events say `database.schema.table`. That is the same
 * table unless two databases compete for it. Then neither gets it, whichever came first, until a mapping
 * names one. The contenders are stamped on the entity. Nothing here calls Blindata.
 */
import type { Entity } from '../../blindata/objects.js';
import { valuesOf, withValues } from '../../blindata/properties.js';
import { distinct } from '../../model/collections.js';
import type { Place } from '../resolve/changes.js';
import { released, type Terms } from './revise.js';
import { STAMPS } from './stamps.js';

export interface Contender {
  subject: string;
  isMapped: boolean;
  database: string;
}

export function contenderFor(
  subject: string,
  { database = '', ignoresCase, isDatabaseMapped }: Place,
): Contender {
  return {
    subject,
    isMapped: isDatabaseMapped === true,
    database: ignoresCase ? database.toLowerCase() : database,
  };
}

export function rivalsOf(stored: Entity, { subject, database }: Contender): Contender[] {
  return contendersOn(stored).filter((other) => other.subject !== subject && other.database !== database);
}

export function entered(stored: Entity, contender: Contender): Entity {
  const others = contendersOn(stored).filter(({ subject }) => subject !== contender.subject);
  const stamps = [...others, contender].map(
    ({ subject, isMapped, database }) => `${subject}/${isMapped ? 'mapped' : 'matched'}/${database}`,
  );
  return withValues(stored, STAMPS.database, distinct(stamps));
}

/** The entity as its crawler had it. */
export function vacated(stored: Entity, terms: Terms): Entity {
  return released(stored, { ...terms, claims: valuesOf(stored, STAMPS.claim) }) ?? stored;
}

/** Vacated but for the stamps, so that the entity is looked at again when a contender leaves. */
export function contested(stored: Entity, contender: Contender, terms: Terms): Entity {
  const claimed = withValues(
    vacated(stored, terms),
    STAMPS.claim,
    distinct([...valuesOf(stored, STAMPS.claim), ...terms.claims]),
  );
  return entered(withValues(claimed, STAMPS.database, valuesOf(stored, STAMPS.database)), contender);
}

function contendersOn(stored: Entity): Contender[] {
  return valuesOf(stored, STAMPS.database).map((stamp) => {
    const [subject = '', how, ...database] = stamp.split('/');
    return { subject, isMapped: how === 'mapped', database: database.join('/') };
  });
}
