import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { expect, inject, onTestFinished } from 'vitest';
import { isolatedAwsEnv } from '../../../scripts/services/aws-env.mjs';
import { isolatedGoogleEnv } from '../../../scripts/services/google-env.mjs';
import { ROOT } from '../../support/cli.js';
import { eventually } from '../../support/deployment.js';

/** Starts a program with only the given variables. It is killed, if need be, when the test ends. */
export function launch(command, args, { env, ...options }: Record<string, unknown> = {}) {
  const child = spawn(command, args, {
    ...options,
    env: { ...isolatedGoogleEnv(), ...isolatedAwsEnv(), ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => (output[stream] += text));
  onTestFinished(() => void child.kill('SIGKILL'));
  const finished = once(child, 'close').then(([status]) => ({ status, ...output }));
  return {
    finished,
    stop: () => (child.kill('SIGTERM'), finished),
    /** Waits for a check to pass, unless the program ends first. */
    async until(check) {
      const hasEnded = () => child.exitCode !== null || child.signalCode !== null;
      await eventually(() => hasEnded() || check());
      if (hasEnded()) expect.fail(`${args.join(' ')} has ended: ${(await finished).stderr}`);
    },
  };
}

/** Runs one of the tools that install.ts provides, in the checkout. */
export function tool(name, ...args) {
  const { command, env } = inject(name);
  return launch(command, args, { cwd: ROOT, env: { HOME: process.env.HOME, ...env } }).finished;
}

/** The output of a run that must succeed. */
export async function outputOf(finished) {
  const { status, stdout, stderr } = await finished;
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

/** A loopback address that nobody else has, as a container has a network of its own. */
export const ownAddress = () => [127, randomInt(1, 255), randomInt(256), randomInt(1, 255)].join('.');

export async function expectOk(url, options?) {
  const response = await fetch(url, options);
  const body = await response.text();
  expect(response.status, `${url}: ${body}`).toBe(200);
  return body;
}
