/** The demo proper. It is loaded only once the project is built. */
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BlindataClient } from '../dist/blindata/client.js';
import { catalogLines } from '../dist/cli/catalog-text.js';
import { reportLines } from '../dist/cli/report-text.js';
import { loadConfig } from '../dist/config/load.js';
import { createLog } from '../dist/runtime/log.js';
import { SANDBOX_CREDENTIALS, startSandbox } from '../dist/sandbox/server.js';
import { Pipeline } from '../dist/stages/pipeline.js';
import { readCatalog } from '../dist/stages/read-catalog.js';
import { reportsNewestFirst } from '../dist/stages/runs/reports.js';
import { CLI, ROOT } from './project.mjs';

const CONFIG = join(ROOT, 'examples/tributary.yaml');

/** Resolves with the exit status. */
export async function throughKafka({ eventFile, env: outer, say, onExit }) {
  const sandbox = await startSandbox();
  onExit(() => sandbox.close());
  // New names each time, since the services may outlive the sandbox. And never a real Blindata, whatever is set.
  const prefix = `demo-${randomBytes(3).toString('hex')}`;
  const env = {
    ...outer,
    TRIBUTARY_PREFIX: prefix,
    OPENLINEAGE_TOPIC: `${prefix}-openlineage`,
    BLINDATA_URL: sandbox.url,
    BLINDATA_TENANT: SANDBOX_CREDENTIALS.tenant,
    BLINDATA_USER: SANDBOX_CREDENTIALS.user,
    BLINDATA_API_KEY: SANDBOX_CREDENTIALS.apiKey,
  };
  const log = createLog('warn');
  const config = await loadConfig(CONFIG, env, log);
  const pipeline = await Pipeline.open(config, log);
  onExit(() => pipeline.close());

  const events = JSON.parse(readFileSync(eventFile, 'utf8'));
  say(`Writing ${events.length} OpenLineage events to the topic ${env.OPENLINEAGE_TOPIC}`);
  const records = events.map((event) => ({
    partition: 0,
    key: null,
    value: Buffer.from(JSON.stringify(event)),
  }));
  await pipeline.kafka.producer.send(env.OPENLINEAGE_TOPIC, records);

  say('Running `tributary serve --drain` against the Blindata sandbox');
  const serve = spawn(
    process.execPath,
    [CLI, 'serve', '--drain', '--config', CONFIG, '--log-level', 'error'],
    { env, stdio: 'inherit' },
  );
  onExit(() => serve.kill());
  const [status] = await once(serve, 'exit');
  if (status !== 0) return 1;

  const reports = [];
  for await (const report of reportsNewestFirst(pipeline.topics.reports)) reports.unshift(report);
  const catalog = await readCatalog(
    new BlindataClient(config.connections[0]).for({ log, signal: new AbortController().signal }),
  );
  console.log(
    [
      '',
      ...reports.flatMap((report) => reportLines(report)),
      '',
      'Read back from the sandbox:',
      '',
      ...catalogLines(catalog),
    ].join('\n'),
  );
  return reports.length > 0 &&
    reports.every((report) => report.status === 'SUCCESS') &&
    catalog.flows.length > 0
    ? 0
    : 1;
}
