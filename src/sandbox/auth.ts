import { randomUUID } from 'node:crypto';
import { HttpError, type Reply, type Request, requireContentType } from './http/messages.js';

/** Public on purpose: the stand-in listens on loopback only and keeps nothing. */
export const SANDBOX_CREDENTIALS = {
  tenant: '00000000-0000-4000-8000-000000000001',
  user: 'sandbox',
  apiKey: 'sandbox-api-key',
  clientId: 'sandbox',
  clientSecret: 'sandbox-client-secret',
};

export class Authenticator {
  readonly #expiryByToken = new Map<string, number>();

  constructor(private readonly tokenLifetimeSeconds: number) {}

  /** The OAuth 2 client credentials grant. Its refusals have the shape of RFC 6749, not Blindata's. */
  issueToken(request: Request): Reply {
    requireContentType(request, 'application/x-www-form-urlencoded');
    const form = new URLSearchParams(request.body.toString());
    if (!isKnownClient(request, form)) return { status: 401, body: { error: 'invalid_client' } };
    if (form.get('grant_type') !== 'client_credentials') {
      return { status: 400, body: { error: 'unsupported_grant_type' } };
    }
    const token = randomUUID();
    this.#expiryByToken.set(token, Date.now() + this.tokenLifetimeSeconds * 1000);
    return {
      status: 200,
      body: { access_token: token, token_type: 'Bearer', expires_in: this.tokenLifetimeSeconds },
    };
  }

  revokeTokens(): void {
    this.#expiryByToken.clear();
  }

  authenticate(request: Request): void {
    const token = authorization(request, 'bearer');
    if (token === undefined) {
      if (!hasApiKey(request)) throw new HttpError(401, 'The user or API key is missing or wrong');
    } else if (Date.now() >= (this.#expiryByToken.get(token) ?? 0)) {
      throw new HttpError(401, 'The token is unknown, expired or revoked');
    }
  }
}

function hasApiKey({ headers }: Request): boolean {
  const { user, apiKey } = SANDBOX_CREDENTIALS;
  return headers['x-bd-user'] === user && headers['x-bd-apikey'] === apiKey;
}

function isKnownClient(request: Request, form: URLSearchParams): boolean {
  const { clientId, clientSecret } = SANDBOX_CREDENTIALS;
  const basic = authorization(request, 'basic');
  return basic === undefined
    ? form.get('client_id') === clientId && form.get('client_secret') === clientSecret
    : Buffer.from(basic, 'base64').toString() === `${clientId}:${clientSecret}`;
}

function authorization({ headers }: Request, wantedScheme: string): string | undefined {
  const [scheme, credentials] = headers.authorization?.split(' ') ?? [];
  return scheme?.toLowerCase() === wantedScheme ? credentials : undefined;
}
