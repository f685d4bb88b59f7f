import { generateKeyPairSync } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { LOOPBACK } from './addresses.mjs';
import { writeJsonAtomically } from './files.mjs';
import { GOOGLE } from './paths.mjs';

const PROJECT = 'tributary-test';
const DISCARD_PORT = 9;

/**
 * Variables that keep google-auth-library away from the user's credentials and from any metadata server.
 * Spread them over `process.env` for a child process. Assigning them to `process.env` itself would turn
 * `undefined` into a string.
 */
export function isolatedGoogleEnv() {
  const emptyConfig = join(GOOGLE, 'config');
  const keyFile = join(GOOGLE, 'throwaway-key.json');
  mkdirSync(emptyConfig, { recursive: true });
  if (!existsSync(keyFile)) writeJsonAtomically(keyFile, throwawayKey());
  return {
    // This stops only the availability ping; the others close the paths that skip it.
    METADATA_SERVER_DETECTION: 'none',
    GCE_METADATA_HOST: `${LOOPBACK}:${DISCARD_PORT}`,
    // It would take precedence over GCE_METADATA_HOST.
    GCE_METADATA_IP: undefined,
    GOOGLE_CLOUD_PROJECT: PROJECT,
    CLOUDSDK_CONFIG: emptyConfig,
    GOOGLE_APPLICATION_CREDENTIALS: keyFile,
  };
}

function throwawayKey() {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return {
    type: 'service_account',
    project_id: PROJECT,
    client_email: `throwaway@${PROJECT}.invalid`,
    private_key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
  };
}
