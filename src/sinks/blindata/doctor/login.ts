import type { BlindataConnection } from '../client/settings.js';
import { messageOf } from '../../../runtime/errors.js';
import { failed, type Finding, ok } from '../../../runtime/finding.js';
import type { Probe } from '../client/probe.js';
import { FIRST_PAGE, itemsOf } from './permissions.js';

/** How far the connection gets. With `forbidden` it is let in, and may not list Systems. */
export type Standing = 'unreachable' | 'refused' | 'forbidden' | 'admitted';

/** Lists Systems, as that route is the best known. */
export async function checkLogin(
  probe: Probe,
  { oauth2, user, tenant }: BlindataConnection,
  route: string,
): Promise<{ standing: Standing; finding: Finding }> {
  const stop = (standing: Standing, check: string, message: string, remedy: string) => ({
    standing,
    finding: failed(check, message, remedy),
  });
  const noToken = await probe.signIn().catch(messageOf);
  if (noToken)
    return stop(
      'unreachable',
      'login',
      noToken,
      'Correct tokenUrl, clientId, clientSecret and scope under oauth2.',
    );

  const answer = await probe.ask(route, { query: FIRST_PAGE }).catch(messageOf);
  if (typeof answer === 'string') {
    const remedy = /certificate/.test(answer)
      ? "Name the certificate's authority in NODE_EXTRA_CA_CERTS, and the host as the certificate does."
      : "Check the connection's url, and that this machine can reach it.";
    return stop('unreachable', 'connection', `${probe.base.origin} cannot be reached: ${answer}`, remedy);
  }
  const { status, account } = answer;
  const who = oauth2 ? `the token of the client ${oauth2.clientId}` : `the API key of the user ${user}`;
  if (itemsOf(answer))
    return { standing: 'admitted', finding: ok('login', `The tenant ${tenant} accepts ${who}`) };

  if (status >= 400 && status <= 404 && (await worksInDefaultTenant(probe, route))) {
    const message = `Blindata accepts ${who}, but not for the tenant ${tenant}. ${account}`;
    return stop(
      'refused',
      'tenant',
      message,
      'Set tenant to the Tenant Identifier under Settings > Profile in Blindata.',
    );
  }
  if (status === 401) {
    const remedy = oauth2
      ? 'Check the scope under oauth2, and that Blindata has a user for this client.'
      : "Correct the connection's user and apiKey. The key may have been revoked, or be that of another instance.";
    return stop('refused', 'login', `Blindata does not accept ${who}. ${account}`, remedy);
  }
  if (status === 403) {
    const remedy = `Give the user SYSTEMS_VIEWER in Blindata, and check that it belongs to the tenant ${tenant}.`;
    return stop('forbidden', 'permission to read Systems', account, remedy);
  }
  if (status >= 500 || status === 429)
    return stop('unreachable', 'connection', account, 'Blindata is in trouble, or busy. Try again later.');
  const message = status === 200 ? `${account}, but with no page of Systems` : account;
  return stop('refused', 'login', message, remedyForUrl(probe.base, status));
}

async function worksInDefaultTenant(probe: Probe, route: string): Promise<boolean> {
  const answer = await probe.ask(route, { query: FIRST_PAGE, withoutTenant: true }).catch(() => undefined);
  return answer !== undefined && itemsOf(answer) !== undefined;
}

function remedyForUrl({ pathname }: URL, status: number): string {
  if (/\/api(?:\/v\d+)?\/*$/.test(pathname)) return "Take /api and what follows off the connection's url.";
  if (status >= 300 && status < 400)
    return "Redirects are not followed. Set the connection's url to where this one leads, which may be https.";
  return "Check that the connection's url is that of Blindata. If it is, override systems.route under wire.";
}
