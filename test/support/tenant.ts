import { onTestFinished } from 'vitest';
import { SANDBOX_CREDENTIALS, startSandbox } from '../../src/sandbox/server.js';
import { collect } from '../../src/sinks/blindata/client/blindata.js';
import { BlindataClient } from '../../src/sinks/blindata/client/client.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { plain, task } from './catalog.js';

const { tenant, user, apiKey } = SANDBOX_CREDENTIALS;

export const clientOf = (url, settings = {}, ownTask = task) =>
  new BlindataClient({
    url,
    tenant,
    user,
    apiKey,
    timeoutSeconds: 30,
    concurrency: 8,
    pageSize: 500,
    wire: {},
    ...settings,
  }).for(ownTask);

/** A sandbox for one test, and a client with which to play its crawlers and stewards. */
export async function sandboxTenant(options?) {
  const sandbox = await startSandbox(options);
  onTestFinished(() => sandbox.close());
  const blindata = clientOf(sandbox.url);
  return {
    sandbox,
    blindata,
    connection: { url: sandbox.url, tenant, user, apiKey },
    catalog: async () => plain(await readCatalog(blindata)),
    stored: async (name) => (await collect(blindata.entities.list({ name })))[0],
    systemNames: async () => (await collect(blindata.systems.list())).map(({ name }) => name).sort(),
  };
}

/** A System as a crawler leaves it. Tables are given as `{ 'SCHEMA.NAME': { physicalFields, … } }`. */
export async function crawl(blindata, system, tables = {}) {
  const stored = system.uuid ? system : await blindata.systems.create(system);
  for (const [fullName, entity] of Object.entries(tables)) {
    const dot = fullName.lastIndexOf('.');
    await blindata.entities.create({
      system: { uuid: stored.uuid },
      schema: fullName.slice(0, dot),
      name: fullName.slice(dot + 1),
      tableType: 'BASE_TABLE',
      ...entity,
    });
  }
  return stored;
}

export const forNamespace = (name, namespace) => ({
  name,
  additionalProperties: [{ name: 'openLineageNamespace', value: namespace }],
});
