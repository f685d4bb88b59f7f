/** Other people's emulators of BigQuery and Cloud Storage, unchanged, on loopback. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { run } from '../../scripts/services/commands.mjs';
import { pythonWith } from '../../scripts/services/install/python.mjs';
import { SETTINGS } from '../support/bigquery.js';
import { eventually } from '../support/deployment.js';
import { googleSandbox, PROJECT } from '../support/google.js';

const HOST = '127.0.0.1';

/** Prints where the extension is, and where under the home folder DuckDB looks for it. */
const FIND_SPATIAL = `
import duckdb, duckdb_extension_spatial as package
version, name = 'v' + duckdb.__version__, 'spatial.duckdb_extension'
print(package.__path__[0], 'extensions', version, name, sep='/')
print('.duckdb/extensions', version, duckdb.sql('PRAGMA platform').fetchone()[0], name, sep='/')`;

async function listen(server) {
  await once(server.listen(0, HOST), 'listening');
  return server.address().port;
}

async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), 'close');
  return port;
}

export async function startEmulators() {
  const bin = await pythonWith('interop-python', join(import.meta.dirname, 'emulators.txt'), '--no-compile');
  const home = mkdtempSync(join(tmpdir(), 'tributary-emulators-'));
  const [spatial, place] = (await run(join(bin, 'python'), ['-c', FIND_SPATIAL])).stdout.split('\n');
  mkdirSync(dirname(join(home, place)), { recursive: true });
  symlinkSync(spatial, join(home, place));

  // BigQuery's emulator reads gs:// from the folder in which the other one keeps its objects.
  const objects = join(home, '.cloudstorage');
  mkdirSync(objects);
  const env = { HOME: home, BQEMU_GCS_LOCAL_ROOT: objects, BQEMU_ENABLE_FORMAT_EXTENSIONS: 'false' };
  const children = [];
  const launch = async (program, portFlag, ...args) => {
    const port = await freePort();
    const child = spawn(join(bin, program), ['start', portFlag, port, ...args], { cwd: home, env });
    children.push(child);
    let output = '';
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (text) => (output = (output + text).slice(-2000)));
    const url = `http://${HOST}:${port}`;
    await eventually(() =>
      fetch(url).catch(() => Promise.reject(new Error(`${program} does not answer: ${output}`))),
    );
    return url;
  };
  const stop = () => {
    for (const child of children) child.kill('SIGKILL');
    rmSync(home, { recursive: true, force: true });
  };
  try {
    const [bigQuery, storage] = await Promise.all([
      launch('bqemulator', '--rest-port', '--rest-host', HOST, '--grpc-host', HOST, '--grpc-port', '0'),
      launch('gcp-storage-emulator', '--port', '--host', HOST, '--default-bucket', SETTINGS.stagingBucket),
    ]);
    return { bigQuery, storage, stop };
  } catch (error) {
    stop();
    throw error;
  }
}

/**
 * One `apiRoot` for a test, with a dataset of its own. Tokens come from our stand-in, as the emulators
 * issue none. `intercept` sees each request first, and leaves it unanswered by giving true.
 */
export async function emulatedGoogle({ bigQuery, storage }, intercept?) {
  const google = await googleSandbox();
  const gateway = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = await buffer(request);
    if (await intercept?.({ method, url, body: String(body) })) return;
    const target = url.startsWith('/bigquery/')
      ? bigQuery
      : url.includes('/storage/v1/')
        ? storage
        : google.url;
    const sent = body.length > 0 ? { body, headers: { 'content-type': headers['content-type'] } } : {};
    const reply = await fetch(target + url, { method, ...sent });
    response.writeHead(reply.status, { 'content-type': 'application/json' }).end(await reply.text());
  });
  const apiRoot = `http://${HOST}:${await listen(gateway)}`;
  onTestFinished(() => gateway.close().closeAllConnections());

  const dataset = `lineage_${crypto.randomUUID().slice(0, 8)}`;
  const project = `${bigQuery}/bigquery/v2/projects/${PROJECT}`;
  const json = async (url, body?) => {
    const post = body && {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    };
    const reply = await (await fetch(url, post)).json();
    const error = reply.error ?? reply.errors;
    if (error) throw new Error(JSON.stringify(error));
    return reply;
  };
  return {
    ...google,
    connection: { ...google.connection, apiRoot },
    dataset,
    /** The tables are in `lineage`, as in the docs. Each row is a list of texts. */
    async query(sql) {
      const query = sql.replaceAll(/\blineage\.(?=\w)/g, `${dataset}.`);
      const { rows = [] } = await json(`${project}/queries`, { query, useLegacySql: false });
      return rows.map(({ f }) => f.map(({ v }) => v));
    },
    /** The staging tables and staged objects that exist. */
    async staging() {
      const { tables = [] } = await json(`${project}/datasets/${dataset}/tables`);
      const { items = [] } = await json(
        `${storage}/storage/v1/b/${SETTINGS.stagingBucket}/o?prefix=tributary/${dataset}/`,
      );
      const names = tables.map(({ tableReference }) => tableReference.tableId);
      return {
        tables: names.filter((name) => name.startsWith('_staging_')),
        objects: items.map(({ name }) => name),
      };
    },
  };
}
