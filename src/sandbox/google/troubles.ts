import { z } from 'zod';
import { type Request, validate } from '../http/messages.js';
import { ApiError, isBigQuery } from './errors.js';

/** A substring of the path as it was sent. By default, any call to Dataform or BigQuery. */
const path = z.string().optional();

const Throttle = z.strictObject({
  path,
  /** How many requests it affects. By default, all of them until the faults are cleared. */
  times: z.int().min(0).default(Infinity),
  /** The wait to ask for in a `RetryInfo` detail, such as `1.5s`. */
  retryDelay: z.string().optional(),
});
export type Throttle = z.input<typeof Throttle>;

const Denial = z.strictObject({ path, method: z.string().optional() });
export type Denial = z.input<typeof Denial>;

const Unreachable = z.strictObject({ location: z.string(), path });
export type Unreachable = z.input<typeof Unreachable>;

const Forbidden = z.strictObject({ location: z.string(), project: z.string().optional() });
export type Forbidden = z.input<typeof Forbidden>;

/** The ways of failing that are Google's own, beside the faults that any server has. */
export class Troubles {
  private throttles: z.infer<typeof Throttle>[] = [];
  private denials: Denial[] = [];
  private outages: Unreachable[] = [];
  private forbidden: Forbidden[] = [];

  throttle(input: unknown): void {
    this.throttles.push(validate(Throttle, input));
  }

  deny(input: unknown): void {
    this.denials.push(validate(Denial, input));
  }

  makeUnreachable(input: unknown): void {
    this.outages.push(validate(Unreachable, input));
  }

  forbid(input: unknown): void {
    this.forbidden.push(validate(Forbidden, input));
  }

  clear(): void {
    this.throttles = [];
    this.denials = [];
    this.outages = [];
    this.forbidden = [];
  }

  /** Throws what the request is to suffer, if anything. */
  check(request: Request): void {
    const throttle = this.throttles.find((it) => it.times > 0 && affects(it, request));
    if (throttle) {
      throttle.times--;
      throw isBigQuery(request.path)
        ? new ApiError(403, 'Exceeded rate limits', 'rateLimitExceeded', throttle.retryDelay)
        : new ApiError(429, 'Quota exceeded', 'RATE_LIMIT_EXCEEDED', throttle.retryDelay);
    }
    if (this.denials.some((denial) => affects(denial, request))) throw new ApiError(403, 'Permission denied');
    const [, project, location] = /\/projects\/([^/]+)\/locations\/([^/]+)/.exec(request.path) ?? [];
    if (this.forbidden.some((it) => it.location === location && (it.project ?? project) === project)) {
      const message = `Permission denied on 'locations/${location}' (or it may not exist).`;
      throw new ApiError(403, message, 'LOCATION_POLICY_VIOLATED');
    }
  }

  isUnreachable(location: string, request: Request): boolean {
    return this.outages.some((outage) => outage.location === location && affects(outage, request));
  }
}

function affects({ path, method }: Denial, request: Request): boolean {
  if (method !== undefined && method !== request.method) return false;
  return path === undefined ? /\/projects\/(?!-\/)/.test(request.path) : request.path.includes(path);
}
