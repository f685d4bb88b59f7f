/** Requests, replies and error replies. */
import { type IncomingHttpHeaders, STATUS_CODES } from 'node:http';
import type { z } from 'zod';

const ERROR_NAMES: Record<number, string> = {
  404: 'ResourceNotFoundException',
  409: 'ResourceConflictException',
};

/** A refusal that the caller is meant to see. Anything else that is thrown is a bug of the stand-in. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }
}

export function errorReply({ status, message, headers }: HttpError, path: string): Reply {
  const error = STATUS_CODES[status] ?? 'Unknown';
  const errorName = ERROR_NAMES[status] ?? `${error.replace(/\W/g, '')}Exception`;
  const body = { status: String(status), timestamp: Date.now(), error, message, path, errorName };
  return { status, headers, body };
}

export function validate<Output>(schema: z.ZodType<Output>, input: unknown): Output {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message,
  );
  throw new HttpError(400, problems.join('; '));
}

/** A request whose body has arrived in full. */
export interface Request {
  method: string;
  path: string;
  /** The decoded values of the path's placeholders. */
  params: Partial<Record<string, string>>;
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

export async function filePart(request: Request, name: string): Promise<Buffer> {
  requireContentType(request, 'multipart/form-data');
  const headers = { 'content-type': request.headers['content-type'] ?? '' };
  const form = await new Response(request.body, { headers }).formData().catch(() => {
    throw new HttpError(400, 'The multipart body is malformed');
  });
  const file = form.getAll(name).find((part) => typeof part !== 'string');
  if (!file) throw new HttpError(400, `The body has no file part named '${name}'`);
  return Buffer.from(await file.arrayBuffer());
}
