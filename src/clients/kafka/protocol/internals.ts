/** Access to the private modules of kafkajs, which the patches replace or wrap. */
import { createRequire } from 'node:module';

const PATCHED_VERSION = '2.2.4';

const require = createRequire(import.meta.url);

export function assertPatchedVersion(installed: string): void {
  if (installed !== PATCHED_VERSION)
    throw new Error(`Tributary patches kafkajs ${PATCHED_VERSION}, but ${installed} is installed`);
}

assertPatchedVersion((require('kafkajs/package.json') as { version: string }).version);

export function internal<T>(path: string): T {
  return require(`kafkajs/src/${path}`) as T;
}

export function prototypeOf<T>(path: string): T {
  return internal<{ prototype: T }>(path).prototype;
}

/** Affects only the modules that are loaded afterwards, because a module keeps what it first required. */
export function replaceModule<T>(path: string, replacement: T): void {
  internal(path);
  (require.cache[require.resolve(`kafkajs/src/${path}`)] as NodeJS.Module).exports = replacement;
}

interface Encoder {
  buffer: Buffer;
  writeString(text: string | null): Encoder;
  writeArray(items: readonly string[], type: 'string'): Encoder;
  writeBoolean(value: boolean): Encoder;
  writeInt16(number: number): Encoder;
  writeInt32(number: number): Encoder;
}

export const Encoder = internal<new () => Encoder>('protocol/encoder');
