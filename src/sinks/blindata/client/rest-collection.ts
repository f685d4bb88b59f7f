import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { getOrAdd } from '../../../model/collections.js';
import { digest } from '../../../model/digest.js';
import { Outage } from '../../../runtime/errors.js';
import { BadItem, Triage } from '../../../runtime/triage.js';
import { allFinished, type Task } from '../../../runtime/waiting.js';
import { type Collection, INVALID, nothingIfRefused, Refusal, ServerError, type Values } from './blindata.js';
import type { Http, Request } from './http.js';
import type { Draft } from './objects.js';
import { section, type Wire } from './wire.js';

const OBJECT_REFUSALS = [...INVALID, 403, 404, 409];
const ROUTE_REFUSALS = [...OBJECT_REFUSALS, 405, 410, 415, 501];

const UUIDS_REMEMBERED = 10_000;

const Page = z.object({
  content: z.array(z.unknown()),
  last: z.boolean(),
  totalElements: z.number().catch(0),
});

export interface RestContext {
  call: (request: ObjectRequest) => Promise<unknown>;
  wire: Wire;
  pageSize: number;
  /** What the server's replies have been seen to hold. Only then does an empty list in such a reply mean "none". */
  shown: Set<string>;
  /** A listing fails once its filter has let this many other objects through. By default it reads on. */
  mostStrangers?: number;
}

interface Options<T, Filter extends string> {
  /** The values by which an object is filtered. A filter that has none here is left to the server. */
  filtersOf?: (object: T) => Values<Filter>;
  /** Where the pipeline can do without the route, a wrong one is a refusal, and no outage to wait out. */
  isOptional?: boolean;
  /** For kinds with so many objects that a listing must not read them one by one. */
  mayBeAbridged?: boolean;
  /** The shape converts some values, where the others only check them. */
  isConverted?: boolean;
  /** Sent with every read. */
  query?: Record<string, string>;
}

/** Blindata's convention: GET and POST on `/things`; GET, PUT and DELETE on `/things/{uuid}`. */
export class RestCollection<T extends { uuid?: string }, Filter extends string> implements Collection<
  T,
  Filter
