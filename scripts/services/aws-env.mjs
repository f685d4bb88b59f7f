import { devNull } from 'node:os';

/**
 * Variables that keep the AWS SDK away from the user's credentials and from any metadata server.
 * Spread them over `process.env` for a child process, as with `isolatedGoogleEnv`.
 */
export function isolatedAwsEnv() {
  const inherited = Object.keys(process.env).filter((name) => name.startsWith('AWS_'));
  return {
    // Some name a profile, a web identity, or a container's credential endpoint.
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ACCESS_KEY_ID: 'AKIDTHROWAWAY',
    AWS_SECRET_ACCESS_KEY: 'throwaway-secret-key',
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
  };
}
