/**
 * On a machine with memory to spare, V8 lets garbage pile up to three times what is in use before it
 * collects. A pipeline holds little and makes garbage fast, so that would be most of its size.
 */
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

/** Collecting sooner costs time, so it is done only as far as is needed to stay within this. */
const ROOMY_HEAP_BYTES = 200_000_000;
const LEAST_GROWTH_PERCENT = 25;
const MOST_GROWTH_PERCENT = 100;
const LOOK_EVERY_MS = 250;

let watch: NodeJS.Timeout | undefined;

/** For the rest of the process, unless its command line has chosen a growth. */
export function collectGarbageSooner(): void {
  if (watch || process.execArgv.some((flag) => /^--heap[-_]growing[-_]percent/.test(flag))) return;
  let inForce: number | undefined;
  const adjust = (): void => {
    const percent = growthPercent(getHeapStatistics().used_heap_size);
    if (percent !== inForce) setFlagsFromString(`--heap-growing-percent=${(inForce = percent)}`);
  };
  adjust();
  watch = setInterval(adjust, LOOK_EVERY_MS).unref();
}

/** How much the heap may grow between two collections, in steps of the least. */
export function growthPercent(usedBytes: number): number {
  const room = (ROOMY_HEAP_BYTES / usedBytes - 1) * 100;
  const stepped = Math.floor(room / LEAST_GROWTH_PERCENT) * LEAST_GROWTH_PERCENT;
  return Math.min(Math.max(stepped, LEAST_GROWTH_PERCENT), MOST_GROWTH_PERCENT);
}
