import { z } from 'zod';
import { type Request, validate } from '../http/messages.js';
import { CHECK_IMPORT_PATH, UPLOAD_PREFIX } from '../http/paths.js';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

const faultSchema = z
  .strictObject({
    method: z.string().toUpperCase(),
    /** A substring of the path, which does not include the query. */
    path: z.string(),
    bodyIncludes: z.string(),
    /** How many requests it affects. By default, all of them until the faults are cleared. */
    times: z.int().min(0),
    /** Waits first. The work is still done if the caller gives up meanwhile. */
    delayMs: z.number().min(0).max(LONGEST_TIMER_MS),
    /** Answers this instead of doing the work. */
    status: z.int().min(200).max(599),
    /** The value of a Retry-After header. */
    retryAfter: z.string().regex(/^[ -~]*$/, 'must be printable ASCII'),
    /** Does the work, then destroys the socket. */
    dropReply: z.boolean(),
    /**
     * Affects bulk calls only: discards each CSV row with this text in a cell, and each check
     * with it in its JSON; '' is in all.
     */
    discardRows: z.string(),
  })
  .partial();

export type Fault = z.infer<typeof faultSchema>;

/** A request suffers at most one fault, the oldest that matches, so several faults play out as a script. */
export class Faults {
  #pending: { fault: Fault; remaining: number }[] = [];

  add(input: unknown): void {
    const fault = validate(faultSchema, input);
    this.#pending.push({ fault, remaining: fault.times ?? Infinity });
  }

  clear(): void {
    this.#pending = [];
  }

  take(request: Request): Fault | undefined {
    const entry = this.#pending.find(({ fault, remaining }) => remaining > 0 && matches(fault, request));
    if (entry) entry.remaining--;
    return entry?.fault;
  }
}

function matches({ method, path = '', bodyIncludes = '', discardRows }: Fault, request: Request): boolean {
  const isBulk = request.path.startsWith(UPLOAD_PREFIX) || request.path === CHECK_IMPORT_PATH;
  return (
    (method === undefined || method === request.method) &&
    (discardRows === undefined || isBulk) &&
    request.path.includes(path) &&
    request.body.includes(bodyIncludes)
  );
}
