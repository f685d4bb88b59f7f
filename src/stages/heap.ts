import { setFlagsFromString } from 'node:v8';

const GROWTH_PERCENT = 50;

/**
 * On a machine with memory to spare, V8 lets garbage pile up to three times what is in use before it
 * collects. A pipeline holds little and makes garbage fast, so that would be most of its size.
 */
export function collectGarbageSooner(): void {
  const isChosen = process.execArgv.some((flag) => /^--heap[-_]growing[-_]percent/.test(flag));
  if (!isChosen) setFlagsFromString(`--heap-growing-percent=${GROWTH_PERCENT}`);
}
