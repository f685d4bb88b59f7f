import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished } from 'vitest';
import { freePort, LOOPBACK } from '../../scripts/services/addresses.mjs';
import { run } from '../../scripts/services/commands.mjs';
import { findRedisServer } from '../../scripts/services/install/redis-server.mjs';
import { scratchFolder } from './cli.js';
import { eventually } from './deployment.js';
import { clusterSettings, formCluster } from './redis-cluster.js';

export const PASSWORD = 'throwaway-password';
export const SENTINEL_PASSWORD = 'throwaway-sentinel-password';
export const MASTER_NAME = 'cache';

/** Real servers for one test. They speak only TLS, and ask for a client certificate and a password. */
export async function securedRedis({ find = findRedisServer, certifiedAs = `IP:${LOOPBACK}` } = {}) {
  const folder = scratchFolder();
  const { command, env } = await find(() => {});
  const [certificate, key] = ['redis.pem', 'redis.key'].map((name) => join(folder.path, name));
  // Self-signed, so it is its own authority. Servers and clients all use it.
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=redis -addext subjectAltName=${certifiedAs}`;
  await run('openssl', [...request.split(' '), '-keyout', key, '-out', certificate]);

  async function start(password, lines, ...args) {
    const port = await freePort();
    const settings = [
      `bind ${LOOPBACK}`,
      'port 0',
      `tls-port ${port}`,
      `tls-cert-file ${certificate}`,
      `tls-key-file ${key}`,
      `tls-ca-cert-file ${certificate}`,
      'tls-replication yes',
      `requirepass ${password}`,
      ...lines,
    ];
    const child = spawn(command, [folder.save(`${port}.conf`, settings.join('\n')), ...args], {
      cwd: folder.path,
      env: { ...process.env, ...env },
    });
    const ended = once(child, 'close');
    const kill = () => (child.kill('SIGKILL'), ended);
    onTestFinished(kill);
    let log = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
    await eventually(() => expect(log).toMatch(/Ready to accept|Sentinel ID/));

    const pem = readFileSync(certificate);
    const tls = { ca: pem, cert: pem, key: readFileSync(key), checkServerIdentity: () => undefined };
    const client = new Redis({ host: LOOPBACK, port, password, tls }).on('error', () => {});
    onTestFinished(() => client.disconnect());
    return { port, address: `${LOOPBACK}:${port}`, client, kill, signal: (name) => child.kill(name) };
  }

  const server = (...lines) =>
    start(PASSWORD, ['save ""', `masterauth ${PASSWORD}`, 'repl-diskless-sync-delay 0', ...lines]);
  let nodeCount = 0;
  async function clusterNode(...lines) {
    const busPort = await freePort();
    const node = await server(
      ...clusterSettings(busPort, `nodes-${nodeCount++}.conf`),
      'tls-cluster yes',
      ...lines,
    );
    return { ...node, busPort };
  }

  return {
    clusterNode,
    /** Three masters. */
    async cluster(...lines) {
      const nodes = [];
      while (nodes.length < 3) nodes.push(await clusterNode(...lines));
      await formCluster(nodes);
      return nodes;
    },
    tls: { ca: certificate, certificate, key },
    server,
    async replicaOf(master) {
      const replica = await server(`replicaof ${LOOPBACK} ${master.port}`);
      await eventually(async () => expect(await replica.client.info()).toContain('master_link_status:up'));
      return replica;
    },
    sentinelOf: (master) =>
      start(
        SENTINEL_PASSWORD,
        [
          `sentinel monitor ${MASTER_NAME} ${LOOPBACK} ${master.port} 1`,
          `sentinel auth-pass ${MASTER_NAME} ${PASSWORD}`,
          `sentinel down-after-milliseconds ${MASTER_NAME} 2000`,
          `sentinel failover-timeout ${MASTER_NAME} 5000`,
        ],
        '--sentinel',
      ),
  };
}

/** The replica gets what the master has now, and nothing after that. */
export async function leaveBehind(replica, master) {
  await master.client.set('last-replicated', 'yes');
  await eventually(async () => expect(await replica.client.get('last-replicated')).toBe('yes'));
  await replica.client.config('SET', 'masterauth', 'wrong');
  await master.client.client('KILL', 'TYPE', 'replica');
}
