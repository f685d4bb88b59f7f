import { setFlagsFromString } from 'node:v8';

/** How many bytes of bytecode a function runs before V8 considers optimizing it. Node 20's default is 132 KiB. */
const INTERRUPT_BUDGET = 1_000_000;

/**
 * Has V8 optimize only the functions that are really hot. A crawl passes through thousands of functions that are merely
 * warm, and optimizing those took a third of its processor time without making it faster. Later versions of Node do
 * not have this flag.
 */
export function optimizeOnlyHotCode(): void {
  if (process.versions.node.startsWith('20.')) setFlagsFromString(`--interrupt-budget=${INTERRUPT_BUDGET}`);
}
