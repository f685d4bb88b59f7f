import { onTestFinished, vi } from 'vitest';
import { GoogleClient } from '../../src/clients/google/client.js';
import { GoogleConnection } from '../../src/clients/google/settings.js';
import { createLog } from '../../src/runtime/log.js';
import { startGoogleSandbox } from '../../src/sandbox/google/server.js';
import { GoogleReader } from '../../src/sources/dataform/read/reader.js';
import { DataformConfiguration } from '../../src/sources/dataform/analysis/configuration.js';
import { scratchFolder } from './cli.js';

export const PROJECT = 'sandbox-project';

/** A clock on which a wait takes no time, and is noted. */
export function instantClock() {
  let now = Date.now();
  const waits = [];
  return { waits, now: () => now, sleep: async (ms) => void (waits.push(ms), (now += ms)) };
}

/**
 * The Google stand-in for one test, with a `connection` for tributary.yaml, and a `client` and `reader`
 * that do not wait. `env` keeps google-auth-library from any other credentials or metadata server. It
 * holds in this process until the test ends, so child processes inherit it.
 */
export async function googleSandbox(options = {}) {
  const exchanges = [];
  const sandbox = await startGoogleSandbox({
    ...options,
    observe: (exchange) => (exchanges.push(exchange), options.observe?.(exchange)),
  });
  const folder = scratchFolder();
  const keyFile = folder.save('key.json', sandbox.key);
  const env = {
    METADATA_SERVER_DETECTION: 'none',
    GCE_METADATA_HOST: new URL(sandbox.url).host,
    GCE_METADATA_IP: undefined,
    GOOGLE_CLOUD_PROJECT: PROJECT,
    CLOUDSDK_CONFIG: scratchFolder().path,
    GOOGLE_APPLICATION_CREDENTIALS: keyFile,
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(async () => {
    await sandbox.close();
    vi.unstubAllEnvs();
  });

  const connection = { name: 'google-cloud', type: 'GOOGLE_CLOUD', apiRoot: sandbox.url, keyFile };
  const clock = instantClock();
  const task = { signal: new AbortController().signal, log: createLog('silent') };
  const client = (keys = {}) => new GoogleClient(GoogleConnection.parse({ ...connection, ...keys }), clock);
  const reader = (job = {}, { google = client(), tell = () => {}, ...overrides } = {}) => {
    const required = { connectionName: connection.name, projects: [PROJECT], dataFlowScope: 'dataform' };
    const configuration = DataformConfiguration.parse({ ...required, ...job });
    return new GoogleReader(google, configuration, { ...task, ...overrides }, tell);
  };
  return { ...sandbox, connection, env, folder, exchanges, clock, task, client, reader };
}
