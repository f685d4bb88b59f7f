import { analyzeSql } from '../../dist/index.js';

export const analyze = (input) =>
  analyzeSql({ ...input, target: 'p.d.out', defaultProject: 'p', defaultDataset: 'd' });

/** Of all threads, so compiling and collecting garbage count. */
export function cpuSeconds(work) {
  const start = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6;
}
