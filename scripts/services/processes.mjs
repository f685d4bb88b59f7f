import { readFile } from 'node:fs/promises';
import { run } from './commands.mjs';

/** Empty if there is no such process. Linux is read directly, because slim systems have no `ps`. */
export function commandLineOf(pid) {
  const commandLine =
    process.platform === 'linux'
      ? readFile(`/proc/${pid}/cmdline`, 'utf8')
      : run('ps', ['-ww', '-o', 'args=', '-p', String(pid)]).then(({ stdout }) => stdout);
  return commandLine.catch(() => '');
}

/** Whether the signal could be sent. */
export function sendSignal(pid, signal) {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    if (error.code === 'ESRCH' || error.code === 'EPERM') return false;
    throw error;
  }
}

export const isAlive = (pid) => sendSignal(pid, 0);
