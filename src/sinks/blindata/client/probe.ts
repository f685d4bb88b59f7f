import { type Answer, exchange, parseOrNothing } from '../../../clients/http/http.js';
import { type Credentials, credentialsOf, quote } from './http.js';
import type { BlindataConnection } from './settings.js';

const TIMEOUT_SECONDS = 10;

export interface Probed {
  status: number;
  json: unknown;
  /** The call and its answer, safe to show. */
  account: string;
}

interface Question {
  method?: 'GET' | 'DELETE';
  query?: Record<string, string>;
  /** Leaves the choice of the tenant to Blindata, which takes the user's default one. */
  withoutTenant?: boolean;
}

/** Single calls to an instance, for diagnosis: none is repeated, and any status is an answer. */
export class Probe {
  readonly base: URL;
  private readonly credentials: Credentials;
  private readonly timeoutMs: number;

  constructor(private readonly settings: BlindataConnection) {
    this.base = new URL(settings.url);
    this.timeoutMs = Math.min(settings.timeoutSeconds, TIMEOUT_SECONDS) * 1000;
    this.credentials = credentialsOf(settings, this.timeoutMs);
  }

  /** Rejects if there are client credentials, and they give no token. */
  async signIn(): Promise<void> {
    await this.credentials.headers();
  }

  urlOf(path: string): URL {
    return new URL(this.settings.url.replace(/\/+$/, '') + path);
  }

  async ask(path: string, { method = 'GET', query, withoutTenant }: Question = {}): Promise<Probed> {
    const url = this.urlOf(path);
    url.search = new URLSearchParams(query).toString();
    const headers = { Accept: 'application/json', ...(await this.identity(withoutTenant)) };
    const { status, text } = await exchange(url, { method, headers, timeoutMs: this.timeoutMs });
    const json = parseOrNothing(text);
    const { message } = (json ?? {}) as { message?: unknown };
    const words = typeof message === 'string' ? `: ${quote(message, this.credentials)}` : '';
    return { status, json, account: `Blindata answered ${status} to ${method} ${path}${words}` };
  }

  /** The credentials go along only if the document is at the instance's own origin. */
  async download(url: URL): Promise<Answer> {
    const identity = url.origin === this.base.origin ? await this.identity().catch(() => ({})) : {};
    return download(url, identity, this.timeoutMs);
  }

  private async identity(withoutTenant = false): Promise<Record<string, string>> {
    return {
      ...(!withoutTenant && { 'X-BD-Tenant': this.settings.tenant }),
      ...(await this.credentials.headers()),
    };
  }
}

export function download(url: URL, identity = {}, timeoutMs = TIMEOUT_SECONDS * 1000): Promise<Answer> {
  return exchange(url, {
    method: 'GET',
    headers: { Accept: 'application/json, */*', ...identity },
    timeoutMs,
  });
}
