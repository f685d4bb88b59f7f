import { z } from 'zod';
import { Addresses, text, Tls } from '../../runtime/settings/values.js';

const password = z.string().min(1);

const Sentinel = z.object({
  sentinels: Addresses.describe('Sentinels as `host:port`: a list, or one text with commas.'),
  masterName: text.describe('The name under which they watch the master.'),
  username: text.optional().describe('The user at the sentinels.'),
  password: password.optional().describe('The password at the sentinels.'),
  tls: Tls.optional().describe('TLS to the sentinels, if it differs from `redis.tls`.'),
});

const Cluster = z.object({
  nodes: Addresses.describe('Some of its nodes as `host:port`: a list, or one text with commas.'),
});

export const RedisSettings = z
  .object({
    url: z
      .url({ protocol: /^rediss?$/, error: 'must be a redis:// or rediss:// URL' })
      .optional()
      .describe('The server, or a node of a cluster. Required unless there is `sentinel` or `cluster`.'),
    sentinel: Sentinel.optional().describe('Finds the server through Sentinel, instead of `url`.'),
    cluster: Cluster.optional().describe(
      'Finds a Redis Cluster through any of several nodes, instead of `url`.',
    ),
    username: text.optional().describe('The user at the server, unless `url` has one.'),
    password: password.optional().describe('The password at the server, unless `url` has one.'),
    database: z.int().min(0).optional().describe('The number of the database, unless `url` has one.'),
    tls: Tls.optional().describe('As `kafka.tls`. A `rediss://` URL implies `true`.'),
  })
  .refine(({ url, sentinel, cluster }) => url ?? sentinel ?? cluster, {
    path: ['url'],
    error: 'is required, or else sentinel or cluster',
  })
  .refine(({ url, sentinel }) => !(url && sentinel), 'takes url or sentinel, not both')
  .refine(({ url, sentinel, cluster }) => !(cluster && (url ?? sentinel)), {
    path: ['cluster'],
    error: 'takes the place of url and sentinel',
  })
  .refine(({ cluster, database }) => !(cluster && database), {
    path: ['database'],
    error: 'must be 0 on a cluster',
  })
  .refine(({ url, tls }) => !(tls === false && /^rediss:/i.test(url ?? '')), {
    path: ['tls'],
    error: 'must not be false with a rediss:// URL',
  });
export type RedisSettings = z.infer<typeof RedisSettings>;
