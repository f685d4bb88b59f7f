import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { ROLES } from '../../src/engine/plugin.js';
import { eventually, service, uniqueName } from '../support/deployment.js';
import { googleSandbox } from '../support/google.js';
import { sandboxTenant } from '../support/tenant.js';
import { EVERYTHING, EXAMPLE, podOf, render, RESTRAINED, selects } from './support/chart.js';
import { expectOk, outputOf, ownAddress } from './support/processes.js';
import { example, expectConsole, postExampleEvents } from './support/visits.js';

const TOKENS = { CONSOLE_TOKEN: 'the-token-of-the-console', SHOP_TOKEN: 'the-token-of-the-shop' };

/** Where a Service's one port leads. */
function urlsOf({ spec: { selector, ports } }, pods, path = '') {
  return Object.values(pods)
    .filter(({ labels }) => selects(selector, labels))
    .map((pod) => pod.urlOf(ports[0].targetPort, path));
}

/** A consumer of OpenLineage events, for the role export. */
async function lineageServer() {
  const bodies = [];
  const server = createServer(
    async (request, response) => (bodies.push(await text(request)), response.end()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { bodies, url: `http://127.0.0.1:${server.address().port}` };
}

it("starts each Deployment's pod, passes its probes, and takes events and a crawl to Blindata", async () => {
  const [tenant, google, lineage] = [await sandboxTenant(), await googleSandbox(), await lineageServer()];
  google.addRepository({ id: 'analytics', graph: JSON.parse(example('compiled-graph.json')) });
  const secrets = {
    google: { 'key.json': JSON.stringify(google.key) },
    tributary: {
      ...TOKENS,
      REDIS_URL: service('REDIS_URL'),
      REGISTRY_URL: service('SCHEMA_REGISTRY_URL'),
      BLINDATA_URL: tenant.connection.url,
      BLINDATA_API_KEY: tenant.connection.apiKey,
      GOOGLE_API_ROOT: google.url,
      LINEAGE_URL: lineage.url,
    },
  };
  const chart = await render(EVERYTHING, {
    config: { kafka: { brokers: service('KAFKA_BROKERS'), prefix: uniqueName() } },
  });
  const deployments = chart.byRole('Deployment');
  const pods = Object.fromEntries(
    ROLES.map((role) => [role, podOf(chart, deployments[role], secrets, ownAddress())]),
  );

  const running = await Promise.all(
    Object.values(pods).map(async ({ spec, start, urlOf }) => {
      const started = start();
      for (const { httpGet } of [spec.startupProbe, spec.readinessProbe, spec.livenessProbe])
        await started.until(() => expectOk(urlOf(httpGet.port, httpGet.path)));
      return started;
    }),
  );

  const services = chart.byRole('Service');
  await postExampleEvents(urlsOf(services.receive, pods)[0], TOKENS.SHOP_TOKEN);
  const crawled = JSON.parse(
    await outputOf(pods.crawl.exec('tributary', 'crawl', 'analytics', '--wait', '--json').finished),
  );
  expect(crawled).toMatchObject({ reports: [{ dryRun: false }] });
  await eventually(async () => {
    const scopes = String((await tenant.catalog()).flows.map(({ scope }) => scope));
    expect(scopes).toContain('openlineage|shop|finance.daily_revenue');
    expect(scopes).toContain('dataform');
    expect(String(lineage.bodies)).toContain('finance.daily_revenue');
    await expectConsole(urlsOf(services.console, pods)[0], TOKENS.CONSOLE_TOKEN);
  });

  // The notes of the chart send people here.
  await outputOf(pods.sink.exec('tributary', 'doctor').finished);

  const [{ selector, endpoints }] = chart.ofKind('ServiceMonitor').map(({ spec }) => spec);
  const scraped = chart
    .ofKind('Service')
    .filter(({ metadata }) => selects(selector.matchLabels, metadata.labels));
  expect(scraped.map(({ spec }) => spec.ports[0].name)).toEqual([endpoints[0].port]);
  const targets = urlsOf(scraped[0], pods, endpoints[0].path);
  expect(targets).toHaveLength(ROLES.length);
  for (const url of targets) expect(await expectOk(url)).toContain('tributary_');

  await Promise.all(running.map(({ stop }) => outputOf(stop())));
});

// These name clusters that are not here, so they get only as far as reading their configuration.
it.for([EXAMPLE, RESTRAINED])('gives a pod a configuration that Tributary takes, with %s', async (values) => {
  const variables = {
    ...TOKENS,
    KAFKA_BROKERS: 'kafka.example.com:9093',
    KAFKA_USER: 'tributary',
    KAFKA_PASSWORD: 'password',
    REDIS_URL: 'redis://redis.example.com',
    REDIS_PASSWORD: 'password',
    BLINDATA_API_KEY: 'key',
  };
  const chart = await render(values, 'secrets.env[0]=tributary');
  const pod = podOf(chart, chart.byRole('Deployment').merge, { tributary: variables, 'kafka-ca': {} });
  const { groups } = JSON.parse(
    await outputOf(pod.exec('tributary', 'topics', '--print', '--json').finished),
  );
  expect(groups).toContain('tributary.dry-run.shop');
});
