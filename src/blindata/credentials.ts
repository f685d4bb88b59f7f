import { z } from 'zod';
import { Outage } from '../runtime/errors.js';

export interface OAuth2Settings {
  tokenUrl: string;
  clientId: string;
  clientSecret: string;
  scope?: string;
}

export interface Credentials {
  headers(): Promise<Record<string, string>>;
  /** Called after a 401 with the headers that met it. Says whether others can be had. */
  discard(refused: Record<string, string>): boolean;
  /** For masking, should a server quote one. */
  secrets(): string[];
}

export function apiKey(user: string, key: string): Credentials {
  return {
    headers: () => Promise.resolve({ 'X-BD-User': user, 'X-BD-ApiKey': key }),
    discard: () => false,
    secrets: () => [key],
  };
}

const TokenReply = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  expires_in: z.coerce.number().catch(300),
});
const ErrorReply = z.object({ error: z.string().regex(/^\w{1,64}$/) });

/** OAuth2 client credentials. Concurrent calls share one token, and one request for it. */
export class ClientCredentials implements Credentials {
  private token?: { value: string; renewAt: number };
  private request?: Promise<string>;

  constructor(
    private readonly settings: OAuth2Settings,
    private readonly timeoutMs: number,
  ) {}

  async headers(): Promise<Record<string, string>> {
    if (this.token && Date.now() < this.token.renewAt) return { Authorization: `Bearer ${this.token.value}` };
    this.request ??= this.requestToken().finally(() => (this.request = undefined));
    return { Authorization: `Bearer ${await this.request}` };
  }

  discard({ Authorization }: Record<string, string>): boolean {
    if (this.token && Authorization === `Bearer ${this.token.value}`) this.token.renewAt = 0;
    return true;
  }

  secrets(): string[] {
    return [this.settings.clientSecret, ...(this.token ? [this.token.value] : [])];
  }

  private async requestToken(): Promise<string> {
    const { tokenUrl, clientId, clientSecret, scope } = this.settings;
    const form = { grant_type: 'client_credentials', client_id: clientId, client_secret: clientSecret };
    const response = await fetch(tokenUrl, {
      method: 'POST',
      body: new URLSearchParams(scope ? { ...form, scope } : form),
      redirect: 'error',
      signal: AbortSignal.timeout(this.timeoutMs),
    });
    const reply: unknown = await response.json().catch(() => undefined);
    const { data } = TokenReply.safeParse(reply);
    if (!data) {
      const reason = ErrorReply.safeParse(reply).data?.error ?? 'no token';
      throw new Outage(
        `The token endpoint answered ${response.status} (${reason}); check oauth2 in the connection`,
      );
    }
    this.token = { value: data.access_token, renewAt: Date.now() + data.expires_in * 900 };
    return data.access_token;
  }
}
