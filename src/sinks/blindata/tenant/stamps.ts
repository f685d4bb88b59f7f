/** Blindata is its own ledger: these properties tell what Tributary wrote from what people and crawlers did. */
import { digest, shorten } from '../../../model/digest.js';
import { NOTE_NAMES } from '../../../model/notes.js';
import {
  haveSameProperties,
  MAX_NAME_LENGTH,
  type Named,
  propertiesOf,
  valuesOf,
  withValues,
} from '../client/objects.js';
import type { Documented } from './changes.js';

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
  /** The name that Tributary gave a field, routine or flow. If it no longer fits, a person has renamed the object. */
  name: `${STAMP_PREFIX}name`,
  /** On an entity, once for each definition that needs it. On a flow, all those that do. See `claims.ts`. */
  claim: `${STAMP_PREFIX}claim`,
  /** For each deployment that describes the object, a digest of what it last said. */
  stated: `${STAMP_PREFIX}stated`,
  /** `<subject id>/<matched or mapped>/<database>`, for each database that an entity stored under its bare schema could be of. */
  database: `${STAMP_PREFIX}database`,
  /** What the object stood for is gone, but the policy or people's work forbids deleting it. */
  stale: `${STAMP_PREFIX}stale`,
} as const;

/** The properties that show which dataset or job an entity is. */
export const ORIGIN = { namespace: `${PROPERTY_PREFIX}namespace`, name: `${PROPERTY_PREFIX}name` } as const;

/** After `PROPERTY_PREFIX`, the property that a job has for as long as it keeps failing. */
export const FAILING_SINCE = 'failingSince';
/** After `PROPERTY_PREFIX`, the property that a field has for each tag that it inherits. */
export const INHERITED_TAG = 'inheritedTag';

/** The keys that Tributary writes. Whatever else is set on an object is people's, unless the server made it. */
const OUR_KEYS = new Set(
  [
    ['name', 'description', 'additionalProperties'],
    ['subtype', 'technology'],
    ['system', 'schema', 'tableType', 'physicalFields'],
    ['physicalEntity', 'type', 'ordinalPosition'],
    ['definition'],
    ['scope', 'fromSystem', 'fromPhysicalEntity', 'fromPhysicalField'],
    ['toSystem', 'toPhysicalEntity', 'toPhysicalField'],
    ['bucket', 'queryText'],
    ['code', 'qualitySuite', 'physicalEntities', 'enabled', 'successThreshold', 'warningThreshold'],
    ['scoreStrategy', 'scoreLeftValue', 'scoreExpectedValue'],
  ].flat(),
);

/** Identifiers, the record of who wrote when, and the state of an analysis or a check. */
const SERVER_KEY =
  /^(?:uuid|id|sequenceId|version|tenant\w*|status|trendIndicator|last[A-Z]\w*|(?:creat|modif|updat)\w+|\w+Count)$/;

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

export function isStale(object: Named): boolean {
  return valuesOf(object, STAMPS.stale).length > 0;
}

/** The name under which Tributary knows the object, whatever a person has called it since. */
export function givenName(object: Named): string {
  return valuesOf(object, STAMPS.name)[0] ?? object.name;
}

/** Gives an object of ours its name, unless a person has given it another. */
export function namedAs<T extends Named>(object: T, name: string): T {
  const [given] = valuesOf(object, STAMPS.name);
  const isOurs =
    given === undefined ? object.name.toLowerCase() === name.toLowerCase() : given === object.name;
  return withValues(isOurs ? { ...object, name } : object, STAMPS.name, [name]);
}

export function hasPeoplesWork(object: Named): boolean {
  return (
    hasPeoplesDescription(object) ||
    givenName(object) !== object.name ||
    Object.entries(object).some(
      ([key, value]) => !OUR_KEYS.has(key) && !SERVER_KEY.test(key) && isSet(value),
    ) ||
    propertiesOf(object).some(({ name }) => !isOurProperty(name) && !name.startsWith(STAMP_PREFIX))
  );
}

/** A server's defaults are empty: null, false, 0, no text, or a list or object of nothing. */
function isSet(value: unknown): boolean {
  return typeof value === 'object' && value !== null ? Object.values(value).some(isSet) : Boolean(value);
}

/** The documentation, and for all that it is silent on, what Tributary has put on the object before. */
export function addedToOurs(object: Named, { description, properties }: Documented): Documented {
  // Silence on failing is a statement too: the job is mended.
  const stated = new Set([...properties.map(({ name }) => name), PROPERTY_PREFIX + FAILING_SINCE]);
  const kept = propertiesOf(object).filter(({ name }) => isOurProperty(name) && !stated.has(name));
  return {
    description: description ?? (hasPeoplesDescription(object) ? undefined : object.description?.trim()),
    properties: [...properties, ...kept.map(({ name, value }) => ({ name, value: value ?? '' }))],
  };
}

/** Puts our description and properties on an object, and leaves everybody else's. */
export function documentedAs<T extends Named>(
  object: T,
  { description: whole, properties }: Documented,
  mayReplace: boolean,
): T {
  // The stamp must stay that of the stored text, which may have had to be shortened.
  const description =
    whole && object.description === shortened(whole) ? shorten(whole, MAX_NAME_LENGTH) : whole;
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

const COMPARED_KEYS = ['name', 'schema', 'description', 'tableType', 'type', 'ordinalPosition', 'definition'];

/** Compares what we may write, blind to the order of properties and to how "nothing" is spelled. */
export function looksTheSame(a: Named, b: Named): boolean {
  return (
    COMPARED_KEYS.every(
      (key) => a[key] === b[key] || (shortened(a[key]) || null) === (shortened(b[key]) || null),
    ) && haveSameProperties(a, b, shortened)
  );
}

/** A text that Blindata refused as too long is stored in this form, which counts as the whole text. */
export function shortened(value: unknown): unknown {
  return typeof value === 'string' ? shorten(value, MAX_NAME_LENGTH) : value;
}

/** Whether any text within the value is one that Blindata might refuse as too long. */
export function hasLongText(value: unknown): boolean {
  if (typeof value === 'string') return value.length > MAX_NAME_LENGTH;
  return typeof value === 'object' && value !== null && Object.values(value).some(hasLongText);
}

function hasPeoplesDescription(object: Named): boolean {
  const text = object.description?.trim();
  return Boolean(text) && !valuesOf(object, STAMPS.description).includes(digest(text));
}
