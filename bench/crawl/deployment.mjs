import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { BlindataClient } from '../../dist/sinks/blindata/client/client.js';
import { loadConfig } from '../../dist/app/config/load.js';
import { createLog } from '../../dist/runtime/log.js';
import { startGoogleSandbox } from '../../dist/sandbox/google/server.js';
import { SANDBOX_CREDENTIALS, startSandbox } from '../../dist/sandbox/server.js';
import { readCatalog } from '../../dist/sinks/blindata/read-catalog.js';
import { CLI } from '../../scripts/project.mjs';

const USAGE = new URL('usage.mjs', import.meta.url).href;

/**
 * Has the Google stand-in serve the graph, and hands `use` a way to crawl it with real processes, through
 * Kafka, into an empty Blindata stand-in. `cli` is the program that is run, by default this checkout's.
 */
export async function withDeployment(
  { graph, tables = [], otherJobs = [], maxPageSize },
  { env, onExit, cli = CLI },
  use,
) {
  const [blindata, google] = [await startSandbox(), await startGoogleSandbox({ maxPageSize })];
  const folder = await mkdtemp(join(tmpdir(), 'tributary-bench-'));
  const file = join(folder, 'tributary.yaml');
  const start = (...args) => {
    const child = spawn(
      process.execPath,
      ['--import', USAGE, cli, ...args, '--config', file, '--log-level', 'error'],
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
  const crawl = async (job = 'bench') => {
    const server = start('serve');
    const startedAt = performance.now();
    const crawler = await start('crawl', job, '--wait', '--json').finished.finally(() => server.child.kill());
    const seconds = (performance.now() - startedAt) / 1000;
    const [report] = JSON.parse(crawler.stdout).reports;
    return { report, seconds, crawler: crawler.usage, server: (await server.finished).usage };
  };
  const task = { log: createLog('error'), signal: new AbortController().signal };
  const config = () => loadConfig(file, {}, task.log);
  const catalog = async () => {
    const { connections } = await config();
    return readCatalog(new BlindataClient(connections[0]).for(task));
  };

  try {
    const repository = google.addRepository({ id: 'bench', graph });
    repository.invoke();
    for (const table of tables) google.addTable(...table);
    const settings = settingsFor(repository.project, env, blindata, google);
    await writeFile(file, JSON.stringify({ ...settings, jobs: [...settings.jobs, ...otherJobs] }));
    // The topics are made beforehand, as that takes the same time for any size.
    await start('status').finished;
    return await use({ crawl, catalog, blindata, google, config, task, start });
  } finally {
    await Promise.all([blindata.close(), google.close(), rm(folder, { recursive: true })]);
  }
}

function settingsFor(project, env, blindata, google) {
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
          projects: [project],
          dataFlowScope: 'dataform',
          outputOptions,
        },
      },
    ],
  };
}
