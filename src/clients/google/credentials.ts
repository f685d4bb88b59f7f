import { createPrivateKey } from 'node:crypto';
import { type AuthClient, gaxios, GoogleAuth, Impersonated, JWT } from 'google-auth-library';
import { z } from 'zod';
import { messageOf, UsageError } from '../../runtime/errors.js';
import { readUtf8 } from '../../runtime/files.js';
import { errorOf, SignInError } from './errors.js';
import type { GoogleConnection } from './settings.js';
import { describeNoAnswer, type Transport } from './transport.js';

const ServiceAccountKey = z.object({
  type: z.literal('service_account'),
  client_email: z.string().min(1),
  private_key: z.string().refine(isRsaKey),
});
type ServiceAccountKey = z.infer<typeof ServiceAccountKey>;

const PROBLEMS: Partial<Record<PropertyKey, string>> = {
  type: 'is not the key of a service account; for other credentials, set useApplicationDefaultCredentials',
  client_email: 'has no client_email',
  private_key: 'has no private_key that is an RSA key in PEM',
};

function invalidConnection({ name }: GoogleConnection, problem: string): UsageError {
  return new UsageError(`The Google Cloud connection ${name} is not valid: ${problem}`);
}

/** No message quotes the content, nor a path that could be a key pasted in the wrong place. */
async function readKey(connection: GoogleConnection): Promise<ServiceAccountKey> {
  const { keyFile = '' } = connection;
  const isInline = keyFile.startsWith('{');
  const isPlainPath = /^[^\n"{]{1,250}\.json$/i.test(keyFile);
  const invalid = (problem: string): UsageError =>
    invalidConnection(connection, `keyFile ${isPlainPath ? `${keyFile} ` : ''}${problem}`);

  let document: unknown;
  try {
    document = JSON.parse(isInline ? keyFile : (await readUtf8(keyFile)).toString());
  } catch (error) {
    if (error instanceof SyntaxError) throw invalid('is not JSON');
    const reason = /: (there is no such file|it is a folder|permission denied)$/.exec(messageOf(error))?.[1];
    throw invalid(`cannot be read: ${reason ?? "it must be a path, or the key file's JSON"}`);
  }
  const { data, error } = ServiceAccountKey.safeParse(document);
  if (!data) throw invalid(PROBLEMS[error.issues[0]?.path[0] ?? 'type'] ?? 'is not a key');
  return data;
}

function isRsaKey(pem: string): boolean {
  try {
    return createPrivateKey(pem).asymmetricKeyType === 'rsa';
  } catch {
    return false;
  }
}

const SCOPES = ['https://www.googleapis.com/auth/cloud-platform'];

/** Gives the headers that sign a call in. Concurrent calls share one token, and one request for it. */
export class Credentials {
  private client?: Promise<AuthClient>;
  private authorization?: string | null;

  constructor(
    private readonly connection: GoogleConnection,
    private readonly transport: Transport,
    private readonly now: () => number,
  ) {}

  /** Throws a `UsageError` if the connection is not valid, and else a `SignInError`. */
  async headers(): Promise<Headers> {
    const client = await (this.client ??= this.createClient());
    const headers = await client.getRequestHeaders().catch((error: unknown) => {
      throw this.signInError(error);
    });
    this.authorization = headers.get('authorization');
    if (this.authorization === 'Bearer undefined') throw this.signInError(undefined);
    return headers;
  }

  /**
   * Drops the token that Google refused, unless a newer one has replaced it already. Each kind of client
   * caches its token differently, so the whole client is dropped.
   */
  discard(refused: Headers): void {
    if (refused.get('authorization') === this.authorization) this.client = this.authorization = undefined;
  }

  private async createClient(): Promise<AuthClient> {
    const { useApplicationDefaultCredentials, impersonateServiceAccount: targetPrincipal } = this.connection;
    const sourceClient = await (useApplicationDefaultCredentials ? this.defaultClient() : this.keyClient());
    const client = targetPrincipal
      ? new Impersonated({ sourceClient, targetPrincipal, targetScopes: SCOPES })
      : sourceClient;
    // The library does not pass options on to the source client of an impersonating credential file, so the
    // transport is set on each client afterwards. That also removes the library's debug log, which prints tokens.
    type Link = AuthClient & { sourceClient?: Link };
    for (let link: Link | undefined = client; link; link = link.sourceClient)
      link.transporter = this.transport;
    return client;
  }

  private async keyClient(): Promise<AuthClient> {
    const { client_email: email, private_key: key } = await readKey(this.connection);
    return new JWT({ email, key, scopes: SCOPES });
  }

  private defaultClient(): Promise<AuthClient> {
    // Given no project, the library runs gcloud and asks the metadata server for one that nobody needs.
    return new GoogleAuth({ scopes: SCOPES, projectId: 'unused' }).getClient().catch((error: unknown) => {
      // The library's message is not passed on, because it can quote the credential file.
      const problem = String(error).includes('Could not load the default credentials')
        ? 'no Application Default Credentials were found; set GOOGLE_APPLICATION_CREDENTIALS, or run: gcloud auth application-default login'
        : "the Application Default Credentials cannot be read; check the file that GOOGLE_APPLICATION_CREDENTIALS names, or else gcloud's";
      throw invalidConnection(this.connection, problem);
    });
  }

  private signInError(error: unknown): SignInError {
    const failed = `The Google Cloud connection ${this.connection.name} gave no token`;
    if (!(error instanceof gaxios.GaxiosError))
      return new SignInError(`${failed}: its credentials cannot be used, or the answer held none`);
    const account = /([^/]+):generateAccessToken$/.exec(String(error.config.url))?.[1];
    const service = account ? `unable to impersonate ${account}: IAM` : 'the token endpoint';
    if (!error.response)
      return new SignInError(`${failed}: ${service} ${describeNoAnswer(error, this.connection)}`, {
        isTransient: true,
      });
    const { message, particulars } = errorOf(service, error.response, this.now());
    return new SignInError(`${failed}: ${message}`, { ...particulars, isNotFound: false });
  }
}

/** A key that becomes unreadable during a crawl is reported as a failed sign-in, not as wrong usage. */
export function asSignInError(error: unknown): unknown {
  return error instanceof UsageError ? new SignInError(error.message) : error;
}
