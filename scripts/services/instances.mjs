// An instance is one run of one service: { id, service, runner, port, ownerPid?, pid? }.
// Each has a folder of its own, so its data is fresh and simultaneous starts need no lock.
import { randomBytes } from 'node:crypto';
import { mkdir, readFile, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing, writeJsonAtomically } from './files.mjs';
import { INSTANCES, LOGS } from './paths.mjs';

export const folderOf = ({ id }) => join(INSTANCES, id);
export const logFileOf = (instance) => join(folderOf(instance), 'service.log');
const recordFileOf = (instance) => join(folderOf(instance), 'instance.json');

export async function createInstance(fields) {
  const id = `tributary-${fields.service}-${randomBytes(4).toString('hex')}`;
  const instance = { id, ownerPid: process.pid, ...fields };
  await mkdir(folderOf(instance), { recursive: true });
  return instance;
}

export const recordInstance = (instance) => writeJsonAtomically(recordFileOf(instance), instance);

export const disownInstance = (instance) => recordInstance({ ...instance, ownerPid: undefined });

export async function recordedInstances() {
  const ids = await readdir(INSTANCES).catch(ifMissing([]));
  const records = await Promise.all(ids.map((id) => readRecord({ id })));
  return records.filter(Boolean);
}

// The record is missing while a start is under way, and may be cut short after a power loss.
const readRecord = (instance) =>
  readFile(recordFileOf(instance), 'utf8')
    .then(JSON.parse)
    .catch(() => undefined);

/** Deletes the record and the data, and keeps the log. */
export async function discardInstance(instance) {
  await mkdir(LOGS, { recursive: true });
  await rename(logFileOf(instance), join(LOGS, `${instance.service}.log`)).catch(ifMissing());
  await rm(folderOf(instance), { recursive: true, force: true, maxRetries: 3 });
}
