import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { startGoogleSandbox } from '../../dist/sandbox/google/server.js';
import { SANDBOX_CREDENTIALS, startSandbox } from '../../dist/sandbox/server.js';
import { CLI } from '../../scripts/project.mjs';
import { PROJECT, projectOf } from './project.mjs';

const USAGE = new URL('usage.mjs', import.meta.url).href;

/** The first crawl of a project into an empty tenant, from the start of `tributary crawl` to its report. */
export async function measure(actions, { env, onExit }) {
  const [blindata, google] = [await startSandbox(), await startGoogleSandbox()];
  const folder = await mkdtemp(join(tmpdir(), 'tributary-bench-'));
  const file = join(folder, 'tributary.yaml');
  const start = (...args) => {
    const child = spawn(
      process.execPath,
      ['--import', USAGE, CLI, ...args, '--config', file, '--log-level', 'error'],
      {
        env,
        stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
      },
    );
    onExit(() => child.kill());
    const finished = Promise.all([...child.stdio.slice(1).map(text), once(child, 'close')]).then(
      ([stdout, stderr, usage, [status]]) => {
        if (status !== 0) throw new Error(`tributary ${args[0]} failed:\n${stdout}${stderr}`);
        return { stdout, usage: JSON.parse(usage) };
      },
    );
    return { child, finished };
  };

  try {
    const { graph, tables } = projectOf(actions);
    google.addRepository({ id: 'bench', graph }).invoke();
    for (const table of tables) google.addTable(...table);
    await writeFile(file, JSON.stringify(settingsFor(env, blindata, google)));
    // The topics are made beforehand, as that takes the same time for any size.
    await start('status').finished;

    const server = start('serve');
    const startedAt = performance.now();
    const crawler = await start('crawl', 'bench', '--wait', '--json').finished;
    const seconds = (performance.now() - startedAt) / 1000;
    server.child.kill();

    const [{ status, crawl, objects, gaps }] = JSON.parse(crawler.stdout).reports;
    if (status !== 'SUCCESS' || crawl.environments[0].actions !== actions)
      throw new Error(`The crawl of ${actions} actions did not go through: ${JSON.stringify(gaps)}`);
    const { usage } = await server.finished;
    return {
      actions,
      flows: objects.flows.created,
      seconds,
      crawlCpuSeconds: crawler.usage.cpuSeconds,
      crawlPeakMegabytes: crawler.usage.peakMegabytes,
      serveCpuSeconds: usage.cpuSeconds,
      servePeakMegabytes: usage.peakMegabytes,
      blindataCalls: blindata.calls().total,
    };
  } finally {
    await Promise.all([blindata.close(), google.close(), rm(folder, { recursive: true })]);
  }
}

function settingsFor(env, blindata, google) {
  const { tenant, user, apiKey } = SANDBOX_CREDENTIALS;
  const outputOptions = { dryRun: false, targetConnectionName: 'blindata' };
  return {
    kafka: { brokers: env.TRIBUTARY_KAFKA_BROKERS, prefix: `bench-${randomBytes(4).toString('hex')}` },
    redis: { url: env.TRIBUTARY_REDIS_URL },
    connections: [
      { name: 'blindata', url: blindata.url, tenant, user, apiKey },
      { name: 'google', type: 'GOOGLE_CLOUD', apiRoot: google.url, keyFile: JSON.stringify(google.key) },
    ],
    jobs: [
      {
        name: 'bench',
        type: 'DATAFORM',
        configuration: {
          connectionName: 'google',
          projects: [PROJECT],
          dataFlowScope: 'dataform',
          outputOptions,
        },
      },
    ],
  };
}
