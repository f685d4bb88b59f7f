import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { freePort } from '../../scripts/services/addresses.mjs';
import { SERVICES } from '../../scripts/services/catalog/index.mjs';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { plain } from '../support/catalog.js';
import { ROOT, scratchFolder } from '../support/cli.js';
import { eventually, service, uniqueName } from '../support/deployment.js';
import { clientOf } from '../support/tenant.js';
import { container } from './support/container.js';
import { expectOk, outputOf, ownAddress, tool } from './support/processes.js';
import { expectConsole, postExampleEvents } from './support/visits.js';

/** What `docker compose config` makes of the file, with these variables and no others. */
async function configured(variables = {}) {
  const text = Object.entries(variables)
    .map((pair) => pair.join('='))
    .join('\n');
  const file = scratchFolder().save('variables', text);
  return JSON.parse(await outputOf(tool('docker-compose', '--env-file', file, 'config', '--format', 'json')))
    .services;
}

function containerOf({ environment, volumes = [], tmpfs, working_dir }, env?) {
  const filesIn = (folder) =>
    readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ name }) => [name, readFileSync(join(folder, name), 'utf8')]);
  const mounts = Object.fromEntries([
    ...volumes.map(({ source, target }) => [target, Object.fromEntries(filesIn(source))]),
    ...tmpfs.map((folder) => [folder, {}]),
  ]);
  return container({ env: { ...environment, ...env }, mounts, workdir: working_dir });
}

describe('docker-compose.yml', () => {
  it('passes docker compose config, which can fail', async () => {
    expect(Object.keys(await configured()).sort()).toEqual([
      'kafka',
      'redis',
      'sandbox',
      'schema-registry',
      'tributary',
    ]);
    const misspelt = readFileSync(join(ROOT, 'docker-compose.yml'), 'utf8').replace('read_only', 'readonly');
    const file = scratchFolder().save('compose.yml', misspelt);
    expect(await tool('docker-compose', '--file', file, '--project-directory', ROOT, 'config')).toMatchObject(
      {
        status: 1,
        stderr: expect.stringContaining('readonly'),
      },
    );
  });

  it('publishes on loopback only, and not the sandbox', async () => {
    const services = await configured();
    const ports = Object.values(services).flatMap((one) => one.ports ?? []);
    expect(new Set(ports.map(({ host_ip }) => host_ip))).toEqual(new Set(['127.0.0.1']));
    expect(services.sandbox.ports.map(({ target }) => target)).toEqual([8470, 5000, 9464]);
  });

  it.for(SERVICES)(
    'lets $name start alone, on the port that is asked for',
    async ({ name, composePortVariable }) => {
      const { ports, depends_on } = (await configured({ [composePortVariable]: 23456 }))[name];
      expect([depends_on, ...ports.map(({ published }) => published)]).toEqual([undefined, '23456']);
    },
  );

  it('points Tributary at where the other containers listen', async () => {
    const { tributary, sandbox, kafka, ...others } = await configured();
    const { KAFKA_BROKERS, REDIS_URL, SCHEMA_REGISTRY_URL, BLINDATA_URL } = tributary.environment;
    for (const { hostname, port } of [new URL(REDIS_URL), new URL(SCHEMA_REGISTRY_URL)])
      expect(others[hostname].ports[0].target).toBe(Number(port));
    expect(new URL(SCHEMA_REGISTRY_URL).pathname).toBe(new URL(service('SCHEMA_REGISTRY_URL')).pathname);

    const [, port] = /^kafka:(\d+)$/.exec(KAFKA_BROKERS);
    expect(kafka.environment).toMatchObject({
      KAFKA_LISTENERS: expect.stringContaining(`CONTAINERS://:${port}`),
      KAFKA_ADVERTISED_LISTENERS: expect.stringContaining(`CONTAINERS://${KAFKA_BROKERS}`),
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: expect.stringContaining('CONTAINERS:PLAINTEXT'),
    });
    expect(tributary.network_mode).toBe('service:sandbox');
    expect(BLINDATA_URL).toBe(`http://127.0.0.1:${sandbox.command[sandbox.command.indexOf('--port') + 1]}`);
  });

  // Only the addresses and the names on the shared broker are changed.
  it('gives a pipeline that becomes healthy, fills the sandbox and shows its console', async () => {
    const { tributary, sandbox } = await configured();
    const [address, port, prefix] = [ownAddress(), String(await freePort()), uniqueName()];
    const blindata = new URL(tributary.environment.BLINDATA_URL);
    containerOf(sandbox).start(sandbox.command.map((word) => (word === blindata.port ? port : word)));
    blindata.port = port;

    const { start, exec } = containerOf(tributary, {
      LISTEN_HOST: address,
      KAFKA_BROKERS: service('KAFKA_BROKERS'),
      REDIS_URL: service('REDIS_URL'),
      SCHEMA_REGISTRY_URL: service('SCHEMA_REGISTRY_URL'),
      BLINDATA_URL: blindata.origin,
      TRIBUTARY_PREFIX: prefix,
      OPENLINEAGE_TOPIC: `${prefix}-events`,
    });
    const [, ...check] = tributary.healthcheck.test.map((word) => word.replace('127.0.0.1', address));
    expect((await exec(...check).finished).status).toBe(1);
    const serving = start(tributary.command);
    const [consoleUrl, endpoint, monitoring] = sandbox.ports.map(
      ({ target }) => `http://${address}:${target}`,
    );
    await serving.until(() => expectOk(`${monitoring}/readyz`));
    await outputOf(exec(...check).finished);

    await postExampleEvents(endpoint, tributary.environment.PRODUCER_TOKEN);
    await outputOf(exec('tributary', 'send', 'compiled-graph.json', '--wait').finished);
    await eventually(async () => {
      const { flows } = plain(await readCatalog(clientOf(blindata.origin)));
      expect(flows.map(({ scope }) => scope)).toContain('openlineage|shop|finance.daily_revenue');
      await expectConsole(consoleUrl, tributary.environment.CONSOLE_TOKEN);
    });
    await outputOf(serving.stop());
  });
});
