import { LOOPBACK } from '../addresses.mjs';
import { findRedisServer } from '../install/redis-server.mjs';
import { probeRedis } from '../probes.mjs';

const NO_PERSISTENCE = ['--save', '', '--appendonly', 'no'];

export const redis = {
  name: 'redis',
  title: 'Redis',
  variable: 'TRIBUTARY_REDIS_URL',
  composePortVariable: 'TRIBUTARY_REDIS_PORT',
  preferredPort: 16379,
  addressAt: (port) => `redis://${LOOPBACK}:${port}`,
  probe: probeRedis,
  listeningMessage: /ready to accept connections/i,

  async prepareLocal({ id, port }, log) {
    return {
      ...(await findRedisServer(log)),
      args: ['--bind', LOOPBACK, '--port', String(port), ...NO_PERSISTENCE],
      // Redis rewrites its command line and keeps only this part.
      argv0: `redis-server-${id}`,
    };
  },
};
