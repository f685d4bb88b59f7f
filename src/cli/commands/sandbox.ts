import { once } from 'node:events';
import { messageOf, UsageError } from '../../runtime/errors.js';
import { SANDBOX_CREDENTIALS, startSandbox } from '../../sandbox/server.js';
import { type OutputOptions, print } from '../output.js';
import { stopSignal } from '../signals.js';

export async function sandbox(options: OutputOptions & { port: number }): Promise<void> {
  const stopped = once(stopSignal(), 'abort');
  const server = await startSandbox({ port: options.port }).catch((error: unknown) => {
    throw new UsageError(`Cannot listen on port ${options.port}: ${messageOf(error)}`);
  });
  const { url } = server;
  const { tenant, user, apiKey } = SANDBOX_CREDENTIALS;
  print(options, { url, tokenUrl: `${url}/oauth/token`, ...SANDBOX_CREDENTIALS }, () => [
    'A stand-in for Blindata is listening. It keeps everything in memory. To write to it:',
    '',
    'connections:',
    '  - name: sandbox',
    ...Object.entries({ url, tenant, user, apiKey }).map(([key, value]) => `    ${key}: ${value}`),
  ]);
  await stopped;
  await server.close();
}
