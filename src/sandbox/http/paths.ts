/** The paths of Blindata that the counters and the faults tell apart. */
export const TOKEN_PATH = '/oauth/token';
export const UPLOAD_PREFIX = '/api/v1/upload/';
export const CHECK_IMPORT_PATH = '/api/v1/data-quality/suites/*/import-objects';

export function isCatalogPath(path: string): boolean {
  return `${path}/`.startsWith('/api/v1/');
}
