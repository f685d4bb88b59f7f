import { z } from 'zod';
import { Outage } from '../../runtime/errors.js';
import type { OAuth2 } from '../../runtime/settings/values.js';
import { exchange, parseOrNothing } from './http.js';

const MAX_REPLY_BYTES = 2 ** 20;

const TokenReply = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  expires_in: z.coerce.number().catch(300),
});
const ErrorReply = z.object({ error: z.string().regex(/^\w{1,64}$/) });

/** OAuth2 client credentials. Concurrent calls share one token, and one request for it. */
export class AccessTokens {
  private token?: { value: string; renewAt: number };
  private request?: Promise<string>;

  /** `place` tells people where the settings are in the configuration. */
  constructor(
    private readonly settings: OAuth2,
    private readonly timeoutMs: number,
    private readonly place: string,
  ) {}

  async current(): Promise<string> {
    if (this.token && Date.now() < this.token.renewAt) return this.token.value;
    return (this.request ??= this.requestToken().finally(() => (this.request = undefined)));
  }

  /** Drops the token that a server refused, unless a newer one has replaced it already. */
  discard(refused: string | undefined): void {
    if (this.token && refused === this.token.value) this.token.renewAt = 0;
  }

  secrets(): string[] {
    return [this.settings.clientSecret, ...(this.token ? [this.token.value] : [])];
  }

  private async requestToken(): Promise<string> {
    const { tokenUrl, clientId, clientSecret, scope } = this.settings;
    const form = { grant_type: 'client_credentials', client_id: clientId, client_secret: clientSecret };
    const response = await exchange(new URL(tokenUrl), {
      method: 'POST',
      headers: { Accept: 'application/json' },
      body: new URLSearchParams(scope ? { ...form, scope } : form),
      timeoutMs: this.timeoutMs,
      maxReplyBytes: MAX_REPLY_BYTES,
    }).catch((cause: unknown) => {
      throw new Outage('The token endpoint cannot be reached', { cause });
    });
    const reply = parseOrNothing(response.text);
    const { data } = TokenReply.safeParse(reply);
    if (!data) {
      const reason = ErrorReply.safeParse(reply).data?.error ?? 'no token';
      throw new Outage(`The token endpoint answered ${response.status} (${reason}); check ${this.place}`);
    }
    this.token = { value: data.access_token, renewAt: Date.now() + data.expires_in * 900 };
    return data.access_token;
  }
}
