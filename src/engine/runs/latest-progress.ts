/** How far the coordinator has come with a long step, for its log and for a command that waits for the report. */
import type { Cache } from '../../clients/redis/cache.js';
import type { Log } from '../../runtime/log.js';

const KEPT_SECONDS = 5;

/** No run waits for this, or fails because of it. */
export function tellProgress(cache: Cache, definition: string, progress: string, log: Log): void {
  log.info({ progress }, 'Still working on the run');
  cache.set([[keyOf(definition), progress]], KEPT_SECONDS).catch(() => undefined);
}

export async function latestProgress(cache: Cache, definition: string): Promise<string | undefined> {
  const [progress] = await cache.get<string>([keyOf(definition)]).catch(() => []);
  return progress;
}

function keyOf(definition: string): string {
  return `progress:${definition}`;
}
