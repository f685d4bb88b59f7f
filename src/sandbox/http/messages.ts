import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { HttpError } from './errors.js';

/** A request whose body has arrived in full. */
export interface Request {
  method: string;
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Reply {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

export const NO_CONTENT: Reply = { status: 204 };

export function requireContentType({ headers }: Request, expected: string): void {
  const actual = headers['content-type']?.split(';')[0]?.trim().toLowerCase();
  if (actual !== expected) {
    throw new HttpError(415, `The content type must be ${expected}, but it is ${actual ?? 'missing'}`);
  }
}

export function jsonBody(request: Request): unknown {
  requireContentType(request, 'application/json');
  try {
    return JSON.parse(request.body.toString());
  } catch {
    throw new HttpError(400, 'The body is not valid JSON');
  }
}

export function send(response: ServerResponse, { status, body, headers }: Reply): void {
  if (body === undefined) response.writeHead(status, headers).end();
  else
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}
