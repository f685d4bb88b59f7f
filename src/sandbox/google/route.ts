import type { Request } from '../http/messages.js';
import type { Endpoint } from '../http/router.js';
import type { Cloud } from './cloud.js';
import type { Identity } from './identity.js';
import type { JobHistory } from './job-history.js';
import type { Troubles } from './troubles.js';
import type { Warehouse } from './warehouse.js';

export interface World {
  cloud: Cloud;
  warehouse: Warehouse;
  history: JobHistory;
  identity: Identity;
  troubles: Troubles;
  maxPageSize: number;
  refusesFilters: boolean;
}

/** A request, and the decoded values of its path's placeholders. */
export interface Call extends World {
  request: Request;
  ids: Partial<Record<string, string>>;
}

export interface Route extends Omit<Endpoint, 'answer'> {
  /** Such as `:query`, or empty. Hono matches whole segments, so the verb is part of the last placeholder. */
  verb: string;
  /** The query parameters that it takes. Any other is refused. */
  parameters: readonly string[];
  isPublic?: boolean;
  /** Undefined is a 204. */
  answer: (call: Call) => object | undefined;
}

/** `template` is a method and a path, such as `GET /v1/projects/{project}/locations`. */
export function route(
  name: string,
  template: string,
  parameters: readonly string[],
  answer: Route['answer'],
): Route {
  const [method = '', path = ''] = template.split(' ');
  const verb = /:\w+$/.exec(path)?.[0] ?? '';
  const pattern = path.replace(/\{(\w+)\}(:\w+)$/, ':$1{[^/]+$2}').replace(/\{(\w+)\}/g, ':$1');
  return { name, method, pattern, verb, parameters, answer };
}
