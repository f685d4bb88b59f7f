import pLimit, { type LimitFunction } from 'p-limit';
import { Histogram } from 'prom-client';
import { type Answer, exchange, parseOrNothing, retryAfterMs } from '../../../clients/http/http.js';
import { AccessTokens } from '../../../clients/http/oauth2.js';
import { excerpt } from '../../../model/gaps.js';
import { Outage } from '../../../runtime/errors.js';
import { counter, registry } from '../../../runtime/metrics.js';
import type { OAuth2 } from '../../../runtime/settings/values.js';
import { retry, sleep, type Task } from '../../../runtime/waiting.js';
import { pauseWatchdog, waitingFor } from '../../../runtime/watchdog.js';
import { Refusal, ServerError } from './blindata.js';
import type { BlindataConnection } from './settings.js';

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Its key under `wire`. */
  route: string;
  path: string;
  query?: Record<string, string>;
  body?: object;
  /** The statuses that are about this one object. Any other failure is about the connection. */
  refusals: readonly number[];
}

const READ_ATTEMPTS = 4;

const HINTS: Partial<Record<number, string>> = {
  401: "check the connection's credentials",
  403: "check the permissions of the connection's user",
  404: "check the connection's url, or override the route under wire",
  405: 'override the route under wire',
};

/** Calls to one tenant: authenticated, timed, limited in number, and paused together on `Retry-After`. */
export class Http {
  private readonly limit: LimitFunction;
  private pausedUntil = 0;

  constructor(
    private readonly settings: BlindataConnection,
    private readonly credentials: Credentials,
  ) {
    this.limit = pLimit(settings.concurrency);
  }

  /** Only reads are repeated here. A failed write may have happened, so its caller must look again first. */
  call(request: Request, task: Task): Promise<unknown> {
    return retry(() => this.once(request, task), {
      ...task,
      attempts: request.method === 'GET' ? READ_ATTEMPTS : 1,
      retryIf: (error) => error instanceof Outage,
    });
  }

  once(request: Request, { signal }: Task): Promise<unknown> {
    // The call may queue for long behind others that time out or are paused, but that wait always ends.
    return pauseWatchdog(this.limit(() => this.attempt(request, signal)));
  }

  /** Makes a server's words safe to show. */
  quote(text: string): string {
    return quote(text, this.credentials);
  }

  private async attempt(request: Request, signal: AbortSignal): Promise<unknown> {
    while (Date.now() < this.pausedUntil)
      await waitingFor("The end of Blindata's Retry-After", sleep(this.pausedUntil - Date.now(), signal));
    signal.throwIfAborted();
    const call = `${request.method} ${request.path}`;
    const { status, headers, text } = await this.exchange(request).catch((cause: unknown) => {
      throw new Outage(`Blindata did not answer ${call}`, { cause });
    });
    const json = parseOrNothing(text);
    if (status >= 200 && status < 300) return json;

    const { message } = (json ?? {}) as { message?: unknown };
    const answer = `Blindata answered ${status} to ${call}${typeof message === 'string' ? `: ${this.quote(message)}` : ''}`;
    if (request.refusals.includes(status)) throw new Refusal(status, answer);
    this.pausedUntil = Math.max(this.pausedUntil, Date.now() + (retryAfterMs(headers['retry-after']) ?? 0));
    if (status === 500 && !headers['retry-after']) throw new ServerError(answer);
    throw new Outage(HINTS[status] ? `${answer}; ${HINTS[status]}` : answer);
  }

  private async exchange(request: Request, mayRenew = true): Promise<Answer> {
    const { method, route, path, query, body } = request;
    const { name, url, tenant, timeoutSeconds } = this.settings;
    const authentication = await this.credentials.headers();
    const search = query ? `?${new URLSearchParams(query).toString()}` : '';
    const answer = await measured({ connection: name, route, method }, () =>
      exchange(new URL(url.replace(/\/+$/, '') + path + search), {
        method,
        headers: { Accept: 'application/json', 'X-BD-Tenant': tenant, ...authentication },
        body,
        timeoutMs: timeoutSeconds * 1000,
      }),
    );
    const renews = answer.status === 401 && mayRenew && this.credentials.discard(authentication);
    return renews ? this.exchange(request, false) : answer;
  }
}

const labelNames = ['connection', 'route', 'method'] as const;

const calls = counter(
  'tributary_blindata_calls_total',
  'Calls to Blindata, by the class of their status, or "none" if no answer came.',
  [...labelNames, 'status'],
);
const latency = new Histogram({
  name: 'tributary_blindata_call_seconds',
  help: 'How long calls to Blindata took, without the wait for their turn.',
  labelNames,
  buckets: [0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 30],
  registers: [registry],
});

async function measured(
  labels: Record<(typeof labelNames)[number], string>,
  call: () => Promise<Answer>,
): Promise<Answer> {
  const end = latency.startTimer(labels);
  let status = 'none';
  try {
    const answer = await call();
    status = `${Math.floor(answer.status / 100)}xx`;
    return answer;
  } finally {
    end();
    calls.inc({ status, ...labels });
  }
}

export interface Credentials {
  headers(): Promise<Record<string, string>>;
  /** Called after a 401 with the headers that met it. Says whether others can be had. */
  discard(refused: Record<string, string>): boolean;
  /** For masking, should a server quote one. */
  secrets(): string[];
}

export function credentialsOf(login: BlindataConnection, timeoutMs: number): Credentials {
  return login.oauth2
    ? clientCredentials(login.oauth2, timeoutMs)
    : apiKey(login.user ?? '', login.apiKey ?? '');
}

/** Makes a server's words safe to show. */
export function quote(text: string, credentials: Credentials): string {
  return excerpt(
    credentials.secrets().reduce((masked, secret) => masked.replaceAll(secret, '***'), text),
    300,
  );
}

function apiKey(user: string, key: string): Credentials {
  return {
    headers: () => Promise.resolve({ 'X-BD-User': user, 'X-BD-ApiKey': key }),
    discard: () => false,
    secrets: () => [key],
  };
}

const BEARER = 'Bearer ';

function clientCredentials(settings: OAuth2, timeoutMs: number): Credentials {
  const tokens = new AccessTokens(settings, timeoutMs, 'oauth2 in the connection');
  return {
    headers: async () => ({ Authorization: BEARER + (await tokens.current()) }),
    discard({ Authorization }) {
      tokens.discard(Authorization?.slice(BEARER.length));
      return true;
    },
    secrets: () => tokens.secrets(),
  };
}
