import type { AuthenticationProviderArgs, Mechanism, SASLOptions } from 'kafkajs';
import { AccessTokens } from '../http/oauth2.js';
import { errorTypeOf } from './failures.js';
import { MskTokens, regionOf } from './msk.js';
import type { KafkaSettings } from './settings.js';

const TOKEN_TIMEOUT_MS = 10_000;
const LENGTH_BYTES = 4;
const SEPARATOR = '\x01';

type Tokens = AccessTokens | MskTokens;

export function saslOptions({ sasl, brokers }: KafkaSettings): SASLOptions | Mechanism | undefined {
  if (!sasl) return undefined;
  const { mechanism, username, password, oauth2, aws = {} } = sasl;
  // For clients other than Java's, MSK takes its IAM token by OAUTHBEARER.
  if (mechanism === 'AWS_MSK_IAM') return bearerOf(new MskTokens(regionOf(aws, brokers, process.env), aws));
  if (oauth2) return bearerOf(new AccessTokens(oauth2, TOKEN_TIMEOUT_MS, 'kafka.sasl.oauth2'));
  return { mechanism: mechanism.toLowerCase(), username, password } as SASLOptions;
}

function bearerOf(tokens: Tokens): Mechanism {
  return {
    mechanism: 'OAUTHBEARER',
    authenticationProvider: (broker) => ({ authenticate: () => presentToken(tokens, broker) }),
  };
}

/** RFC 7628. kafkajs takes the broker's refusal of a token for success, and then only sees the connection close. */
async function presentToken(tokens: Tokens, broker: AuthenticationProviderArgs): Promise<void> {
  const token = await tokens.current();
  const refusal = await exchange(broker, `n,,${SEPARATOR}auth=Bearer ${token}${SEPARATOR}${SEPARATOR}`).catch(
    (error: unknown) => {
      tokens.discard(token);
      if (errorTypeOf(error) !== 'SASL_AUTHENTICATION_FAILED') throw error;
      // MSK only says "Access denied", which does not tell that it is about the login.
      throw new Error('SASL OAUTHBEARER authentication failed', { cause: error });
    },
  );
  if (!refusal) return;
  tokens.discard(token);
  // The broker waits for this acknowledgement before it ends the connection.
  await exchange(broker, SEPARATOR).catch(() => undefined);
  const status = /"status"\s*:\s*"(\w{1,64})"/.exec(refusal)?.[1] ?? 'no reason';
  throw new Error(`SASL OAUTHBEARER authentication failed: the broker refused the token (${status})`);
}

function exchange({ saslAuthenticate }: AuthenticationProviderArgs, text: string): Promise<string | void> {
  const message = Buffer.concat([Buffer.alloc(LENGTH_BYTES), Buffer.from(text)]);
  message.writeInt32BE(message.length - LENGTH_BYTES);
  return saslAuthenticate<string>({
    request: { encode: () => message },
    response: { decode: (reply) => reply.subarray(LENGTH_BYTES), parse: (reply) => reply.toString() },
  });
}
