/**
 * The outcome of trying a dead letter again. It is kept in Redis, so that no topic grows with each try.
 *
 * While a try is open, a stage that fails on the same thing withdraws the try's pass and writes no new letter.
 * The stage withdraws before it looks whether the try is open, and the try closes before it looks for its pass.
 * So a failure either keeps the old letter or makes a new one, also if Redis is emptied in between.
 */
import { randomUUID } from 'node:crypto';
import type { Cache } from '../../clients/redis/cache.js';

const OPEN_SECONDS = 3600;
const PASS_SECONDS = 86_400;

const openKey = (id: string): string => `try:open:${id}`;
const passKey = (id: string): string => `try:pass:${id}`;

/** Runs the work as one try of these dead letters, and gives the ids of those that did not fail again. */
export async function tryAgain(
  cache: Cache,
  ids: readonly string[],
  work: () => Promise<void>,
): Promise<string[]> {
  const pass = randomUUID();
  await cache.set(
    ids.map((id) => [passKey(id), pass]),
    PASS_SECONDS,
  );
  await cache.set(
    ids.map((id) => [openKey(id), true]),
    OPEN_SECONDS,
  );
  try {
    await work();
  } finally {
    await cache.delete(ids.map(openKey));
  }
  const passes = await cache.get<string>(ids.map(passKey));
  return ids.filter((_, index) => passes[index] === pass);
}

/** Notes that these have failed, and gives the ids of those that an open try answers for. */
export async function noteFailures(cache: Cache, ids: readonly string[]): Promise<Set<string>> {
  await cache.delete(ids.map(passKey));
  const open = await cache.get<true>(ids.map(openKey));
  return new Set(ids.filter((_, index) => open[index]));
}
