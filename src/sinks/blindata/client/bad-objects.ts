import { LRUCache } from 'lru-cache';
import { getOrAdd } from '../../../model/collections.js';
import { digest } from '../../../model/digest.js';
import { BadItem, Triage } from '../../../runtime/triage.js';
import type { Task } from '../../../runtime/waiting.js';
import { Refusal, ServerError } from './blindata.js';
import type { Http, Request } from './http.js';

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
