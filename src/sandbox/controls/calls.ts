import { isCatalogPath, TOKEN_PATH } from '../http/paths.js';

/** Requests count when they arrive, whatever becomes of them. */
export interface Calls {
  total: number;
  /** GET requests under `/api/v1`. */
  reads: number;
  /** All other requests under `/api/v1`. */
  writes: number;
  tokens: number;
  peakConcurrency: number;
  /** Keyed like `GET /api/v1/systems/{uuid}`. */
  byRoute: Record<string, number>;
}

const noCalls = (): Calls => ({ total: 0, reads: 0, writes: 0, tokens: 0, peakConcurrency: 0, byRoute: {} });

export class CallCounter {
  #calls = noCalls();
  #inFlight = 0;

  async count<T>(method: string, path: string, serve: () => Promise<T>): Promise<T> {
    const calls = this.#calls;
    const route = `${method} ${path}`;
    calls.total++;
    calls.byRoute[route] = (calls.byRoute[route] ?? 0) + 1;
    if (isCatalogPath(path)) calls[method === 'GET' ? 'reads' : 'writes']++;
    if (path === TOKEN_PATH) calls.tokens++;
    calls.peakConcurrency = Math.max(calls.peakConcurrency, ++this.#inFlight);
    try {
      return await serve();
    } finally {
      this.#inFlight--;
    }
  }

  snapshot(): Calls {
    return structuredClone(this.#calls);
  }

  reset(): void {
    this.#calls = noCalls();
  }
}
