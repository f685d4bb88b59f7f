/** What a stored entity becomes under a change. Nothing here calls Blindata. */
import { distinct } from '../../../model/collections.js';
import { columnFinder } from '../../../model/columns.js';
import { parseNamespace } from '../../../model/names/namespace.js';
import { subjectId } from '../../../model/ref.js';
import { type Draft, type Entity, type Field, type Named, valuesOf } from '../client/objects.js';
import { JOB_TABLE_TYPE } from '../resolve/wanted-entity.js';
import type { Documented, Place, WantedEntity } from '../tenant/changes.js';
import { type Claim, type Claimant, claimsOn, withClaims } from '../tenant/claims.js';
import {
  addedToOurs,
  documentedAs,
  givenName,
  hasPeoplesWork,
  isCreatedByUs,
  isStale,
  markedStale,
  namedAs,
  newObject,
  ORIGIN,
  STAMPS,
  withoutOurWork,
} from '../tenant/stamps.js';
import { isWaiting, rivalsOf, withContendersOf } from './database-contest.js';

export interface Terms {
  subject: string;
  place: Place;
  claimant: Claimant;
  mayReplaceDocumentation: boolean;
  /** The uuids of the entity and those of its fields whose deletion would take somebody's flow or check along. */
  usedByOthers: ReadonlySet<string>;
}

/** How much a change has to say of an entity: all, only what it adds to another deployment's, or only new columns. */
type Say = 'all' | 'additions' | 'columns';

type WantedField = WantedEntity['fields'][number];

export function newEntity({ system, schema, name }: Place): Draft<Entity> {
  return { ...newObject(name), system: { uuid: system.uuid }, schema, physicalFields: [] };
}

/** The claims on the entity that a change leaves as they are. */
export function otherClaimsOn(
  entity: Named,
  { subject, claimant }: Pick<Terms, 'subject' | 'claimant'>,
): Claim[] {
  return claimsOn(entity).filter((claim) => claim.subject !== subject || !claimant.owns(claim));
}

export function withOurClaims<T extends Named>(entity: T, terms: Terms): T {
  return withClaims(entity, [...otherClaimsOn(entity, terms), ...terms.claimant.claimsFor(terms.subject)]);
}

/** Names and types are ours to set only on what we created; a crawler's are left as they are. */
export function claimed<T extends Draft<Entity>>(stored: T, wanted: WantedEntity, terms: Terms): T {
  const { subject, place, claimant } = terms;
  const entity = withOurClaims(stored, terms);
  const rivals = rivalsOf(entity, subject);
  const claims = claimsOn(entity).filter((claim) => !rivals.includes(claim.subject));
  // Mappings can lead several datasets to one entity. The first speaks for it, and the others add columns.
  const first = claims.find(({ holder }) => !claimant.isForeign(holder));
  const stated = first?.subject === subject ? claimant.stating(entity, wanted) : undefined;
  const fields = stored.physicalFields ?? [];
  if (!stated) return { ...entity, physicalFields: revisedFields(fields, wanted, terms, 'columns') };

  const say = claims.some(({ holder }) => claimant.isForeign(holder)) ? 'additions' : 'all';
  const name = !isRenamedEntity(stored, place) && { schema: place.schema, name: place.name };
  return {
    ...documented(stated, wanted, terms, say),
    ...(isCreatedByUs(stored) && { ...name, tableType: wanted.tableType }),
    physicalFields: revisedFields(fields, wanted, terms, say),
  };
}

/** The entity without the claims of this change, or nothing if it should be deleted. With `mustMark` it never is. */
export function released(stored: Entity, terms: Terms, mustMark: boolean): Entity | undefined {
  const { subject, claimant } = terms;
  const claims = otherClaimsOn(stored, terms);
  const subjects = claims.map((claim) => claim.subject);
  const withRest = (entity: Entity): Entity => withContendersOf(withClaims(entity, claims), stored, subjects);
  const holding = claims.filter((claim) => !isWaiting(stored, claim.subject));
  if (holding.length > 0)
    return withRest(
      holding.every(({ holder }) => claimant.isForeign(holder)) ? claimant.leaving(stored) : stored,
    );

  const marked = (): Entity => markedWithOurFields(withRest(claimant.leaving(stored)));
  // A crawled table that several databases compete for may not be the one that was dropped.
  const isContested = claims.length > 0 || isWaiting(stored, subject);
  if (mustMark && (isCreatedByUs(stored) || !isContested)) return marked();

  const fields = (stored.physicalFields ?? []).flatMap((field) => releasedField(field, terms) ?? []);
  if (!isCreatedByUs(stored)) return withRest({ ...withoutOurWork(stored), physicalFields: fields });
  const keepsName = !terms.mayReplaceDocumentation && isRenamedEntity(stored, terms.place);
  const stays = fields.length > 0 || keepsName || mattersToOthers(stored, terms);
  return stays ? marked() : undefined;
}

/** If the table returns, only the fields that it then has lose their mark. */
function markedWithOurFields(entity: Entity): Entity {
  return {
    ...markedStale(entity),
    physicalFields: entity.physicalFields?.map((field) =>
      isCreatedByUs(field) ? markedStale(field) : field,
    ),
  };
}

/** The columns that the table no longer has, whether their fields are deleted or marked. */
export function absentColumns({ removedFields, goneFields = [] }: WantedEntity): string[] {
  return [...removedFields, ...goneFields];
}

