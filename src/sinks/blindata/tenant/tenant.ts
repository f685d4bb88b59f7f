import type { Cache } from '../../../clients/redis/cache.js';
import type { Definition, Deployment } from '../../../engine/definition.js';
import type { Task } from '../../../runtime/waiting.js';
import type { Blindata } from '../client/blindata.js';

/** A catalog to keep true: a real Blindata tenant with Redis, or for a preview one in memory. */
export interface Tenant {
  connection: string;
  /** The definitions that write to it. */
  definitions: Definition[];
  deployment: Deployment;
  blindata: (task: Task) => Blindata;
  cache: Cache;
  /** Starts each cache key, so that nothing cached for one tenant is believed of another. */
  cacheKey: string;
  concurrency: number;
  uploadRows: number;
  systemsRefreshSeconds: number;
}
