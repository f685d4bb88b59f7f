import { setFlagsFromString } from 'node:v8';

const FLAGS = [
  // How many bytes of bytecode a function runs before V8 considers optimizing it. The default is 132 KiB.
  '--interrupt-budget=400000',
  // How much bytecode is inlined into one function. The default is 920 bytes.
  '--max-inlined-bytecode-size-cumulative=200',
];

/**
 * Has V8 spend less on optimizing. A crawl passes through thousands of functions that are merely warm, and optimizing
 * those took a third of its processor time. The flags are those of Node 20's V8, and later versions are left alone.
 */
export function optimizeOnlyHotCode(): void {
  if (process.versions.node.startsWith('20.')) for (const flag of FLAGS) setFlagsFromString(flag);
}
