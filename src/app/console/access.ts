import type { IncomingMessage } from 'node:http';
import { HttpError } from '../../sources/openlineage/endpoint/refusal.js';
import { tokenChecker } from '../../sources/openlineage/endpoint/tokens.js';
import { type ConsoleSettings, isLoopback } from './settings.js';

/**
 * Gives a check that throws unless the request may be answered. The page holds no data, and is where people
 * sign in, so only questions need the token. With no token, any site could point a name of its own at
 * loopback and read the answers, so the request must name this machine.
 */
export function accessCheck({
  token,
}: ConsoleSettings): (request: IncomingMessage, isQuestion: boolean) => void {
  const holderOf = tokenChecker([{ token }]);
  return ({ method, headers: { host = '', authorization } }, isQuestion) => {
    if (token === undefined && !isLoopback(host.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1')))
      throw new HttpError(
        403,
        'Without console.token, the console answers only at localhost or a loopback address',
      );
    if (method !== 'GET' && method !== 'HEAD')
      throw new HttpError(405, 'The console is read-only', { Allow: 'GET, HEAD' });
    if (token !== undefined && isQuestion && !holderOf(authorization))
      throw new HttpError(401, 'The token is missing or wrong', { 'WWW-Authenticate': 'Bearer' });
  };
}
