import { AccessTokens, type OAuth2Settings } from '../../../clients/http/oauth2.js';
import { excerpt } from '../../../model/gaps.js';

export interface Credentials {
  headers(): Promise<Record<string, string>>;
  /** Called after a 401 with the headers that met it. Says whether others can be had. */
  discard(refused: Record<string, string>): boolean;
  /** For masking, should a server quote one. */
  secrets(): string[];
}

export interface Login {
  user?: string;
  apiKey?: string;
  oauth2?: OAuth2Settings;
}

export function credentialsOf(login: Login, timeoutMs: number): Credentials {
  return login.oauth2
    ? new ClientCredentials(login.oauth2, timeoutMs)
    : apiKey(login.user ?? '', login.apiKey ?? '');
}

/** Makes a server's words safe to show. */
export function quote(text: string, credentials: Credentials): string {
  return excerpt(
    credentials.secrets().reduce((masked, secret) => masked.replaceAll(secret, '***'), text),
    300,
  );
}

function apiKey(user: string, key: string): Credentials {
  return {
    headers: () => Promise.resolve({ 'X-BD-User': user, 'X-BD-ApiKey': key }),
    discard: () => false,
    secrets: () => [key],
  };
}

const BEARER = 'Bearer ';

class ClientCredentials implements Credentials {
  private readonly tokens: AccessTokens;

  constructor(settings: OAuth2Settings, timeoutMs: number) {
    this.tokens = new AccessTokens(settings, timeoutMs, 'oauth2 in the connection');
  }

  async headers(): Promise<Record<string, string>> {
    return { Authorization: BEARER + (await this.tokens.current()) };
  }

  discard({ Authorization }: Record<string, string>): boolean {
    this.tokens.discard(Authorization?.slice(BEARER.length));
    return true;
  }

  secrets(): string[] {
    return this.tokens.secrets();
  }
}
