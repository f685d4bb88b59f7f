import { shorten } from '../../../model/digest.js';
import { type Gap, gap } from '../../../model/gaps.js';
import { INVALID, Refusal, ServerError } from '../client/blindata.js';
import { MAX_NAME_LENGTH } from '../client/objects.js';
import type { Tenant } from '../tenant/tenant.js';

/** Gives the text as it is to be sent. Texts of one kind, such as `description`, are taken to have one limit. */
export type Fit = <Text extends string | undefined>(kind: string, text: Text) => Text;

export interface TextWrite<R> {
  /** What the gap is about. */
  subject: string;
  report: (gap: Gap) => void;
  /** Makes one attempt, with each of our own texts passed through `fit`. People's texts are never passed. */
  attempt: (fit: Fit) => Promise<R>;
}

const LIMIT_SECONDS = 86_400;

/**
 * Writes an object with its texts whole. How long a text Blindata takes is not known, so if it will not
 * take the object, the fewest kinds of text are shortened with which it does.
 */
export async function withFittingTexts<R>(tenant: Tenant, write: TextWrite<R>): Promise<R> {
  const longest = new Map<string, number>();
  try {
    return await write.attempt((kind, text) => {
      if (text && text.length > (longest.get(kind) ?? MAX_NAME_LENGTH)) longest.set(kind, text.length);
      return text;
    });
  } catch (error) {
    if (longest.size === 0 || !mayBeAboutLength(error)) throw error;
    const keyOf = (kind: string): string => `${tenant.cacheKey}:too-long:${kind}`;
    const refusedLengths = await tenant.cache.get<number>([...longest.keys()].map(keyOf));
    const limited = [...longest]
      .filter(([, length], index) => length >= (refusedLengths[index] ?? Infinity))
      .map(([kind]) => kind);
    // A single 500 may be an outage, so it shortens only what Blindata has been seen to refuse.
    const others =
      error instanceof Refusal ? [...longest.keys()].filter((kind) => !limited.includes(kind)) : [];

    for (const more of subsetsOf(others)) {
      const kinds = [...limited, ...more];
      const outcome = kinds.length > 0 && (await attemptShortened(write, kinds));
      if (!outcome) continue;
      await tenant.cache.set(
        more.map((kind) => [keyOf(kind), longest.get(kind)]),
        LIMIT_SECONDS,
      );
      const message = `Blindata took it only with at most ${MAX_NAME_LENGTH} characters in each ${kinds.join(' and ')}`;
      write.report(gap('TEXT_SHORTENED', write.subject, message));
      return outcome.result;
    }
    throw error;
  }
}

/** Whether Blindata holds this text, whole or shortened. */
export function holdsText(stored: string | null | undefined, text: string): boolean {
  return stored === text || stored === shorten(text, MAX_NAME_LENGTH);
}

async function attemptShortened<R>(
  { attempt }: TextWrite<R>,
  kinds: string[],
): Promise<{ result: R } | undefined> {
  const fit: Fit = (kind, text) =>
    text && kinds.includes(kind) ? (shorten(text, MAX_NAME_LENGTH) as typeof text) : text;
  try {
    return { result: await attempt(fit) };
  } catch (error) {
    if (mayBeAboutLength(error)) return undefined;
    throw error;
  }
}

function mayBeAboutLength(error: unknown): boolean {
  return (
    error instanceof ServerError || (error instanceof Refusal && [...INVALID, 500].includes(error.status))
  );
}

/** The smallest first. An object has a handful of kinds at most. */
function subsetsOf(kinds: string[]): string[][] {
  return kinds
    .reduce<string[][]>((subsets, kind) => [...subsets, ...subsets.map((subset) => [...subset, kind])], [[]])
    .sort((a, b) => a.length - b.length);
}
