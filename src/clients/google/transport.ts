import { gaxios } from 'google-auth-library';
import nodeFetch, { type RequestInit, type Response } from 'node-fetch';
import { exchange, parseOrNothing, type Sent, Timeout } from '../http/http.js';
import type { Answer } from './errors.js';
import type { GoogleConnection } from './settings.js';

const GOOGLE_HOST =
  /^https:\/\/(?:oauth2|iamcredentials|bigquery|storage|dataform(?:\.[\w-]+\.rep)?)\.googleapis\.com(?::443)?(?=\/)/;
const LOOPBACK = /^https?:\/\/(?:localhost|127(?:\.\d+){3}|\[::1\])[:/]/;
/** A page of a listing can hold a thousand queries. */
const MAX_REPLY_BYTES = 500 * 2 ** 20;

/** node-fetch ends the process with an unhandled error if it is given a body and a signal that is already aborted. */
function fetchUnlessAborted(url: URL, init: RequestInit): Promise<Response> {
  return init.signal?.aborted ? Promise.reject(new Error('The request was aborted')) : nodeFetch(url, init);
}

/** Carries the library's requests and ours alike, so that both obey `apiRoot`, the timeout and `HTTPS_PROXY`. */
export class Transport extends gaxios.Gaxios {
  constructor(
    private readonly connection: GoogleConnection,
    private readonly signal: AbortSignal,
  ) {
    super();
  }

  /** A call to an API. It goes past the library, whose requests cost more processor time. */
  async call(url: string, sent: Pick<Sent, 'method' | 'headers' | 'body'>): Promise<Answer> {
    const { status, headers, text } = await exchange(new URL(this.rooted(url)), {
      ...sent,
      timeoutMs: this.connection.timeoutSeconds * 1000,
      maxReplyBytes: MAX_REPLY_BYTES,
      signal: this.signal,
    });
    const get = (name: string): string | null => headers[name]?.toString() ?? null;
    return { status, headers: { get }, data: parseOrNothing(text) ?? text };
  }

  /** A request of the library, as for a token. */
  override async request<T>(options: gaxios.GaxiosOptions = {}): gaxios.GaxiosPromise<T> {
    this.signal.throwIfAborted();
    // The library's timeout joins signals with AbortSignal.any, which can lose a timer to garbage collection.
    const ending = new AbortController();
    const end = (): void => ending.abort();
    const timer = setTimeout(end, this.connection.timeoutSeconds * 1000);
    this.signal.addEventListener('abort', end);
    const response = super.request<T>({
      ...options,
      url: this.rooted(String(options.url)),
      // The library's own retries ignore Retry-After, and would multiply ours.
      retry: false,
      retryConfig: undefined,
      // Following a redirect would send the credential to another address.
      redirect: 'manual',
      noProxy: [LOOPBACK],
      // The redactor would also blank the error's description. The library's errors are never logged.
      errorRedactor: false,
      signal: ending.signal,
      fetchImplementation: fetchUnlessAborted as unknown as typeof fetch,
    });
    return response.finally(() => {
      clearTimeout(timer);
      this.signal.removeEventListener('abort', end);
    });
  }

  private rooted(url: string): string {
    return url.replace(GOOGLE_HOST, (host) => this.connection.apiRoot?.replace(/\/+$/, '') ?? host);
  }
}

/** Why a request had no answer, without the URL that the library quotes. */
export function describeNoAnswer(error: unknown, { timeoutSeconds }: GoogleConnection): string {
  const isLate =
    error instanceof gaxios.GaxiosError ? error.config.signal?.aborted : error instanceof Timeout;
  if (isLate) return `did not answer within ${timeoutSeconds} s`;
  return `cannot be reached (${(error as NodeJS.ErrnoException).code ?? 'the connection failed'})`;
}
