/** The demo proper. It is loaded only once the project is built. */
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BlindataClient } from '../dist/sinks/blindata/client/client.js';
import { catalogLines } from '../dist/app/cli/catalog-text.js';
import { reportLines } from '../dist/app/cli/report-text.js';
import { loadConfig } from '../dist/app/config/load.js';
import { createLog } from '../dist/runtime/log.js';
import { startGoogleSandbox } from '../dist/sandbox/google/server.js';
import { SANDBOX_CREDENTIALS, startSandbox } from '../dist/sandbox/server.js';
import { Pipeline } from '../dist/engine/pipeline.js';
import { readCatalog } from '../dist/sinks/blindata/read-catalog.js';
import { reportsNewestFirst } from '../dist/engine/runs/reports.js';
import { compileExample } from './dataform.mjs';
import { upstreamLines } from './demo-graph.mjs';
import { keepRunning } from './demo-keep.mjs';
import { askQuestions } from './demo-questions.mjs';
import { CLI, ROOT } from './project.mjs';

const CONFIG = join(ROOT, 'examples/tributary.yaml');
const REVENUE = { system: 'shop-analytics', schema: 'marts', name: 'daily_revenue' };

const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));

/** Resolves with the exit status. */
export async function throughKafka({ eventFiles, env: outer, say, keep, onExit, untilInterrupted }) {
  const sandbox = await startSandbox();
  onExit(() => sandbox.close());
  const google = await startGoogleSandbox();
  onExit(() => google.close());
  // New names each time, since the services may outlive the sandbox. And never a real Blindata or Google, whatever is set.
  const prefix = `demo-${randomBytes(3).toString('hex')}`;
  const env = {
    ...outer,
    TRIBUTARY_PREFIX: prefix,
    OPENLINEAGE_TOPIC: `${prefix}-openlineage`,
    BLINDATA_URL: sandbox.url,
    BLINDATA_TENANT: SANDBOX_CREDENTIALS.tenant,
    BLINDATA_USER: SANDBOX_CREDENTIALS.user,
    BLINDATA_API_KEY: SANDBOX_CREDENTIALS.apiKey,
    GOOGLE_API_ROOT: google.url,
    GOOGLE_KEY_FILE: JSON.stringify(google.key),
  };
  const log = createLog('warn');
  const config = await loadConfig(CONFIG, env, log);
  const pipeline = await Pipeline.open(config, log);
  onExit(() => pipeline.close());

  const events = eventFiles.flatMap(readJson);
  say(`Writing ${events.length} OpenLineage events to the topic ${env.OPENLINEAGE_TOPIC}`);
  const produce = (some) =>
    pipeline.kafka.producer.send(
      env.OPENLINEAGE_TOPIC,
      some.map((event) => ({ partition: 0, key: null, value: Buffer.from(JSON.stringify(event)) })),
    );
  await produce(events);

  const tributary = async (...args) => {
    const child = spawn(process.execPath, [CLI, ...args, '--config', CONFIG, '--log-level', 'error'], {
      env,
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    const exited = once(child, 'exit');
    onExit(() => (child.kill(), exited));
    return (await exited)[0];
  };

  say('Compiling examples/dataform with the Dataform CLI, for the Google sandbox to serve');
  google.addRepository({ id: 'shop', graph: readJson(await compileExample()) }).invoke();
  google.addTable('shop-raw.sales.orders', events.at(-1).outputs[0].facets.schema);
  say('Running `tributary crawl analytics`');
  if ((await tributary('crawl', 'analytics')) !== 0) return 1;

  say('Running `tributary serve --drain` against the Blindata sandbox');
  if ((await tributary('serve', '--drain')) !== 0) return 1;

  const reports = [];
  for await (const report of reportsNewestFirst(pipeline.topics.reports)) reports.unshift(report);
  const catalog = await readCatalog(
    new BlindataClient(config.connections[0]).for({ log, signal: new AbortController().signal }),
  );
  const [tables, columns] = [REVENUE, { ...REVENUE, field: 'revenue' }].map((end) =>
    upstreamLines(catalog, end),
  );
  console.log(
    [
      '',
      ...reports.flatMap((report) => reportLines(report)),
      '',
      'Read back from the sandbox:',
      '',
      ...catalogLines(catalog),
      '',
      'One graph, from the OpenLineage job through Dataform:',
      '',
      ...tables,
      '',
      ...columns,
    ].join('\n'),
  );
  const isRight =
    reports.length > 0 &&
    reports.every((report) => report.status === 'SUCCESS') &&
    columns.at(-1).includes('postgres://');
  if (!isRight || (await askQuestions(['--config', CONFIG], env)) !== 0) return 1;
  return keep ? untilInterrupted(keepRunning({ pipeline, log, tributary, produce, say, onExit })) : 0;
}
