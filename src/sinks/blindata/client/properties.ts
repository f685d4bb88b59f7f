import type { Named, Property } from './objects.js';

type HasProperties = Pick<Named, 'additionalProperties'>;

export function propertiesOf(object: HasProperties): Property[] {
  return object.additionalProperties ?? [];
}

/** A property's name may repeat. */
export function valuesOf(object: HasProperties, name: string): string[] {
  return propertiesOf(object).flatMap((property) => (property.name === name ? (property.value ?? []) : []));
}

export function withValues<T extends HasProperties>(object: T, name: string, values: readonly string[]): T {
  const others = propertiesOf(object).filter((property) => property.name !== name);
  return { ...object, additionalProperties: [...others, ...values.map((value) => ({ name, value }))] };
}
