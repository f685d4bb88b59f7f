import { Redis as Client, type RedisOptions } from 'ioredis';
import { type TlsFiles, tlsOptions } from '../../runtime/tls.js';

interface Login {
  username?: string;
  password?: string;
  tls?: boolean | TlsFiles;
}

export interface RedisSettings extends Login {
  url?: string;
  database?: number;
  sentinel?: Login & { sentinels: string[]; masterName: string };
}

export const TIMEOUT_MS = 10_000;
const SENTINEL_TIMEOUT_MS = 3000;

const retryStrategy = (attempt: number): number => Math.min(attempt * 100, 2000);

/** A client that, once connected, reconnects after any loss. */
export async function clientFor(settings: RedisSettings, keyPrefix: string): Promise<Client> {
  const { url, sentinel, username, password, database, tls } = settings;
  const options: RedisOptions = {
    keyPrefix,
    username,
    password,
    db: database,
    tls: tls ? await tlsOptions(tls, 'redis.tls') : undefined,
    lazyConnect: true,
    // Fail soon: the stages retry whole steps, and a command left queued could run out of turn.
    maxRetriesPerRequest: 0,
    enableOfflineQueue: false,
    commandTimeout: TIMEOUT_MS,
    retryStrategy,
    // READONLY means that the master has become a replica. Its host name may point to the new master by now.
    reconnectOnError: ({ message }) => message.includes('READONLY'),
  };
  if (!sentinel) return new Client(url ?? '', options);

  const sentinelTls = sentinel.tls ?? tls;
  return new Client({
    ...options,
    sentinels: sentinel.sentinels.map(hostAndPort),
    name: sentinel.masterName,
    sentinelUsername: sentinel.username,
    sentinelPassword: sentinel.password,
    sentinelTLS: sentinelTls ? await tlsOptions(sentinelTls, 'redis.sentinel.tls') : undefined,
    enableTLSForSentinelMode: Boolean(tls),
    sentinelRetryStrategy: retryStrategy,
    sentinelCommandTimeout: SENTINEL_TIMEOUT_MS,
    // Leaves a former master as soon as the sentinels announce its successor.
    failoverDetector: true,
  });
}

function hostAndPort(address: string): { host: string; port: number } {
  const colon = address.lastIndexOf(':');
  return { host: address.slice(0, colon).replace(/^\[|\]$/g, ''), port: Number(address.slice(colon + 1)) };
}
