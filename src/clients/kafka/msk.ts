/** Tokens for Amazon MSK's IAM access control, made by AWS's own signer. */
import { setTimeout as delay } from 'node:timers/promises';
import type { GenerateAuthTokenResponse } from 'aws-msk-iam-sasl-signer-js';
import { Outage, UsageError } from '../../runtime/errors.js';
import type { AwsLogin } from './settings.js';

/** The signer sets no time limit on its calls for credentials. */
const TIMEOUT_MS = 20_000;
const REGION_IN_BROKER = /\.kafka(?:-serverless)?\.([a-z\d-]+)\.amazonaws\.com(?:\.cn)?:\d+$/i;

/** The broker's name comes before the variables, because a token must be signed for the cluster's region. */
export function regionOf(login: AwsLogin, brokers: readonly string[], env: NodeJS.ProcessEnv): string {
  const inNames = brokers.map((broker) => REGION_IN_BROKER.exec(broker)?.[1]?.toLowerCase());
  const region = [login.region, ...inNames, env['AWS_REGION'], env['AWS_DEFAULT_REGION']].find(Boolean);
  if (region) return region;
  throw new UsageError(
    "kafka.sasl.aws.region is required, as neither the brokers' names nor AWS_REGION tell it",
  );
}

/** Concurrent logins share one token. */
export class MskTokens {
  private token?: { value: string; renewAt: number };
  private request?: Promise<string>;

  constructor(
    private readonly region: string,
    private readonly login: AwsLogin,
  ) {}

  async current(): Promise<string> {
    if (this.token && Date.now() < this.token.renewAt) return this.token.value;
    return (this.request ??= this.renew().finally(() => (this.request = undefined)));
  }

  discard(refused: string): void {
    if (refused === this.token?.value) this.token = undefined;
  }

  private async renew(): Promise<string> {
    const settled = new AbortController();
    const timeout = delay(TIMEOUT_MS, undefined, { signal: settled.signal, ref: false }).then(() =>
      Promise.reject(new Error('no answer in time')),
    );
    try {
      const { token, expiryTime } = await Promise.race([this.sign(), timeout]);
      // A connection logs in again when its token expires, so it should not be given one that is nearly spent.
      this.token = { value: token, renewAt: (Date.now() + expiryTime) / 2 };
      return token;
    } catch (error) {
      // Further lines may quote a signed request, or what a credential process printed.
      const [reason] = (error as Error).message.split('\n');
      throw new Outage(`No AWS credentials for the SASL login: ${reason}`);
    } finally {
      settled.abort();
    }
  }

  private async sign(): Promise<GenerateAuthTokenResponse> {
    // Loaded here, so that the AWS SDK costs other deployments no time or memory.
    const signer = await import('aws-msk-iam-sasl-signer-js');
    const { region } = this;
    const { profile, roleArn, sessionName } = this.login;
    // MSK refuses a new login on a connection if the session has another name, so the name is fixed.
    const options = { region, awsRoleSessionName: sessionName ?? 'tributary' };
    if (roleArn) return signer.generateAuthTokenFromRole({ ...options, awsRoleArn: roleArn });
    if (profile) return signer.generateAuthTokenFromProfile({ region, awsProfileName: profile });
    return signer.generateAuthToken(options);
  }
}
