import { eventually } from './deployment.js';

export const tokenOf = (definition) => `the-token-of-${definition}-for-tests`;

export const WITH_TOKENS = { job: (name) => ({ token: tokenOf(name) }), settings: { http: { port: 0 } } };

/** Where a `serve` process says that its endpoint listens. */
export function addressOf({ output }) {
  return eventually(() => {
    const { address } = JSON.parse(output.stderr.split('\n').find((line) => line.includes('Listening')));
    return `http://${address.address}:${address.port}`;
  });
}