> {
  private readonly names: WireNames;

  constructor(
    protected readonly context: RestContext,
    private readonly kind: string,
    private readonly shape: z.ZodType<T>,
    private readonly options: Options<T, Filter> = {},
  ) {
    this.names = namesOf(context.wire, kind);
  }

  /** A server ignores a filter that it knows by another name, so each object is checked here. */
  async *list(filter: Partial<Record<Filter, string>> = {}): AsyncGenerator<T> {
    let strangers = 0;
    for await (const page of this.pages(filter)) {
      const matches = page.filter((object) => this.matches(object, filter, { isWhole: false }));
      strangers += page.length - matches.length;
      if (strangers > (this.context.mostStrangers ?? Infinity))
        throw new Outage(`The instance ignores the filter by ${Object.keys(filter).join(' and ')}`);
      yield* (await this.completed(matches)).filter((object) =>
        this.matches(object, filter, { isWhole: true }),
      );
    }
  }

  async get(uuid: string): Promise<T | undefined> {
    return this.send('GET', uuid).then((reply) => this.read(reply), ignoreNotFound);
  }

  async create(draft: Draft<T>): Promise<T> {
    return this.read(await this.send('POST', undefined, draft));
  }

  async replace(object: T): Promise<T> {
    return this.read(await this.send('PUT', object.uuid, withoutEmptyLists(object)));
  }

  async remove(uuid: string): Promise<void> {
    await this.send('DELETE', uuid).catch(ignoreNotFound);
  }

  /** A listing may leave out properties and links. Until one has shown some, its objects are read one by one. */
  protected async completed(listed: T[]): Promise<T[]> {
    if (this.options.mayBeAbridged) return listed;
    const lists = `lists in listed ${this.kind}`;
    if (listed.some((object) => Object.values(object).some(isFilledList))) this.context.shown.add(lists);
    if (this.context.shown.has(lists)) return listed;
    return allFinished(
      listed.map(async (object) => {
        const read = object.uuid ? await this.get(object.uuid).catch(nothingIfRefused) : undefined;
        return { ...object, ...read };
      }),
    );
  }

  /** Until the object is known to be whole, a list in it that is empty may hide a match. */
  private matches(object: T, filter: object, { isWhole }: { isWhole: boolean }): boolean {
    const conditions = Object.entries(filter);
    if (conditions.length === 0) return true;
    const values: Partial<Record<string, unknown>> = this.options.filtersOf?.(object) ?? {};
    return conditions.every(([name, wanted]) => {
      const candidates = [values[name]].flat();
      return !(name in values) || candidates.includes(wanted) || (!isWhole && candidates.length === 0);
    });
  }

  /** Gives each object once, though others create and delete objects between two pages. */
  private async *pages(filter: object): AsyncGenerator<T[]> {
    const seen = new RecentUuids();
    let [page, size, total] = [0, 1, 0];
    for (;;) {
      const { content, last, totalElements } = this.expect(Page, await this.askForPage(filter, page));
      const unseen = content.map((object) => this.read(object)).filter(({ uuid }) => !seen.has(uuid));
      for (const { uuid } of unseen) if (uuid) seen.add(uuid);
      yield unseen;

      const deleted = page > 0 ? total - totalElements : 0;
      total = totalElements;
      size = Math.max(size, content.length);
      // Deletions move later objects onto pages that were read already.
      if (deleted > 0) page = Math.max(0, page - Math.ceil(deleted / size));
      // The server may cap the page size, so a short page proves nothing.
      else if (last || content.length === 0) return;
      else page += 1;
    }
  }

  private askForPage(filter: object, page: number): Promise<unknown> {
    const queryFor = (values: object): Record<string, string> => ({
      ...(renamed(values, this.names.filters) as Record<string, string>),
      ...this.options.query,
      size: String(this.context.pageSize),
      // Without a total order, pages may overlap or leave objects out.
      sort: 'uuid,ASC',
      page: String(page),
    });
    const names = Object.keys(filter);
    const matchingNothing = (): object => Object.fromEntries(names.map((name) => [name, randomUUID()]));
    return this.context.call({
      method: 'GET',
      route: `${this.kind}.route`,
      path: this.names.route,
      query: queryFor(filter),
      refusals: this.options.isOptional ? ROUTE_REFUSALS : [],
      control:
        names.length > 0 ? () => ({ path: this.names.route, query: queryFor(matchingNothing()) }) : undefined,
    });
  }

  private send(method: ObjectRequest['method'], uuid?: string, object?: object): Promise<unknown> {
    const pathOf = (id?: string): string =>
      id === undefined ? this.names.route : `${this.names.route}/${encodeURIComponent(id)}`;
    return this.context.call({
      method,
      route: `${this.kind}.route`,
      path: pathOf(uuid),
      query: method === 'GET' ? this.options.query : undefined,
      body: object && renamed(object, this.names.toWire),
      refusals: this.options.isOptional ? ROUTE_REFUSALS : OBJECT_REFUSALS,
      // No object has this uuid, and no object can be made of a list.
      control: () => ({ path: pathOf(uuid && randomUUID()), body: object && [] }),
    });
  }

  private read(reply: unknown): T {
    const object = renamed(reply ?? {}, this.names.fromWire);
    // Parsing would copy the object and each of its fields, only to give the same again.
    if (!this.options.isConverted && z.validate(compiled(this.shape), object)) return object as T;
    return this.expect(this.shape, object);
  }

  private expect<R>(shape: z.ZodType<R>, reply: unknown): R {
    const result = shape.safeParse(reply);
    if (result.success) return result.data;
    const [issue] = result.error.issues;
    const problem = `${issue?.path.join('.') || 'the body'}: ${issue?.message}`;
    const message = `Blindata's ${this.kind} are not as expected (${problem}); check the connection's url and wire`;
    throw this.options.isOptional ? new Refusal(200, message) : new Outage(message);
  }
}

/** An object comes again only if others were created before it meanwhile, so only the last pages need be remembered. */
class RecentUuids {
  private older = new Set<string | undefined>();
  private newer = new Set<string | undefined>();

  has(uuid: string | undefined): boolean {
    return this.newer.has(uuid) || this.older.has(uuid);
  }

  add(uuid: string): void {
    if (this.newer.size === UUIDS_REMEMBERED) {
      this.older = this.newer;
      this.newer = new Set();
    }
    this.newer.add(uuid);
  }
}

export function isFilledList(value: unknown): boolean {
  return Array.isArray(value) && value.length > 0;
}

/** The lists that Tributary writes itself, and so may have emptied on purpose. */
const OWN_LISTS = ['additionalProperties', 'physicalEntities', 'physicalFields'];

/** An empty list in a reply may be the default of a hidden key. Sending it back would delete what it hides. */
export function withoutEmptyLists<T extends object>(object: T): T {
  const isKept = ([key, value]: [string, unknown]): boolean =>
    !Array.isArray(value) || value.length > 0 || OWN_LISTS.includes(key);
  return Object.fromEntries(Object.entries(object).filter(isKept)) as T;
}

