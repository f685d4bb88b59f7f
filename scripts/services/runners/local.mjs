import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { ServicesUnavailable } from '../errors.mjs';
import { ifMissing } from '../files.mjs';
import { folderOf, logFileOf, recordInstance } from '../instances.mjs';
import { commandLineOf, sendSignal } from '../processes.mjs';
import { waitUntil } from '../wait.mjs';

const STOP_TIMEOUT_MS = 15_000;

// Pids are recycled, so a process is ours only if its command line holds the instance's random id.
const isRunning = async ({ pid, id }) => pid !== undefined && (await commandLineOf(pid)).includes(id);

const readLog = (instance) => readFile(logFileOf(instance), 'utf8').catch(ifMissing(''));

export const localRunner = {
  name: 'local process',
  isRunning,
  readLog,

  async start(service, instance, log) {
    const { command, args, env, argv0 } = await service.prepareLocal(instance, log);
    const logFile = openSync(logFileOf(instance), 'a');
    const child = spawn(command, args, {
      argv0,
      cwd: folderOf(instance),
      env: { ...process.env, ...env },
      detached: true,
      stdio: ['ignore', logFile, logFile],
    });
    closeSync(logFile);
    child.unref();
    instance.pid = child.pid;
    recordInstance(instance);
    await once(child, 'spawn').catch((error) => {
      throw new ServicesUnavailable(`${service.title} could not be run: ${error.message}`);
    });
  },

  // An answer on the port is no proof: a stranger may have taken it since it was found free.
  holdsPort: async (service, instance) => service.listeningMessage.test(await readLog(instance)),

  async stop(instance) {
    for (const signal of ['SIGTERM', 'SIGKILL']) {
      if (!(await isRunning(instance))) return;
      // To the whole group, in case the command is a wrapper script.
      sendSignal(-instance.pid, signal);
      if (await waitUntil(async () => !(await isRunning(instance)), STOP_TIMEOUT_MS)) return;
    }
    throw new ServicesUnavailable(`Process ${instance.pid} (${instance.service}) could not be stopped.`);
  },
};
