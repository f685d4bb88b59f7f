import { STATUS_CODES } from 'node:http';
import type { z } from 'zod';
import type { Reply } from './messages.js';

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
