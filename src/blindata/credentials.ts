import { AccessTokens, type OAuth2Settings } from '../runtime/oauth2.js';

export type { OAuth2Settings };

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

const BEARER = 'Bearer ';

export class ClientCredentials implements Credentials {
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
