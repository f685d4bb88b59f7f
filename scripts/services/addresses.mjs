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

/** The preferred port if it is free, else one that the system picks. */
export const freePort = (preferred = ANY_PORT) => tryPort(preferred).catch(() => tryPort(ANY_PORT));

function tryPort(port) {
  return new Promise((resolve, reject) => {
    const server = createServer((socket) => socket.destroy()).once('error', reject);
    server.listen(port, LOOPBACK, () => {
      const bound = server.address().port;
      server.close(() => resolve(bound));
    });
  });
}
