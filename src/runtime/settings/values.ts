/** The kinds of value that several parts of the configuration have. */
import { z } from 'zod';

export const text = z.string().trim().min(1);
export const count = z.int().min(1);
export const kafkaName = (maxLength: number): z.ZodString =>
  z
    .string()
    .max(maxLength)
    .regex(/^[\w.-]+$/, 'may hold only letters, digits, ".", "_" and "-"');
export const httpUrl = z
  .url({
    protocol: /^https?$/,
    error: (issue) => (issue.input === undefined ? undefined : 'must be an http or https URL'),
  })
  .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), 'must not hold a user or password');
/** A value that goes into a header. */
export const headerText = text.regex(/^[ -~]+$/, 'must be printable ASCII');
