/** Blindata's objects. Keys that are not declared here are kept, since a PUT replaces everything. */
import { z } from 'zod';

/** Blindata may refuse a longer name, schema or scope. */
export const MAX_NAME_LENGTH = 255;

const Property = z.looseObject({ name: z.string(), value: z.string().nullish() });
export type Property = z.infer<typeof Property>;

const optionalText = z.string().nullish();
const Reference = z.looseObject({ uuid: z.string() });

const Named = z.looseObject({
  name: z.string(),
  description: optionalText,
  additionalProperties: z.array(Property).nullish(),
});
/** What all objects have in common. */
export type Named = z.infer<typeof Named>;

const uuid = z.string();

export const System = Named.extend({ uuid, subtype: optionalText, technology: optionalText });
export type System = z.infer<typeof System>;

/** A field that is about to be created inside its entity has no uuid yet. */
export const Field = Named.extend({
  uuid: uuid.optional(),
  type: optionalText,
  ordinalPosition: z.number().nullish(),
});
export type Field = z.infer<typeof Field>;

export const Entity = Named.extend({
  uuid,
  system: Reference,
  schema: optionalText,
  tableType: optionalText,
  physicalFields: z.array(Field).nullish(),
});
export type Entity = z.infer<typeof Entity>;

export const Routine = Named.extend({
  uuid,
  system: Reference,
  schema: optionalText,
  type: optionalText,
  definition: optionalText,
});
export type Routine = z.infer<typeof Routine>;

export const Flow = Named.extend({
  uuid,
  scope: optionalText,
  fromPhysicalEntity: Reference.nullish(),
  fromPhysicalField: Reference.nullish(),
  toPhysicalEntity: Reference.nullish(),
  toPhysicalField: Reference.nullish(),
});
export type Flow = z.infer<typeof Flow>;

export function endsOfFlow(flow: Flow): Flow['fromPhysicalEntity'][] {
  return [flow.fromPhysicalEntity, flow.toPhysicalEntity, flow.fromPhysicalField, flow.toPhysicalField];
}

export const QueryBucket = Named.extend({ uuid, dataFlowStrategy: optionalText });
export type QueryBucket = z.infer<typeof QueryBucket>;

export const QueryStatement = Named.extend({ uuid, bucket: Reference, queryText: optionalText });
export type QueryStatement = z.infer<typeof QueryStatement>;

export const QualitySuite = Named.extend({ uuid, code: optionalText });
export type QualitySuite = z.infer<typeof QualitySuite>;

export const QualityCheck = Named.extend({
  uuid,
  code: z.string(),
  scoreStrategy: optionalText,
  physicalEntities: z.array(Reference).nullish(),
  physicalFields: z.array(Reference).nullish(),
});
export type QualityCheck = z.infer<typeof QualityCheck>;

export const QualityResult = z.looseObject({
  uuid,
  qualityCheck: Reference,
  metric: z.number(),
  /** Sent as ISO 8601 or as milliseconds. */
  startedAt: z.coerce.date().transform((date) => date.toISOString()),
});
export type QualityResult = z.infer<typeof QualityResult>;

export interface EntityName {
  system: { name: string };
  schema: string;
  name: string;
}

/** An import names the targets of a check, where a stored check has their uuids. */
export interface CheckImport extends Named {
  code: string;
  physicalEntities: EntityName[];
  physicalFields: { name: string; physicalEntity: EntityName }[];
}

export interface ResultRow {
  code: string;
  metric: number;
  totalElements: number;
  startedAt: string;
}

/** An object that has no uuid yet. */
export type Draft<T> = { [Key in keyof T as Exclude<Key, 'uuid'>]: T[Key] };

export type FlowRow = Record<
  'name' | 'scope' | 'description' | `${'from' | 'to'}${'System' | 'Schema' | 'Entity' | 'Field'}`,
  string
>;

type HasProperties = Pick<Named, 'additionalProperties'>;

export function propertiesOf(object: HasProperties): Property[] {
  return object.additionalProperties ?? [];
}

/** A property's name may repeat. */
export function valuesOf(object: HasProperties, name: string): string[] {
  const values: string[] = [];
  for (const property of propertiesOf(object))
    if (property.name === name && typeof property.value === 'string') values.push(property.value);
  return values;
}

export function withValues<T extends HasProperties>(object: T, name: string, values: readonly string[]): T {
  const additionalProperties = propertiesOf(object).filter((property) => property.name !== name);
  for (const value of values) additionalProperties.push({ name, value });
  return { ...object, additionalProperties };
}

/** Whether two objects have the same properties, in any order. `formOf` gives the form in which values are compared. */
export function haveSameProperties(
  a: HasProperties,
  b: HasProperties,
  formOf: (value: Property['value']) => unknown = (value) => value,
): boolean {
  const [ofA, ofB] = [propertiesOf(a), propertiesOf(b)];
  if (ofA.length !== ofB.length) return false;
  if (ofA.every(({ name, value }, index) => name === ofB[index]?.name && value === ofB[index].value))
    return true;
  const sorted = (properties: Property[]): string =>
    properties
      .map(({ name, value }) => JSON.stringify([name, formOf(value)]))
      .sort()
      .join();
  return sorted(ofA) === sorted(ofB);
}
