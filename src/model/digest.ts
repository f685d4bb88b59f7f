import { hash } from 'node:crypto';

/** A 96-bit name for a JSON value, safe in keys and URLs. The order of object keys counts. */
export function digest(value: unknown): string {
  return hash('sha256', JSON.stringify(value), 'base64url').slice(0, 16);
}

/** Cuts text to a length, ending it with a digest so that two long names stay distinct. */
export function shorten(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const ending = `~${digest(text)}`;
  return text.slice(0, maxLength - ending.length).toWellFormed() + ending;
}
