import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  readdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, onTestFinished } from 'vitest';

type Env = Record<string, string>;

// Each test runs a copy of the scripts with a PATH of its own, so real services and tools are out of reach.
let checkout: string;
const path = (...parts: string[]) => join(checkout, ...parts);

beforeEach(() => {
  checkout = mkdtempSync(join(tmpdir(), 'tributary-services-'));
  for (const entry of ['services.mjs', 'services']) {
    cpSync(new URL(`../../scripts/${entry}`, import.meta.url), path('scripts', entry), { recursive: true });
  }
  stub('ps', `require('child_process').spawnSync('/bin/ps', args, { stdio: 'inherit' });`);
});

afterEach(async () => {
  await services('stop');
  rmSync(checkout, { recursive: true });
});

function node(args: string[], env: Env = {}) {
  return new Promise<{ ok: boolean; stdout: string; stderr: string }>((resolve) => {
    const options = { cwd: checkout, env: { PATH: path('bin'), ...env } };
    execFile(process.execPath, args, options, (error, stdout, stderr) =>
      resolve({ ok: !error, stdout, stderr }),
    );
  });
}

const services = (command: string, env?: Env) => node(['scripts/services.mjs', command], env);

const withApi = (code: string, env?: Env) =>
  node(['--input-type=module', '-e', `import * as api from './scripts/services/index.mjs'; ${code}`], env);

function write(file: string, text: string) {
  mkdirSync(dirname(path(file)), { recursive: true });
  writeFileSync(path(file), text, { mode: 0o755 });
}

/** A command on PATH that notes its arguments and then runs `code`. */
function stub(name: string, code: string) {
  write(
    `bin/${name}`,
    `#!${process.execPath}
    const fs = require('fs'), args = process.argv.slice(2);
    fs.appendFileSync(__filename + '.calls', args.join(' ') + '\\n');
    ${code}`,
  );
}

const callsOf = (name: string) => readFileSync(path(`bin/${name}.calls`), 'utf8');
const instances = () => readdirSync(path('.services/run'));

// A script loses the name that it was started under, so it takes the instance's id from its folder.
const REDIS_STUB = `
  process.title = require('path').basename(process.cwd());
  const port = args[args.indexOf('--port') + 1];
  require('net')
    .createServer((socket) => socket.on('error', () => {}).once('data', () => socket.end('+PONG\\r\\n')))
    .listen(port, '127.0.0.1', () => console.log('Ready to accept connections'));`;

