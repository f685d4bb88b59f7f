import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CONTROL_PREFIX } from '../controls/routes.js';
import { HttpError } from '../http/errors.js';
import { type Reply, type Request, send } from '../http/messages.js';
import { dispatch } from '../http/router.js';
import { answer, routeOf } from './api.js';
import { type Controlled, GOOGLE_CONTROL_ROUTES } from './controls.js';
import { errorReply } from './errors.js';

export interface Exchange {
  request: Request;
  reply: Reply;
  /** Whose token the request had. */
  account?: string;
}

export type Observer = (exchange: Exchange) => void;

/** `closing` cuts delays short. */
export function googleListener(world: Controlled, closing: AbortSignal, observe?: Observer): RequestListener {
  async function replyTo(request: Request, work: () => Reply | Promise<Reply>): Promise<Reply> {
    try {
      return await work();
    } catch (thrown) {
      return errorReply(thrown, request.path);
    }
  }

  async function serveCall(request: Request, response: ServerResponse): Promise<void> {
    const fault = world.faults.take(request) ?? {};
    if (fault.delayMs) await sleep(fault.delayMs, undefined, { signal: closing });
    const reply = fault.status
      ? errorReply(new HttpError(fault.status, 'Injected fault'), request.path)
      : await replyTo(request, () => answer(request, world));
    observe?.({ request, reply, account: world.identity.accountOf(request) });
    if (fault.retryAfter !== undefined) response.setHeader('retry-after', fault.retryAfter);
    if (fault.dropReply) response.destroy();
    else send(response, reply);
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', headers, url } = incoming;
    const { pathname: path, searchParams: query } = new URL(`http://127.0.0.1${url}`);
    const request = { method, path, query, headers, body: await buffer(incoming) };
    if (path.startsWith(CONTROL_PREFIX))
      send(response, await replyTo(request, () => dispatch(GOOGLE_CONTROL_ROUTES, request, world)));
    else await world.calls.count(method, routeOf(request)?.name ?? path, () => serveCall(request, response));
  }

  return (incoming, response) => void serve(incoming, response).catch(() => response.destroy());
}
