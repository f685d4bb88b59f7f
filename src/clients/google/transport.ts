import { gaxios } from 'google-auth-library';
import nodeFetch, { type RequestInit, type Response } from 'node-fetch';
import type { GoogleConnection } from './settings.js';

const GOOGLE_HOST =
  /^https:\/\/(?:oauth2|iamcredentials|bigquery|storage|dataform(?:\.[\w-]+\.rep)?)\.googleapis\.com(?::443)?(?=\/)/;
const LOOPBACK = /^https?:\/\/(?:localhost|127(?:\.\d+){3}|\[::1\])[:/]/;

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

  override async request<T>(options: gaxios.GaxiosOptions = {}): gaxios.GaxiosPromise<T> {
    const root = this.connection.apiRoot?.replace(/\/+$/, '');
    this.signal.throwIfAborted();
    // The library's timeout joins signals with AbortSignal.any, which can lose a timer to garbage collection.
    const ending = new AbortController();
    const end = (): void => ending.abort();
    const timer = setTimeout(end, this.connection.timeoutSeconds * 1000);
    this.signal.addEventListener('abort', end);
    const response = super.request<T>({
      ...options,
      url: String(options.url).replace(GOOGLE_HOST, (host) => root ?? host),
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
}

/** Why a request had no answer, without the URL that the library quotes. */
export function describeNoAnswer(error: gaxios.GaxiosError, { timeoutSeconds }: GoogleConnection): string {
  if (error.config.signal?.aborted) return `did not answer within ${timeoutSeconds} s`;
  return `cannot be reached (${error.code ?? 'the connection failed'})`;
}
