import { z } from 'zod';
import { withoutPeople } from '../../model/addresses.js';
import { excerpt } from '../../model/gaps.js';
import { retryAfterMs } from '../http/http.js';

interface Particulars {
  /** Absent when no answer came. */
  status?: number;
  /** Google's code for the cause, such as `quotaExceeded`. */
  reason?: string;
  /** Another attempt may succeed. */
  isTransient?: boolean;
  /** How long Google asks the caller to wait before trying again. */
  waitMs?: number;
  /** Google itself says that the resource does not exist. A 404 from a proxy does not count. */
  isNotFound?: boolean;
  /** A policy closes the region to the project, whatever permissions the caller has. */
  isLocationForbidden?: boolean;
}

/** A call that failed. Its message is safe to show, and it holds no request or credential. */
export class GoogleError extends Error {
  constructor(
    message: string,
    readonly particulars: Particulars = {},
  ) {
    super(message);
  }
}

/** No token could be had, so no call can be made. */
export class SignInError extends GoogleError {}

export interface Answer {
  status: number;
  headers: { get(name: string): string | null };
  data: unknown;
}

const TRANSIENT_STATUSES = [429, 500, 502, 503, 504];

const optionalText = z.string().optional().catch(undefined);
const Details = z.array(z.object({ reason: optionalText, retryDelay: optionalText })).catch([]);
const ApiError = z.object({
  error: z.object({ message: optionalText, status: optionalText, details: Details, errors: Details }),
});
const TokenError = z.object({ error: z.string(), error_description: optionalText });

/** Reads an answer that is not a success. Only the words of Google's error formats are quoted. */
export function errorOf(service: string, { status, headers, data }: Answer, now: number): GoogleError {
  const api = ApiError.safeParse(data).data?.error;
  const token = TokenError.safeParse(data).data;
  const details = [...(api?.errors ?? []), ...(api?.details ?? [])];
  const reason = details.find((detail) => detail.reason)?.reason ?? api?.status ?? token?.error;
  const words = api?.message ?? token?.error_description;
  const message = `${service} answered ${status}${reason ? ` (${reason})` : ''}${words ? `: ${words}` : ''}`;
  // A denial names the caller, who is a person under their own default credentials.
  return new GoogleError(withoutTokens(withoutPeople(message)), {
    status,
    reason,
    isTransient: TRANSIENT_STATUSES.includes(status) || (status === 403 && reason === 'rateLimitExceeded'),
    waitMs: askedWaitMs(headers.get('retry-after'), details.find((it) => it.retryDelay)?.retryDelay, now),
    isNotFound: status === 404 && api !== undefined,
    // This reason may come after a general one, such as `forbidden`.
    isLocationForbidden: status === 403 && details.some((it) => it.reason === 'LOCATION_POLICY_VIOLATED'),
  });
}

/** Google asks for a wait with `Retry-After`, or with a `RetryInfo` duration such as `1.5s`. The longer one counts. */
function askedWaitMs(header: string | null, duration: string | undefined, now: number): number | undefined {
  const ofHeader = retryAfterMs(header, now);
  const ofDuration = parseFloat(duration ?? '') * 1000;
  return Number.isNaN(ofDuration) ? ofHeader : Math.max(ofDuration, ofHeader ?? 0);
}

/** A gateway may echo what it was sent: an access token, a refresh token or a signed assertion. */
export function withoutTokens(text: string): string {
  return excerpt(text.replace(/\b(?:ya29\.|1\/\/|eyJ|Bearer )[\w.~+/=-]{16,}/g, '***'), 300);
}

export function isNotFound(error: unknown): boolean {
  return error instanceof GoogleError && error.particulars.isNotFound === true;
}

export function isLocationForbidden(error: unknown): boolean {
  return error instanceof GoogleError && error.particulars.isLocationForbidden === true;
}

/** Whether the resource was created. It is no error if it exists, as after a call whose reply was lost. */
export function unlessExists(creation: Promise<unknown>): Promise<boolean> {
  return creation.then(
    () => true,
    (error: unknown) => {
      // Cloud Storage answers 412 instead of 409.
      if (error instanceof GoogleError && [409, 412].includes(error.particulars.status ?? 0)) return false;
      throw error;
    },
  );
}

/** What a call gave, or how it failed. Anything else, such as an abort, is still thrown. */
export function outcomeOf<T>(call: Promise<T>): Promise<T | GoogleError> {
  return call.catch((error: unknown) => {
    if (error instanceof GoogleError) return error;
    throw error;
  });
}

export function unlessNotFound<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (isNotFound(error)) return undefined;
    throw error;
  });
}