/** The names that a connection has for one kind of object. The maps of keys hold only those that differ from ours. */
interface WireNames {
  route: string;
  filters: Map<string, string>;
  toWire: Map<string, string>;
  fromWire: Map<string, string>;
}

/** Each batch makes its own collections, so what they need is worked out once. */
const wireNames = new WeakMap<Wire, Map<string, WireNames>>();
const compiledShapes = new Map<z.ZodType, z.ZodType>();

function namesOf(wire: Wire, kind: string): WireNames {
  const byKind = wireNames.get(wire) ?? new Map<string, WireNames>();
  wireNames.set(wire, byKind);
  return getOrAdd(byKind, kind, () => {
    const renamings = [...section(wire, `${kind}.json`)].filter(([ours, theirs]) => ours !== theirs);
    return {
      route: section(wire, kind).get('route') ?? '',
      filters: section(wire, `${kind}.filter`),
      toWire: new Map(renamings),
      fromWire: new Map(renamings.map(([ours, theirs]) => [theirs, ours])),
    };
  });
}

function compiled<T>(shape: z.ZodType<T>): z.ZodType<T> {
  return getOrAdd(compiledShapes, shape, () => z.compile(shape)) as z.ZodType<T>;
}

function renamed(object: object, names: Map<string, string>): object {
  if (names.size === 0) return object;
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [names.get(key) ?? key, value]));
}

function ignoreNotFound(error: unknown): undefined {
  if (error instanceof Refusal && error.status === 404) return undefined;
  throw error;
}

export interface ObjectRequest extends Request {
  /**
   * Makes a call on the same route that concerns no object and changes nothing. A route that works accepts
   * or refuses it. A request without one is not about one object, so its failure is always an outage.
   */
  control?: () => Pick<Request, 'path' | 'query' | 'body'>;
  /** The rows of an upload. */
  rows?: readonly object[];
}

/** How a route that works answers a control call, if not with a success. */
const CONTROL_REFUSALS = [400, 404, 409, 415, 422];

/** Turns a 500 into a `Refusal` once there is evidence that it is about one object, and is no outage. */
export class BadObjects {
  private readonly routes = new Map<string, Triage>();
  /** The requests and rows that have met a 500, by digest. */
  private readonly history = new LRUCache<string, 'failed' | 'bad'>({ max: 100_000, ttl: 600_000 });
  private writes = 0;

  /** `canWrite` makes a real write, since a server whose database is read-only still refuses a control call properly. */
  constructor(
    private readonly http: Http,
    private readonly canWrite: (suspect: Request, task: Task) => Promise<boolean>,
  ) {}

  async call(request: ObjectRequest, task: Task): Promise<unknown> {
    const { method, route, query } = request;
    const triage = getOrAdd(
      this.routes,
      `${method} ${route} ${query?.page ? 'list' : ''}`,
      () => new Triage(),
    );
    const reply = await this.http.call(request, task).catch((error: unknown) => {
      if (error instanceof ServerError && request.control) return this.examine(request, error, triage, task);
      throw error;
    });
    triage.succeeded();
    if (method !== 'GET') this.writes += 1;
    return reply;
  }

  private async examine(request: ObjectRequest, error: Error, triage: Triage, task: Task): Promise<unknown> {
    const { method, path, query, body, rows } = request;
    const keys = (rows ?? [body]).map((item) => digest([method, path, query, item]));
    const before = keys.map((key) => this.history.get(key));
    for (const key of keys) this.history.set(key, 'failed');
    // A write that failed once may have happened. It is repeated here only if its caller has looked, and sent it again.
    if (method !== 'GET' && before.includes(undefined)) throw error;

    const { writes } = this;
    const isWritable = async (): Promise<boolean> =>
      method === 'GET' || this.writes > writes || this.canWrite(request, task);
    try {
      return await triage.examine(error, {
        repeat: () => this.http.once(request, task),
        isSuspicious: (failure) => failure instanceof ServerError,
        control: async (isDecisive) =>
          (await this.routeWorks(request, task)) && (!isDecisive || isWritable()),
        signal: task.signal,
        // The verdict on a file of several rows only has it split, so one round is enough.
        rounds: keys.length > 1 || before[0] === 'bad' ? 1 : undefined,
      });
    } catch (failure) {
      if (!(failure instanceof BadItem)) throw failure;
      if (keys.length === 1) this.history.set(keys[0] ?? '', 'bad');
      throw new Refusal(500, failure.message);
    }
  }

  private routeWorks(request: ObjectRequest, task: Task): Promise<boolean> {
    return this.http.once({ ...request, ...request.control?.(), refusals: CONTROL_REFUSALS }, task).then(
      () => true,
      (error: unknown) => error instanceof Refusal,
    );
  }
}
