import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import { ServicesUnavailable } from './errors.mjs';

export const LOOPBACK = '127.0.0.1';
export const ANY_PORT = 0;

export const withoutCredentials = (address) => address.replace(/^(\w+:\/\/)?.*@/, '$1');

export const givenAddress = (service) => process.env[service.variable]?.trim() || undefined;

export async function checkGivenAddress(service) {
  const address = givenAddress(service);
  try {
    await service.probe(address);
  } catch (error) {
    throw new ServicesUnavailable(
      `${service.variable} is set, but ${service.title} does not answer at ${withoutCredentials(address)}: ` +
        `${error.message}. Correct the variable, or unset it to have the service started for you.`,
    );
  }
}

/** Below the range from which the system gives ports to connections, and to servers that ask for any. */
const [FIRST_PORT, LAST_PORT] = [20_000, 32_767];
const handedOut = new Set();

/** The preferred port if it is free, else another. No other is given twice, as its server may not be listening yet. */
export async function freePort(preferred = ANY_PORT) {
  if (preferred !== ANY_PORT && (await isFree(preferred))) return preferred;
  for (;;) {
    const port = randomInt(FIRST_PORT, LAST_PORT + 1);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    if (await isFree(port)) return port;
  }
}

function isFree(port) {
  return new Promise((resolve, reject) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', (error) =>
      ['EADDRINUSE', 'EACCES'].includes(error.code) ? resolve(false) : reject(error),
    );
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}