function revisedFields(stored: Field[], wanted: WantedEntity, terms: Terms, say: Say): Field[] {
  const wantedNames = new Set(wanted.fields.map(({ name }) => name));
  const byName = new Map(stored.map((field) => [field.name, field]));
  const byGivenName = new Map(stored.map((field) => [givenName(field), field]));
  const findByOtherCase = fieldFinder(stored.filter((field) => !wantedNames.has(givenName(field))));
  const findByPosition = renamedFieldFinder(stored, wanted);
  const revisions = new Map<Field, Field | undefined>();
  const added: Field[] = [];

  for (const column of wanted.fields) {
    const candidate = byGivenName.get(column.name) ?? findByOtherCase(column.name) ?? findByPosition(column);
    const match = candidate && !revisions.has(candidate) ? candidate : undefined;
    if (match) revisions.set(match, say === 'columns' ? match : revisedField(match, column, terms, say));
    // A person may have given the column's name to another field, and two cannot have it.
    else if (!byName.has(column.name)) added.push(revisedField(newObject(column.name), column, terms, say));
  }
  const retire = (names: readonly string[], revise: (field: Field) => Field | undefined): void => {
    for (const field of names.map(findByOtherCase))
      if (field && !revisions.has(field)) revisions.set(field, revise(field));
  };
  if (say === 'all') {
    retire(wanted.removedFields, (field) => releasedField(field, terms));
    // A column that jobs have only stopped naming may well be there, and its crawler knows better.
    retire(wanted.goneFields ?? [], (field) =>
      isCreatedByUs(field) || wanted.hasWholeSchema ? markedStale(field) : withoutOurWork(field),
    );
  }
  return [
    ...stored.flatMap((field) => (revisions.has(field) ? (revisions.get(field) ?? []) : field)),
    ...added,
  ];
}

function revisedField(stored: Field, column: WantedField, terms: Terms, say: Say): Field {
  const field = documented(stored, column, terms, say);
  if (!isCreatedByUs(field)) return field;
  const fallback = say === 'additions' ? stored : undefined;
  return {
    ...namedAs(field, column.name),
    type: column.type ?? fallback?.type,
    ordinalPosition: column.position ?? fallback?.ordinalPosition,
  };
}

/** Finds fields by the names of their columns. */
function fieldFinder(fields: readonly Field[]): (column: string) => Field | undefined {
  const find = columnFinder(fields.map((field) => ({ name: givenName(field), field })));
  return (column) => find(column)?.field;
}

/** Format version 1 did not note a field's name. One of ours that no column accounts for is known by its position. */
function renamedFieldFinder(
  stored: Field[],
  wanted: WantedEntity,
): (column: WantedField) => Field | undefined {
  const known = [...wanted.fields.map(({ name }) => name), ...absentColumns(wanted)];
  const accountedFor = new Set(known.map((name) => name.toLowerCase()));
  const strays = stored.filter(
    (field) =>
      isCreatedByUs(field) &&
      valuesOf(field, STAMPS.name).length === 0 &&
      !accountedFor.has(field.name.toLowerCase()),
  );
  return ({ position, type }) =>
    strays.find(
      (field) => position && field.ordinalPosition === position && (field.type ?? undefined) === type,
    );
}

function documented<T extends Named>(object: T, wanted: Documented, terms: Terms, say: Say): T {
  const documentation = say === 'additions' ? addedToOurs(object, wanted) : wanted;
  return documentedAs(object, documentation, terms.mayReplaceDocumentation);
}

function releasedField(field: Field, terms: Terms): Field | undefined {
  if (!isCreatedByUs(field)) return withoutOurWork(field);
  return mattersToOthers(field, terms) ? markedStale(field) : undefined;
}

function mattersToOthers(object: Entity | Field, { usedByOthers, mayReplaceDocumentation }: Terms): boolean {
  return usedByOthers.has(object.uuid ?? '') || (!mayReplaceDocumentation && hasPeoplesWork(object));
}

// How an entity is recognized after a person has renamed it. Nothing here calls Blindata.

/** The subjects that the entity stands for. A stale one has no claim left, but still shows what it was. */
export function subjectsOf(entity: Entity): string[] {
  if (!isStale(entity)) return distinct(claimsOn(entity).map(({ subject }) => subject));
  const [namespace = ''] = valuesOf(entity, ORIGIN.namespace);
  const [spelling = ''] = valuesOf(entity, ORIGIN.name);
  if (entity.tableType === JOB_TABLE_TYPE) return [subjectId({ type: 'job', namespace, name: spelling })];
  const name = parseNamespace(namespace).store.ignoresCase ? spelling.toLowerCase() : spelling;
  return [subjectId({ type: 'dataset', namespace, name })];
}

/** Whether an entity that we created has another name than we gave it. */
function isRenamedEntity(
  entity: Pick<Entity, 'schema' | 'name' | 'additionalProperties'>,
  place: Place,
): boolean {
  const [spelling = ''] = valuesOf(entity, ORIGIN.name);
  const differs = (stored: string, wanted: string): boolean => {
    if (stored === wanted) return false;
    if (!place.ignoresCase || stored.toLowerCase() !== wanted.toLowerCase()) return true;
    // Events can change the spelling too. The one that we last wrote is in the entity's properties.
    return !spelling.includes(stored);
  };
  return differs(entity.schema ?? '', place.schema) || differs(entity.name, place.name);
}
