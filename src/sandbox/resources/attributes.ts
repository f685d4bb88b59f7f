import { z } from 'zod';
import type { Row } from '../store/table.js';

/** Absent and null mean the same, and are answered as null. */
export function optional<Value>(schema: z.ZodType<Value>): z.ZodType<Value | null> {
  return schema.nullable().default(null);
}

export const shortText = z.string().max(255);
export const requiredText = shortText.regex(/\S/, 'must not be blank');
export const optionalText = optional(z.string());

/** Whatever else a reference carries, such as the names it was answered with, has no effect. */
export const reference = z.object({ uuid: z.string() });

/** What all resources have. Loose, because keys that are not modelled must survive a round trip. */
export const catalogObject = z.looseObject({
  name: requiredText,
  description: optionalText,
  additionalProperties: optional(z.array(z.strictObject({ name: z.string(), value: z.string() }))),
});

export function showAttributes({ uuid, data }: Row<object>): object {
  return { ...data, uuid };
}

export function showDates({ createdAt, modifiedAt }: Row<unknown>): object {
  return {
    creationDate: new Date(createdAt).toISOString(),
    modificationDate: new Date(modifiedAt).toISOString(),
  };
}

export function showReference({ uuid, data }: Row<{ name: string }>): object {
  return { uuid, name: data.name };
}
