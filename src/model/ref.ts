import { z } from 'zod';
import { digest } from './digest.js';

/** The canonical OpenLineage name of a subject. Where a store ignores case, `name` is in lower case. */
export const Ref = z
  .object({ type: z.enum(['dataset', 'job', 'check']), namespace: z.string(), name: z.string() })
  .meta({ id: 'Ref' });
export type Ref = z.infer<typeof Ref>;

export function refKey({ type, namespace, name }: Ref): string {
  return JSON.stringify([type, namespace, name]);
}

/** The short name under which a subject is keyed in Kafka and Redis, and stamped in Blindata. */
export function subjectId({ type, namespace, name }: Ref): string {
  return digest([type, namespace, name]);
}

export function refLabel({ namespace, name }: Pick<Ref, 'namespace' | 'name'>): string {
  return `${namespace} ${name}`;
}

/** Normalizes the text to one Unicode form, and removes what UTF-8 or a database cannot hold. */
export function storable(text: string): string {
  return /^[ -~]*$/.test(text) ? text : text.toWellFormed().normalize().replaceAll('\0', '');
}
