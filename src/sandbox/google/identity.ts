import { generateKeyPairSync, type KeyPairKeyObjectResult, randomBytes, verify } from 'node:crypto';
import { z } from 'zod';
import { HttpError, jsonBody, type Request, requireContentType, validate } from '../http/messages.js';
import { ApiError } from './errors.js';

const SCOPE = 'https://www.googleapis.com/auth/cloud-platform';
const AUDIENCE = 'https://oauth2.googleapis.com/token';
const DOMAIN = 'sandbox-project.iam.gserviceaccount.com';
const LONGEST_ASSERTION_SECONDS = 3600;
const CLOCK_SKEW_SECONDS = 60;

const Header = z.object({ alg: z.literal('RS256') });
const Claims = z.object({
  iss: z.string(),
  aud: z.string(),
  scope: z.string(),
  iat: z.number(),
  exp: z.number(),
});
const Impersonation = z.strictObject({
  scope: z.array(z.string()).refine((scopes) => scopes.includes(SCOPE), `must hold ${SCOPE}`),
  delegates: z.array(z.string()).optional(),
  lifetime: z.string().optional(),
});

/** It takes long to make, so the stand-ins of one process share it. */
let keyPair: KeyPairKeyObjectResult | undefined;

const secret = (prefix: string): string => prefix + randomBytes(24).toString('base64url');

/** Who may sign in, and the tokens that they were given. */
export class Identity {
  private readonly keys = (keyPair ??= generateKeyPairSync('rsa', { modulusLength: 2048 }));
  private readonly tokens = new Map<string, { account: string; expiresAt: number }>();

  /** The content of a service account's key file. */
  readonly key = {
    type: 'service_account',
    project_id: 'sandbox-project',
    client_email: `crawler@${DOMAIN}`,
    private_key: this.keys.privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };

  /** What `gcloud auth application-default login` would save. */
  readonly userCredentials = {
    type: 'authorized_user',
    client_id: 'sandbox',
    client_secret: secret(''),
    refresh_token: secret('1//'),
  };

  /** The only account that can be impersonated. */
  readonly impersonable = `reader@${DOMAIN}`;

  constructor(private readonly lifetimeSeconds: number) {}

  exchange(request: Request): object {
    requireContentType(request, 'application/x-www-form-urlencoded');
    const form = new URLSearchParams(request.body.toString());
    const grant = form.get('grant_type');
    if (grant === 'urn:ietf:params:oauth:grant-type:jwt-bearer')
      return this.issue(this.signerOf(form.get('assertion') ?? ''));
    if (grant !== 'refresh_token') throw new ApiError(400, 'Invalid grant_type', 'unsupported_grant_type');
    const fields = ['client_id', 'client_secret', 'refresh_token'] as const;
    if (fields.some((field) => form.get(field) !== this.userCredentials[field]))
      throw new ApiError(400, 'The refresh token is expired or revoked', 'invalid_grant');
    return this.issue('user');
  }

  issue(account: string): { access_token: string; expires_in: number; token_type: string } {
    const token = secret('ya29.');
    this.tokens.set(token, { account, expiresAt: Date.now() + this.lifetimeSeconds * 1000 });
    return { access_token: token, expires_in: this.lifetimeSeconds, token_type: 'Bearer' };
  }

  impersonate(request: Request, account: string): object {
    validate(Impersonation, jsonBody(request));
    if (account !== this.impersonable)
      throw new HttpError(403, "Permission 'iam.serviceAccounts.getAccessToken' denied, or no such account");
    const expireTime = new Date(Date.now() + this.lifetimeSeconds * 1000).toISOString();
    return { accessToken: this.issue(account).access_token, expireTime };
  }

  /** Undefined unless the request has a live token. */
  accountOf({ headers }: Request): string | undefined {
    const token = this.tokens.get(/^Bearer (.+)$/.exec(headers.authorization ?? '')?.[1] ?? '');
    return token && token.expiresAt > Date.now() ? token.account : undefined;
  }

  expireTokens(): void {
    this.tokens.clear();
  }

  private signerOf(assertion: string): string {
    const refuse = (message: string): ApiError => new ApiError(400, message, 'invalid_grant');
    const [header = '', payload = '', signature = ''] = assertion.split('.');
    const claims = Claims.safeParse(decode(payload)).data;
    if (!claims || !Header.safeParse(decode(header)).success)
      throw refuse('The JWT is malformed, or not RS256');
    const { iss, aud, scope, iat, exp } = claims;
    const signed = Buffer.from(`${header}.${payload}`);
    const now = Date.now() / 1000;
    if (iss !== this.key.client_email) throw refuse('The account was not found');
    if (!verify('sha256', signed, this.keys.publicKey, Buffer.from(signature, 'base64url')))
      throw refuse('Invalid JWT Signature.');
    if (aud !== AUDIENCE) throw refuse('The JWT has the wrong audience');
    if (exp <= now || iat > now + CLOCK_SKEW_SECONDS || exp - iat > LONGEST_ASSERTION_SECONDS)
      throw refuse('The JWT is expired, not yet valid, or valid for over an hour');
    if (!scope.split(' ').includes(SCOPE))
      throw new ApiError(400, `The scope must hold ${SCOPE}`, 'invalid_scope');
    return iss;
  }
}

function decode(part: string): unknown {
  try {
    return JSON.parse(Buffer.from(part, 'base64url').toString());
  } catch {
    return undefined;
  }
}
