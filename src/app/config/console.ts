import { BlockList, isIP } from 'node:net';
import { z } from 'zod';
import { bearerToken, text } from '../../runtime/settings/values.js';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  const version = isIP(host);
  return version === 0
    ? host.toLowerCase() === 'localhost'
    : LOOPBACK.check(host, version === 6 ? 'ipv6' : 'ipv4');
}

export const ConsoleSettings = z
  .object({
    host: text.default('127.0.0.1').describe('The address to listen on.'),
    port: z.int().min(0).max(65_535).default(8470).describe('The port to listen on.'),
    token: bearerToken
      .optional()
      .describe('What people sign in with. Required unless `host` is a loopback address.'),
  })
  .refine(({ host, token }) => token !== undefined || isLoopback(host), {
    path: ['token'],
    error: 'is required, since console.host is not a loopback address',
  });
export type ConsoleSettings = z.infer<typeof ConsoleSettings>;
