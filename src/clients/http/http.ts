/** HTTP for Blindata, Google, token endpoints and destinations: through the environment's proxy, timed and bounded. */
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type * as Undici from 'undici';
import type { Dispatcher } from 'undici';
import { pauseWatchdog } from '../../runtime/watchdog.js';

export interface Sent {
  method: string;
  headers: Record<string, string>;
  /** A `FormData`, a `URLSearchParams`, a `Buffer`, or else a value to be sent as JSON. */
  body?: object;
  /** For the whole exchange, from connecting to the last byte. */
  timeoutMs: number;
  /** Applies to the reply as it arrives, and again once it is unzipped. */
  maxReplyBytes?: number;
  signal?: AbortSignal;
}

export interface Answer {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  text: string;
}

type RawAnswer = Omit<Answer, 'text'> & { bytes: Buffer };

export class Timeout extends Error {}

const MAX_REPLY_BYTES = 64 * 2 ** 20;
const LONGEST_RETRY_AFTER_MS = 3_600_000;
const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;

const utf8 = new TextDecoder();
let loading: Promise<typeof Undici> | undefined;
let direct: Dispatcher | undefined;
let proxied: Dispatcher | undefined;

/** One request and its whole answer. It follows no redirect, which could send credentials to another host. */
export async function exchange(url: URL, sent: Sent): Promise<Answer> {
  // Loading undici is slow, and most commands make no request.
  const undici = await (loading ??= import('undici'));
  const { maxReplyBytes = MAX_REPLY_BYTES } = sent;
  const content = sent.body && (await encode(sent.body));
  const sentHeaders: Record<string, string> = { 'user-agent': 'tributary', 'accept-encoding': 'gzip' };
  if (content) sentHeaders['content-type'] = content.type;
  if (url.username) sentHeaders.authorization = basicLogin(url);
  for (const [name, value] of Object.entries(sent.headers)) sentHeaders[name.toLowerCase()] = value;
  const request: Dispatcher.DispatchOptions = {
    origin: url.origin,
    path: url.pathname + url.search,
    method: sent.method,
    headers: sentHeaders,
    body: content?.bytes,
    headersTimeout: 0,
    bodyTimeout: 0,
  };
  const answer = await pauseWatchdog(dispatch(dispatcherFor(url, undici), request, sent));
  const { status, headers } = answer;
  return { status, headers, text: utf8.decode(await unzipped(answer, maxReplyBytes)) };
}

/** The wait that a `Retry-After` header asks for, in seconds or as a date. Undefined if it holds neither. */
export function retryAfterMs(
  header: string | string[] | null | undefined,
  now = Date.now(),
): number | undefined {
  const [text = ''] = [header ?? []].flat();
  const milliseconds = /^[\d.]+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - now;
  return Number.isNaN(milliseconds) ? undefined : Math.min(Math.max(milliseconds, 0), LONGEST_RETRY_AFTER_MS);
}

export function parseOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** It takes the reply through undici's callbacks, which costs less than a stream for each reply. */
function dispatch(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  { timeoutMs, maxReplyBytes = MAX_REPLY_BYTES, signal }: Sent,
): Promise<RawAnswer> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    let controller: Dispatcher.DispatchController | undefined;
    let failure: Error | undefined;
    let head: Omit<Answer, 'text'> = { status: 0, headers: {} };
    const chunks: Buffer[] = [];
    let size = 0;

    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
    };
    // It does not wait for undici, which can abort only once it has a connection. A silent proxy never gives it one.
    const fail = (error: Error): void => {
      if (failure) return;
      failure = error;
      end();
      reject(error);
      controller?.abort(error);
    };
    const onAbort = (): void => fail(new Error('the request was aborted'));
    const timer = setTimeout(() => fail(new Timeout(`timeout after ${timeoutMs} ms`)), timeoutMs);
    signal?.addEventListener('abort', onAbort);

    dispatcher.dispatch(request, {
      onRequestStart(started) {
        controller = started;
        if (failure) started.abort(failure);
      },
      onResponseStart(_, status, headers) {
        head = { status, headers };
      },
      onResponseData(_, chunk) {
        size += chunk.length;
        if (size > maxReplyBytes) fail(new Error(`the reply is over ${maxReplyBytes} bytes`));
        else chunks.push(chunk);
      },
      onResponseEnd() {
        end();
        resolve({ bytes: Buffer.concat(chunks), ...head });
      },
      onResponseError(_, error) {
        controller = undefined;
        fail(error);
      },
    });
  });
}

/** Loopback addresses bypass the proxy, where they would mean the proxy's own machine. */
function dispatcherFor({ hostname }: URL, { Agent, EnvHttpProxyAgent }: typeof Undici): Dispatcher {
  if (LOOPBACK.test(hostname)) return (direct ??= new Agent());
  // Many proxies allow a tunnel only to port 443, so plain HTTP is forwarded instead.
  return (proxied ??= new EnvHttpProxyAgent({
    httpProxy: proxyIn('HTTP_PROXY'),
    httpsProxy: proxyIn('HTTPS_PROXY'),
    proxyTunnel: false,
  }));
}

/** Like curl, it takes `host:port` for an HTTP proxy. The error does not quote the value, which may hold a password. */
function proxyIn(variable: string): string {
  const value = process.env[variable.toLowerCase()] || process.env[variable] || '';
  const url = value && !value.includes('://') ? `http://${value}` : value;
  if (url && !URL.canParse(url)) throw new Error(`${variable} is not a URL`);
  return url;
}

function basicLogin({ username, password }: URL): string {
  return `Basic ${Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64')}`;
}

async function encode(body: object): Promise<{ type: string; bytes: Buffer | string }> {
  if (Buffer.isBuffer(body)) return { type: 'application/octet-stream', bytes: body };
  if (!(body instanceof FormData || body instanceof URLSearchParams))
    return { type: 'application/json', bytes: JSON.stringify(body) };
  const form = new Response(body);
  return { type: form.headers.get('Content-Type') ?? '', bytes: Buffer.from(await form.arrayBuffer()) };
}

async function unzipped({ headers, bytes }: RawAnswer, maxBytes: number): Promise<Buffer> {
  if (bytes.length === 0 || !/^(?:x-)?gzip$/i.test(String(headers['content-encoding']))) return bytes;
  return promisify(gunzip)(bytes, { maxOutputLength: maxBytes }).catch((error: unknown) => {
    throw error instanceof RangeError ? new Error(`the reply unzips to over ${maxBytes} bytes`) : error;
  });
}
