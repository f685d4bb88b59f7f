/** What a stored entity becomes under a change. Nothing here calls Blindata. */
import type { Draft, Entity, Field } from '../../blindata/objects.js';
import { valuesOf, withValues } from '../../blindata/properties.js';
import { distinct } from '../../model/collections.js';
import { columnFinder } from '../../model/columns.js';
import type { Place, WantedEntity } from '../resolve/changes.js';
import {
  documentedAs,
  hasPeoplesWork,
  isCreatedByUs,
  markedStale,
  newObject,
  STAMPS,
  withoutOurWork,
} from './stamps.js';

export interface Terms {
  subject: string;
  /** The values of the claim stamp that this change adds or withdraws. */
  claims: string[];
  mayReplaceDocumentation: boolean;
  /** The uuids of the entity and those of its fields that somebody else's flows end at. */
  usedByOthers: ReadonlySet<string>;
}

export function newEntity({ system, schema, name }: Place): Draft<Entity> {
  return { ...newObject(name), system: { uuid: system.uuid }, schema, physicalFields: [] };
}

/** Names and types are ours to set only on what we created; a crawler's are left as they are. */
export function claimed<T extends Draft<Entity>>(
  stored: T,
  place: Place,
  wanted: WantedEntity,
  terms: Terms,
): T {
  const claims = distinct([...valuesOf(stored, STAMPS.claim), ...terms.claims]);
  const entity = withValues(stored, STAMPS.claim, claims);
  // Mappings can lead several datasets to one entity. The first speaks for it, and the others add columns.
  const speaks = claims[0]?.startsWith(`${terms.subject}/`) ?? true;
  const physicalFields = revisedFields(stored.physicalFields ?? [], wanted, terms, speaks);
  if (!speaks) return { ...entity, physicalFields };

  const identity = isCreatedByUs(stored) && {
    schema: place.schema,
    name: place.name,
    tableType: wanted.tableType,
  };
  return { ...documentedAs(entity, wanted, terms.mayReplaceDocumentation), ...identity, physicalFields };
}

/** The entity without these claims, or nothing if it should be deleted. */
export function released(stored: Entity, terms: Terms): Entity | undefined {
  const before = valuesOf(stored, STAMPS.claim);
  const claims = before.filter((claim) => !terms.claims.includes(claim));
  if (claims.length === before.length) return stored;
  const entity = withValues(stored, STAMPS.claim, claims);
  if (claims.length > 0) {
    const stillClaims = (contender: string): boolean =>
      claims.some((claim) => claim.split('/', 1)[0] === contender.split('/', 1)[0]);
    return withValues(entity, STAMPS.database, valuesOf(entity, STAMPS.database).filter(stillClaims));
  }

  const fields = (stored.physicalFields ?? []).flatMap((field) => releasedField(field, terms) ?? []);
  if (!isCreatedByUs(stored)) return { ...withoutOurWork(entity), physicalFields: fields };
  return fields.length > 0 || mattersToOthers(stored, terms) ? markedStale(entity) : undefined;
}

function revisedFields(stored: Field[], wanted: WantedEntity, terms: Terms, speaks: boolean): Field[] {
  const wantedNames = new Set(wanted.fields.map(({ name }) => name));
  const byName = new Map(stored.map((field) => [field.name, field]));
  const findByOtherCase = columnFinder(stored.filter(({ name }) => !wantedNames.has(name)));
  const revisions = new Map<Field, Field | undefined>();
  const added: Field[] = [];

  for (const { name, type, position, ...documentation } of wanted.fields) {
    const candidate = byName.get(name) ?? findByOtherCase(name);
    const match = candidate && !revisions.has(candidate) ? candidate : undefined;
    const field: Field = documentedAs(match ?? newObject(name), documentation, terms.mayReplaceDocumentation);
    const revised = isCreatedByUs(field) ? { ...field, name, type, ordinalPosition: position } : field;
    if (match) revisions.set(match, speaks ? revised : match);
    else added.push(revised);
  }
  for (const name of speaks ? wanted.removedFields : []) {
    const field = findByOtherCase(name);
    if (field && !revisions.has(field)) revisions.set(field, releasedField(field, terms));
  }
  return [
    ...stored.flatMap((field) => (revisions.has(field) ? (revisions.get(field) ?? []) : field)),
    ...added,
  ];
}

function releasedField(field: Field, terms: Terms): Field | undefined {
  if (!isCreatedByUs(field)) return withoutOurWork(field);
  return mattersToOthers(field, terms) ? markedStale(field) : undefined;
}

function mattersToOthers(object: Entity | Field, { usedByOthers, mayReplaceDocumentation }: Terms): boolean {
  return usedByOthers.has(object.uuid ?? '') || (!mayReplaceDocumentation && hasPeoplesWork(object));
}
