import type { Behaviour } from '../controls/quirks.js';
import { HttpError } from '../http/errors.js';

/** Fails as a database does whose columns are too short, if any text within the value is over the limit. */
export function requireShortTexts(value: unknown, behaviour: Behaviour, key = ''): void {
  const { maxTextLength, unlimitedTexts } = behaviour;
  if (maxTextLength === undefined || unlimitedTexts.includes(key)) return;
  if (typeof value === 'string' && [...value].length > maxTextLength)
    throw new HttpError(500, 'could not execute statement');
  if (value instanceof Object)
    for (const [inner, member] of Object.entries(value)) requireShortTexts(member, behaviour, inner);
}
