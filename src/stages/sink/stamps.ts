/** Blindata is its own ledger: these properties tell what Tributary wrote from what people and crawlers did. */
import { MAX_NAME_LENGTH, type Named } from '../../blindata/objects.js';
import { propertiesOf, valuesOf, withValues } from '../../blindata/properties.js';
import { digest, shorten } from '../../model/digest.js';
import { NOTE_NAMES } from '../../model/notes.js';
import type { Documented } from '../resolve/changes.js';
import { holdsText } from './long-texts.js';

/** Starts the properties that show what events said. */
export const PROPERTY_PREFIX = 'openLineage.';
/** Starts those that show what a crawl found. */
export const NOTE_PREFIX = 'dataform.';
export const STAMP_PREFIX = 'tributary.';

export const STAMPS = {
  /** Tributary created the object. */
  created: `${STAMP_PREFIX}created`,
  /** A digest of the description that Tributary wrote. If it no longer fits, a person has edited the text. */
  description: `${STAMP_PREFIX}description`,
  /** `<subject id>/<definition uuid>`, once for each definition whose events name the entity. */
  claim: `${STAMP_PREFIX}claim`,
  /** `<subject id>/<matched or mapped>/<database>`, for each database that an entity stored under its bare schema could be of. */
  database: `${STAMP_PREFIX}database`,
  /** Tributary would have deleted the object, but for what people added to it. */
  stale: `${STAMP_PREFIX}stale`,
} as const;

const PEOPLES_KEYS = ['dataCategories', 'logicalFields', 'teamCode'];

const NOTES = new Set(NOTE_NAMES.map((name) => NOTE_PREFIX + name));

function isOurProperty(name: string): boolean {
  return name.startsWith(PROPERTY_PREFIX) || NOTES.has(name);
}

export function isCreatedByUs(object: Named): boolean {
  return valuesOf(object, STAMPS.created).length > 0;
}

export function newObject(name: string): Named {
  return withValues<Named>({ name }, STAMPS.created, ['true']);
}

export function markedStale<T extends Named>(object: T): T {
  return withValues(object, STAMPS.stale, ['true']);
}

export function hasPeoplesWork(object: Named): boolean {
  const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));
  return (
    hasPeoplesDescription(object) ||
    PEOPLES_KEYS.some((key) => isSet(object[key])) ||
    propertiesOf(object).some(({ name }) => !isOurProperty(name) && !name.startsWith(STAMP_PREFIX))
  );
}

/** Puts our description and properties on an object, and leaves everybody else's. */
export function documentedAs<T extends Named>(
  object: T,
  { description: whole, properties }: Documented,
  mayReplace: boolean,
): T {
  const description = whole && holdsText(object.description, whole) ? object.description : whole;
  const others = propertiesOf(object).filter(({ name }) => !isOurProperty(name) && name !== STAMPS.stale);
  const revised = { ...object, additionalProperties: [...properties, ...others] };
  if (hasPeoplesDescription(object) && !(mayReplace && description)) return revised;
  return withValues(
    { ...revised, description },
    STAMPS.description,
    description ? [digest(description)] : [],
  );
}

/** The object as it would be had Tributary never enriched it. */
export function withoutOurWork<T extends Named>(object: T): T {
  const bare = documentedAs(object, { properties: [] }, false);
  return {
    ...bare,
    additionalProperties: propertiesOf(bare).filter(({ name }) => !name.startsWith(STAMP_PREFIX)),
  };
}

/** Compares what we may write, blind to the order of properties and to how "nothing" is spelled. A shortened text equals the whole. */
export function looksTheSame(a: Named, b: Named): boolean {
  const brief = (value: unknown): unknown =>
    (typeof value === 'string' ? shorten(value, MAX_NAME_LENGTH) : value) || null;
  const look = (object: Named): string => {
    const { name, schema, description, tableType, type, ordinalPosition, definition } = object;
    const properties = propertiesOf(object).map((property) =>
      JSON.stringify([property.name, brief(property.value)]),
    );
    const values = [name, schema, description, tableType, type, ordinalPosition, definition];
    return JSON.stringify([values.map(brief), properties.sort()]);
  };
  return look(a) === look(b);
}

function hasPeoplesDescription(object: Named): boolean {
  const text = object.description?.trim();
  return Boolean(text) && !valuesOf(object, STAMPS.description).includes(digest(text));
}
