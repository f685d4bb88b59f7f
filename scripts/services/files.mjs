import { randomUUID } from 'node:crypto';
import { renameSync, writeFileSync } from 'node:fs';

/** Another process sees the whole file or none of it. */
export function writeJsonAtomically(path, value) {
  const draft = `${path}.${randomUUID()}`;
  writeFileSync(draft, JSON.stringify(value, null, 2), { mode: 0o600 });
  renameSync(draft, path);
}

/** For `.catch`: gives `fallback` where a file does not exist, and rethrows any other error. */
export const ifMissing = (fallback) => (error) => {
  if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return fallback;
  throw error;
};
