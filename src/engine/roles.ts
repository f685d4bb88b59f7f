/** The parts of the pipeline that can be run, and scaled, on their own. */
export const ROLES = [
  'receive',
  'crawl',
  'normalize',
  'merge',
  'resolve',
  'sink',
  'export',
  'console',
] as const;
export type Role = (typeof ROLES)[number];
