import { z } from 'zod';
import { asSignInError, type Credentials } from './credentials.js';
import { type Answer, GoogleError, errorOf, SignInError } from './errors.js';
import type { GoogleConnection } from './settings.js';
import { describeNoAnswer, type Transport } from './transport.js';
import { type Pace, type RetryPolicy, retryTransient } from './waiting.js';

/** What the calls of one crawl or export share, such as their token. */
export interface Session extends RetryPolicy {
  connection: GoogleConnection;
  transport: Transport;
  credentials: Credentials;
}

export interface Call {
  /** Under the service's root, percent-encoded. */
  path: string;
  query?: Record<string, string>;
  pace?: Pace;
}

export interface Change extends Call {
  method: 'POST' | 'PATCH' | 'DELETE';
  /** Sent as JSON, unless it is bytes. */
  body?: object;
}

export interface ListCall extends Call {
  /** The field of a page that holds its items. */
  field: string;
  limit?: number;
  sizeParameter?: string;
}

export interface Listing<T> {
  items: T[];
  /** There are more than the limit. */
  isCapped: boolean;
  /** The locations that did not answer, whose items are missing. */
  unreachable: string[];
}

const PAGE_SIZE = 1000;
/** Once this many calls in a row have used up their attempts, the API is down. Trying the rest would take hours. */
const FAILURES_OF_AN_OUTAGE = 10;

const Page = z.looseObject({
  nextPageToken: z.string().optional(),
  unreachable: z.array(z.string()).default([]),
});

export function segment(id: string): string {
  return encodeURIComponent(id.toWellFormed());
}

/** The calls to one API in one piece of work: signed in, retried, paged and checked. They throw `GoogleError`. */
export class Service {
  private failuresInARow = 0;
  /** Once this is set, every further call fails with it at once. */
  private fatalError?: GoogleError;

  constructor(
    private readonly name: string,
    private readonly root: string,
    private readonly session: Session,
  ) {}

  get<T>(call: Call, shape: z.ZodType<T>): Promise<T> {
    return this.request(call, shape);
  }

  /** A change is retried like a read, so it must be idempotent. */
  change<T>(change: Change, shape: z.ZodType<T>): Promise<T> {
    return this.request(change, shape);
  }

  async list<T>(call: ListCall, shape: z.ZodType<T>): Promise<Listing<T>> {
    const { limit = Infinity } = call;
    const items: T[] = [];
    const unreachable = new Set<string>();
    for await (const page of this.pages(call, shape)) {
      for (const item of page.items) items.push(item);
      for (const location of page.unreachable) unreachable.add(location);
    }
    return { items: items.slice(0, limit), isCapped: items.length > limit, unreachable: [...unreachable] };
  }

  /** A page may be short or empty, so a listing ends only with a page that has no `nextPageToken`. */
  async *pages<T>(call: ListCall, shape: z.ZodType<T>): AsyncGenerator<Omit<Listing<T>, 'isCapped'>> {
    const { field, limit = Infinity, sizeParameter = 'pageSize' } = call;
    const Items = z.array(shape).default([]);
    const tokens = new Set<string>();
    let listed = 0;
    let pageToken: string | undefined;
    do {
      // Asking for one item more than the limit shows whether the limit cuts the listing short.
      const size = String(Math.min(PAGE_SIZE, limit + 1 - listed));
      const query = { ...call.query, [sizeParameter]: size, ...(pageToken && { pageToken }) };
      const page = await this.get({ ...call, query }, Page);
      const items = this.checked(page[field], Items);
      listed += items.length;
      yield { items, unreachable: page.unreachable };
      pageToken = page.nextPageToken;
      if (pageToken && tokens.has(pageToken)) throw new GoogleError(`${this.name} gave the same page twice`);
      if (pageToken) tokens.add(pageToken);
    } while (pageToken && listed <= limit);
  }

  private async request<T>(call: Call, shape: z.ZodType<T>): Promise<T> {
    this.session.signal.throwIfAborted();
    if (this.fatalError) throw this.fatalError;
    try {
      const data = await retryTransient(() => this.attempt(call), this.session);
      this.failuresInARow = 0;
      return this.checked(data, shape);
    } catch (thrown) {
      const error = asSignInError(thrown);
      if (error instanceof GoogleError) this.countFailure(error);
      throw error;
    }
  }

  private async attempt(call: Call, mayRenew = true): Promise<unknown> {
    const { credentials, clock } = this.session;
    await call.pace?.turn();
    const headers = await credentials.headers();
    const answer = await this.exchange(call, headers);
    if (answer.status === 200 || answer.status === 204) return answer.data;
    if (answer.status !== 401 || !mayRenew) throw errorOf(this.name, answer, clock.now());
    credentials.discard(headers);
    return this.attempt(call, false);
  }

  private async exchange(call: Call & Partial<Change>, signed: Headers): Promise<Answer> {
    const { path, query, method = 'GET', body } = call;
    const { transport, connection } = this.session;
    const url = `${this.root}/${path}${query ? `?${new URLSearchParams(query).toString()}` : ''}`;
    try {
      return await transport.call(url, { method, headers: Object.fromEntries(signed), body });
    } catch (error) {
      throw new GoogleError(`${this.name} ${describeNoAnswer(error, connection)}`, { isTransient: true });
    }
  }

  private checked<T>(data: unknown, shape: z.ZodType<T>): T {
    const result = shape.safeParse(data);
    if (result.success) return result.data;
    const place = z.core.toDotPath(result.error.issues[0]?.path ?? []);
    throw new GoogleError(`${this.name} gave a reply of an unexpected form${place && `, at ${place}`}`);
  }

  private countFailure(error: GoogleError): void {
    this.failuresInARow = error.particulars.isTransient ? this.failuresInARow + 1 : 0;
    if (error instanceof SignInError || this.failuresInARow >= FAILURES_OF_AN_OUTAGE)
      this.fatalError ??= error;
  }
}
