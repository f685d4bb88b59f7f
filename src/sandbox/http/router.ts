import type { z } from 'zod';
import { HttpError, type Reply, type Request } from './messages.js';

export interface Handler<Context> {
  (request: Request, context: Context): Reply | Promise<Reply>;
  /** What the OpenAPI document says of it. */
  contract?: Contract;
}

export interface Contract {
  query?: string[];
  body?: z.ZodType;
  /** The name of the multipart part that holds a file. */
  filePart?: string;
  status: number;
  reply?: z.ZodType;
}

export function described<Context>(contract: Contract, handler: Handler<Context>): Handler<Context> {
  return Object.assign(handler, { contract });
}

/** Handlers by path, then by method. The last segment of a path may be `{uuid}`. */
export type Routes<Context> = Record<string, Record<string, Handler<Context>>>;

/** A route as the server mounts it. */
export interface Endpoint {
  /** Calls are counted under this name. */
  name: string;
  method: string;
  /** In Hono's syntax. */
  pattern: string;
  answer: (request: Request, fault: { discardRows?: string }) => Reply | Promise<Reply>;
}

export function noRoute({ path }: Request): never {
  throw new HttpError(404, `There is no route ${path}`);
}

/** `contextOf` runs first, so a request that it refuses learns nothing of the route's methods. */
export function endpointsOf<Context>(
  routes: Routes<Context>,
  contextOf: (...call: Parameters<Endpoint['answer']>) => Context,
): Endpoint[] {
  return Object.entries(routes).map(([path, handlers]) => ({
    name: path,
    method: 'ALL',
    // Blindata has a literal `*` in a path.
    pattern: path.replace('{uuid}', ':uuid').replace('*', ':star{[*]}'),
    answer(request, fault) {
      const context = contextOf(request, fault);
      const handler = handlers[request.method];
      if (handler) return handler(request, context);
      const allow = Object.keys(handlers).join(', ');
      throw new HttpError(405, `This route accepts ${allow}, not ${request.method}`, { allow });
    },
  }));
}
