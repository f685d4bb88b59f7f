import { HttpError, type Reply } from '../http/messages.js';

/** By HTTP status: the name in every API's errors, and the reason in BigQuery's. */
const NAMES: Partial<Record<number, [status: string, reason: string]>> = {
  400: ['INVALID_ARGUMENT', 'invalid'],
  401: ['UNAUTHENTICATED', 'authError'],
  403: ['PERMISSION_DENIED', 'accessDenied'],
  404: ['NOT_FOUND', 'notFound'],
  409: ['ALREADY_EXISTS', 'duplicate'],
  412: ['FAILED_PRECONDITION', 'conditionNotMet'],
  429: ['RESOURCE_EXHAUSTED', 'rateLimitExceeded'],
  500: ['INTERNAL', 'internalError'],
  503: ['UNAVAILABLE', 'backendError'],
  504: ['DEADLINE_EXCEEDED', 'backendError'],
};

/** A refusal with more to say than its status. */
export class ApiError extends HttpError {
  constructor(
    status: number,
    message: string,
    readonly reason?: string,
    readonly retryDelay?: string,
  ) {
    super(status, message);
  }
}

export const isBigQuery = (path: string): boolean => path.startsWith('/bigquery/');

/** The token endpoint, BigQuery and the other APIs each have a format of their own. */
export function errorReply(error: HttpError, path: string): Reply {
  const { status: code, message, headers } = error;
  const { reason, retryDelay }: Partial<ApiError> = error;
  const [status, usualReason] = NAMES[code] ?? ['UNKNOWN', 'backendError'];
  if (path === '/token')
    return { status: code, body: { error: reason ?? status.toLowerCase(), error_description: message } };
  const details = [
    ...(reason ? [{ '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason }] : []),
    ...(retryDelay ? [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay }] : []),
  ];
  const errors = isBigQuery(path)
    ? [{ domain: 'global', reason: reason ?? usualReason, message }]
    : undefined;
  return {
    status: code,
    headers,
    body: { error: { code, message, status, errors, details: details.length > 0 ? details : undefined } },
  };
}

export function found<T>(resource: T | undefined, name: string): T {
  if (resource === undefined) throw new HttpError(404, `Not found: ${name}`);
  return resource;
}
