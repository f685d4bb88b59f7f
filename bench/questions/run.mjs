/**
 * Times the console's API on a large catalog, in a real `tributary serve` on real Kafka. It fails if an answer is wrong or
 * late. `--tables` sets the size.
 */
import assert from 'node:assert/strict';
import { createServer } from 'node:net';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { build, CLI, withServices } from '../../scripts/project.mjs';

const { values: flags } = parseArgs({
  options: { tables: { type: 'string', default: '200000' }, 'no-build': { type: 'boolean' } },
});
const WHOLE_ANSWER = 10_000;
const FIRST_PAGE_SECONDS = 1;
const WHOLE_ANSWER_SECONDS = 5;

if (!flags['no-build']) await build();
const { Deployment } = await import('../pipeline/deployment.mjs');
const { until } = await import('../../dist/runtime/waiting.js');
const { FAN, martOf, TABLES_PER_JOB, writeCatalog } = await import('./catalog.mjs');
const jobs = Math.ceil(Number(flags.tables) / TABLES_PER_JOB);

const jobsBelow = (job) =>
  Array.from({ length: FAN }, (_, index) => job * FAN + index + 1)
    .filter((child) => child < jobs)
    .reduce((sum, child) => sum + 1 + jobsBelow(child), 0);

/** The job with the shortest answer of at least 10,000 items, if each job below it gives so many. */
function jobWithWholeAnswer(itemsPerJob) {
  const sizes = Array.from({ length: Math.min(jobs, 400) }, (_, job) => ({
    job,
    size: jobsBelow(job) * itemsPerJob,
  }));
  return sizes.filter(({ size }) => size >= WHOLE_ANSWER).sort((a, b) => a.size - b.size)[0] ?? sizes[0];
}

async function timed(work) {
  const startedAt = performance.now();
  const result = await work();
  return { result, seconds: (performance.now() - startedAt) / 1000 };
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function measure(deployment) {
  console.error('Writing the catalog');
  await writeCatalog(deployment.pipeline.topics.catalog, deployment.definition, jobs);
  const [file, port] = [join(deployment.folder, 'tributary.yaml'), await freePort()];
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), console: { port } }));
  const probe = new URL('../pipeline/probe.mjs', import.meta.url).href;
  const server = deployment.start(process.execPath, ['--import', probe, CLI, 'serve', '--roles', 'console'], {
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  const get = async (path) => {
    const response = await fetch(`http://127.0.0.1:${port}/api/${path}`);
    assert.equal(response.status, 200, path);
    return response.json();
  };
  console.error('Reading it');
  const isReady = async () => (await get('state').catch(() => ({}))).share === 1;
  const reading = await timed(() => Promise.race([until(isReady), server.failed]));
  console.log(`${jobs * TABLES_PER_JOB} tables and ${jobs} jobs are read in ${reading.seconds.toFixed(1)} s`);

  let isMet = true;
  const report = (title, seconds, most) => {
    isMet &&= seconds <= most;
    console.log(
      `${title}: ${seconds.toFixed(2)} s (at most ${most}), ${(seconds / reading.seconds).toFixed(4)} of the reading`,
    );
  };
  for (const [title, query] of [
    ['the table above all others', `table=${martOf(0)}`],
    ['its key column', `table=${martOf(0)}&column=id`],
    ['a table with nothing downstream', `table=${martOf(jobs - 1)}`],
  ]) {
    const { seconds, result } = await timed(() => get(`v1/impact?${query}`));
    assert.equal(result.items.length, query.includes(martOf(0)) ? 100 : 0);
    report(`The first page for ${title}`, seconds, FIRST_PAGE_SECONDS);
  }

  // Below a table, each job gives itself and its table. Its join on `id` also gives all six columns.
  for (const [title, query, itemsPerJob] of [
    ['tables and jobs', 'tablesOnly=true', 2],
    ['tables, jobs and columns', '', 8],
    ["a key column's columns and jobs", 'column=id', 7],
  ]) {
    const { job, size } = jobWithWholeAnswer(itemsPerJob);
    const { seconds, result: items } = await timed(async () => {
      const all = [];
      for (let next = `impact?table=${martOf(job)}&limit=1000&${query}`; next;) {
        const page = await get(`v1/${next}`);
        all.push(...page.items);
        next = page.next;
      }
      return all;
    });
    assert.equal(new Set(items.map(({ id, field }) => id + field)).size, size);
    assert.ok(
      items.every(({ lastRun }) => Date.now() - Date.parse(lastRun.at) < 7_200_000),
      'the later run is the last',
    );
    report(`A whole answer of ${items.length} ${title}`, seconds, WHOLE_ANSWER_SECONDS);
  }
  console.log(`Peak memory: ${(await server.ask('usage')).peakMegabytes.toFixed(0)} MB`);
  return isMet ? 0 : 1;
}

process.exitCode = await withServices(
  (context) => Deployment.use(context, measure),
  () => 1,
);
