/** Mocks of MSK's IAM login and of STS. The signature is checked here by the steps of Signature Version 4, with no AWS code. */
import { createHmac, hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { API, Encoder, managedBroker } from './managed-broker.js';

export const REGION = 'eu-west-1';
const SASL_AUTHENTICATION_FAILED = 58;

const escaped = (value) =>
  encodeURIComponent(value).replace(
    /[!'()*]/g,
    (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`,
  );

/** Gives the access key and the expiry of a token that is valid now. `keys` maps access keys to their credentials. */
function verified(token, keys) {
  const url = new URL(Buffer.from(token, 'base64url').toString());
  const { 'X-Amz-Signature': signature, ...signed } = Object.fromEntries(url.searchParams);
  delete signed['User-Agent'];
  const [accessKey, day] = signed['X-Amz-Credential'].split('/');
  const { secret, sessionToken } = keys.get(accessKey) ?? {};
  const query = Object.keys(signed)
    .sort()
    .map((name) => `${escaped(name)}=${escaped(signed[name])}`);
  const request = [
    'GET',
    '/',
    query.join('&'),
    `host:kafka.${REGION}.amazonaws.com\n`,
    'host',
    hash('sha256', ''),
  ];
  const scope = [day, REGION, 'kafka-cluster', 'aws4_request'];
  const toSign = [
    'AWS4-HMAC-SHA256',
    signed['X-Amz-Date'],
    scope.join('/'),
    hash('sha256', request.join('\n')),
  ];
  const expected = [...scope, toSign.join('\n')].reduce(
    (key, part) => createHmac('sha256', key).update(part).digest(),
    `AWS4${secret}`,
  );
  const signedAt = Date.parse(
    signed['X-Amz-Date'].replace(/(....)(..)(..)T(..)(..)(..)/, '$1-$2-$3T$4:$5:$6'),
  );
  const expiresAt = signedAt + signed['X-Amz-Expires'] * 1000;
  const isValid =
    secret &&
    signature === expected.toString('hex') &&
    signed.Action === 'kafka-cluster:Connect' &&
    signed['X-Amz-Security-Token'] === sessionToken &&
    expiresAt > Date.now();
  return isValid ? { accessKey, expiresAt } : undefined;
}

/** A broker that serves a connection only while the token of its last login is valid, and the STS that issues keys for it. */
export async function mockMsk({ sessionSeconds = 3600 } = {}) {
  const keys = new Map();
  const logins = [];
  const stsCalls = [];
  const tokens = new Set();
  const newKey = (sessionToken?) => {
    const key = { accessKey: `AKID${keys.size}`, secret: randomBytes(20).toString('hex'), sessionToken };
    keys.set(key.accessKey, key);
    return key;
  };

  const answer = ({ api, body, connection }) => {
    if (api === API.SaslHandshake) return new Encoder().writeInt16(0).writeArray(['OAUTHBEARER']);
    if (api !== API.SaslAuthenticate) {
      if (api !== API.ApiVersions && !(connection.expiresAt > Date.now())) connection.close();
      return undefined;
    }
    const [, token] = /auth=Bearer ([\w-]+)/.exec(body.readBytes().toString());
    tokens.add(token);
    const login = verified(token, keys);
    if (login) logins.push({ ...login, isRenewal: 'expiresAt' in connection });
    connection.expiresAt = login?.expiresAt;
    return new Encoder()
      .writeInt16(login ? 0 : SASL_AUTHENTICATION_FAILED)
      .writeString(login ? null : '[request-id]: Access denied')
      .writeBytes(Buffer.alloc(0))
      .writeInt64(login ? Math.floor(login.expiresAt - Date.now()) : 0);
  };

  const sts = createServer(async (request, response) => {
    const call = Object.fromEntries(new URLSearchParams(await text(request)));
    stsCalls.push(call);
    const { accessKey, secret, sessionToken } = newKey(randomBytes(20).toString('base64'));
    const expiration = new Date(Date.now() + sessionSeconds * 1000).toISOString();
    const credentials = `<AccessKeyId>${accessKey}</AccessKeyId><SecretAccessKey>${secret}</SecretAccessKey><SessionToken>${sessionToken}</SessionToken><Expiration>${expiration}</Expiration>`;
    const { Action } = call;
    response.end(
      `<${Action}Response><${Action}Result><Credentials>${credentials}</Credentials></${Action}Result></${Action}Response>`,
    );
  });
  await once(sts.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void sts.close());

  return {
    brokers: await managedBroker({ answer }),
    stsUrl: `http://127.0.0.1:${sts.address().port}`,
    newKey,
    logins,
    stsCalls,
    secrets: () => [
      ...tokens,
      ...[...keys.values()].flatMap(({ secret, sessionToken }) => [secret, sessionToken ?? secret]),
    ],
  };
}
