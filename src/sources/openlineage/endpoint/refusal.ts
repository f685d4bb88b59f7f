/** A request that is answered with an error status. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }
}

/** 503 is the one status that the Java, Python and Go clients all retry. */
export function unavailable(reason: string): HttpError {
  return new HttpError(503, reason, { 'Retry-After': '5' });
}
