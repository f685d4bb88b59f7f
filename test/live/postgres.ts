/** A PostgreSQL server for one test, on loopback. */
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { findOnPath, run } from '../../scripts/services/commands.mjs';
import { missingTool } from '../../scripts/services/errors.mjs';
import { freePort } from '../../scripts/services/addresses.mjs';

const HOST = '127.0.0.1';
const USER = 'shop';

/** Debian keeps the server's programs here, off the PATH. */
const DEBIAN_VERSIONS = '/usr/lib/postgresql';

/** PostgreSQL refuses to run as root, so root runs it as `nobody`. */
const OWNER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : undefined;

function findPrograms() {
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];
  const debian = versions.map((version) => join(DEBIAN_VERSIONS, version, 'bin/initdb'));
  const initdb = findOnPath('initdb') ?? debian.find(existsSync);
  if (!initdb) throw missingTool('PostgreSQL', { debian: 'postgresql', macos: 'postgresql' });
  return dirname(realpathSync(initdb));
}

/** Starts a server with one database, which `script` fills. */
export async function startPostgres(name, script) {
  const bin = findPrograms();
  const data = mkdtempSync(join(tmpdir(), 'tributary-postgres-'));
  onTestFinished(() => rmSync(data, { recursive: true, force: true }));
  if (OWNER) chownSync(data, OWNER.uid, OWNER.gid);
  const asOwner = (program, ...args) =>
    run(join(bin, program), ['-D', data, ...args], { cwd: data, ...OWNER });

  const port = await freePort();
  await asOwner('initdb', '--username', USER, '--auth', 'trust', '--no-sync');
  const options = `-h ${HOST} -p ${port} -k ${data} -F`;
  await asOwner('pg_ctl', 'start', '--log', 'server.log', '--options', options);
  onTestFinished(() => asOwner('pg_ctl', 'stop', '--mode', 'immediate'));

  const address = ['-h', HOST, '-p', String(port), '-U', USER];
  await run(join(bin, 'createdb'), [...address, name]);
  await run(join(bin, 'psql'), [
    ...address,
    '--no-psqlrc',
    '--set',
    'ON_ERROR_STOP=1',
    '--file',
    script,
    name,
  ]);
  return { host: HOST, port, user: USER, name };
}
