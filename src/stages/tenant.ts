import type { Blindata } from '../blindata/blindata.js';
import type { Definition } from '../config/definition.js';
import type { Cache } from '../redis/cache.js';
import type { Task } from '../runtime/waiting.js';
import type { Deployment } from './deployment.js';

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