async function listen(reply: (request: Buffer) => Buffer | string) {
  const server = createServer((socket) => {
    socket.on('error', () => {}).once('data', (request) => socket.end(reply(request)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const givenKafka = async () => ({
  TRIBUTARY_KAFKA_BROKERS: await listen((request) => Buffer.from([0, 0, 0, 4, ...request.subarray(8, 12)])),
});
const givenRedis = async () => ({ TRIBUTARY_REDIS_URL: `redis://${await listen(() => '+PONG\r\n')}` });
const givenRegistry = async () => ({
  TRIBUTARY_SCHEMA_REGISTRY_URL: `http://${await listen(() => 'HTTP/1.0 200 OK\r\n\r\n[]')}`,
});
const allButRedis = async () => ({ ...(await givenKafka()), ...(await givenRegistry()) });

describe('addresses from the environment', () => {
  it('are used as they are, and nothing is started', async () => {
    const given = { ...(await allButRedis()), ...(await givenRedis()) };
    const { stdout } = await withApi('console.log(JSON.stringify((await api.startServices()).env))', given);
    expect(JSON.parse(stdout)).toEqual(given);
    expect(existsSync(path('.services'))).toBe(false);
  });

  it('must each answer their own protocol, and a password is not repeated', async () => {
    const stranger = await listen(() => 'something else entirely');
    const given = {
      TRIBUTARY_KAFKA_BROKERS: `${(await givenKafka()).TRIBUTARY_KAFKA_BROKERS},${stranger}`,
      TRIBUTARY_REDIS_URL: `redis://:secret@${stranger}`,
      TRIBUTARY_SCHEMA_REGISTRY_URL: `http://user:secret@${stranger}`,
    };
    const { ok, stderr } = await services('start', given);
    expect(ok).toBe(false);
    for (const variable of Object.keys(given)) expect(stderr).toContain(`${variable} is set, but`);
    expect(stderr).not.toContain('secret');
  });
});

describe('the choice between Docker and local processes', () => {
  it('is Compose where an engine runs, for only the services without an address', async () => {
    write('container.cjs', `const args = process.argv; ${REDIS_STUB}`);
    stub(
      'docker',
      `if (args.includes('up')) {
        const command = ['container.cjs', '--port', process.env.TRIBUTARY_REDIS_PORT];
        const child = require('child_process').spawn(process.execPath, command, { stdio: 'ignore' });
        fs.writeFileSync('container.pid', String(child.pid));
        child.unref();
      }
      if (args.includes('ps')) console.log('container');
      if (args.includes('down')) process.kill(Number(fs.readFileSync('container.pid', 'utf8')));`,
    );
    expect((await services('start', await allButRedis())).ok).toBe(true);
    await services('stop');
    expect(callsOf('docker').match(/(up|down) --.*/g)).toEqual(['up --detach redis', 'down --volumes']);
  });

  it('takes the containers down again when Compose fails', async () => {
    stub('docker', `if (args.includes('up')) { console.error('no such image'); process.exit(1); }`);
    expect((await services('start', await allButRedis())).stderr).toContain('no such image');
    expect(callsOf('docker')).toContain('down --volumes');
  });

  it('is local processes where there is only a Docker client, and says what to install', async () => {
    stub('docker', `process.exit(args[0] === 'info' ? 1 : 0);`);
    const { ok, stderr } = await services('start');
    expect(ok).toBe(false);
    expect(stderr).toMatch(/Java 17 or later.* is missing/);
    expect(stderr).toMatch(/apt-get install redis-server\n.*brew install redis/);
    expect(callsOf('docker')).not.toContain('up --detach');
  });
});

describe('local processes', () => {
  beforeEach(() => stub('redis-server', REDIS_STUB));

  it('outlive `start`, are reused, and are stopped by `stop` but not by a caller that reused them', async () => {
    const given = await allButRedis();
    const url = (await services('start', given)).stdout.match(/redis:.*/)?.[0];
    expect((await withApi('await (await api.startServices()).stop()', given)).ok).toBe(true);
    expect(callsOf('redis-server').match(/--bind 127.0.0.1/g)).toHaveLength(1);
    expect((await services('env', given)).stdout).toContain(`export TRIBUTARY_REDIS_URL='${url}'`);

    const { pid } = JSON.parse(readFileSync(path('.services/run', instances()[0]!, 'instance.json'), 'utf8'));
    await services('stop');
    expect((await services('status', given)).stdout).toContain('Redis: not running');
    await expect
      .poll(() => node(['-e', `process.kill(${pid}, 0)`]), { timeout: 10_000 })
      .toMatchObject({ ok: false });
  });

  it('are stopped again when another service fails', async () => {
    const { ok } = await services('start');
    expect(ok).toBe(false);
    expect(callsOf('redis-server')).not.toBe('');
    expect(instances()).toEqual([]);
  });

  it('have the end of their log quoted when they die', async () => {
    stub('redis-server', `console.log('out of memory');`);
    expect((await services('start', await allButRedis())).stderr).toMatch(/Redis stopped.*\n.*out of memory/);
  });

  it('get another port when theirs is lost at the last moment', async () => {
    stub(
      'redis-server',
      `if (!fs.existsSync(__filename + '.tried')) {
        fs.writeFileSync(__filename + '.tried', '');
        throw new Error('bind: Address already in use');
      }
      ${REDIS_STUB}`,
    );
    expect((await services('start', await allButRedis())).ok).toBe(true);
    expect(instances()).toHaveLength(1);
  });

  it('are not confused with a stranger that has a recorded pid', async () => {
    const stranger = spawn(process.execPath, ['-e', 'process.stdin.resume()'], { detached: true });
    const stale = {
      id: 'tributary-redis-stale',
      service: 'redis',
      runner: 'local process',
      pid: stranger.pid,
    };
    write(`.services/run/${stale.id}/instance.json`, JSON.stringify(stale));
    const exit = once(stranger, 'exit');
    await services('stop');
    stranger.stdin.end();
    expect(await exit).toEqual([0, null]);
    expect(instances()).toEqual([]);
  });
});

it('does not take an interrupted download for a complete one', async () => {
  stub('micromamba', `fs.mkdirSync(args[args.indexOf('-p') + 1]); process.kill(process.ppid, 'SIGKILL');`);
  const given = await allButRedis();
  await services('start', given);
  await services('start', given);
  expect(callsOf('micromamba').match(/^create/gm)).toHaveLength(2);
});

it('isolates Google credentials', async () => {
  const { stdout } = await withApi(
    'console.log(JSON.stringify({ ...process.env, ...api.isolatedGoogleEnv() }))',
    {
      GCE_METADATA_IP: '127.0.0.1',
    },
  );
  const env = JSON.parse(stdout);
  expect(env).not.toHaveProperty('GCE_METADATA_IP');
  expect(env.GCE_METADATA_HOST).toMatch(/^127\.0\.0\.1:/);
  expect(env.METADATA_SERVER_DETECTION).toBe('none');
  expect(readdirSync(env.CLOUDSDK_CONFIG)).toEqual([]);
  expect(statSync(env.GOOGLE_APPLICATION_CREDENTIALS).mode & 0o077).toBe(0);
  expect(JSON.parse(readFileSync(env.GOOGLE_APPLICATION_CREDENTIALS, 'utf8'))).toMatchObject({
    type: 'service_account',
    project_id: env.GOOGLE_CLOUD_PROJECT,
  });
});
