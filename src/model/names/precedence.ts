/** Which of several names for the same data the catalog uses. */
import { compareText } from '../collections.js';
import { type Ref, refKey } from '../ref.js';
import { nameParts } from './dataset-name.js';
import { parseNamespace } from './namespace.js';
import { UUID } from './patterns.js';
import { looksLikeTable, storeHolding } from './stores.js';

const ID = new RegExp(`^${UUID}$`, 'i');

/** The kinds of names, the best first. BigQuery leads because crawls know its tables by no other name. */
const KINDS = [
  'bigquery',
  'metastore',
  'metastore with no address',
  'database',
  'engine',
  'path in a bucket',
  'path',
  'table in a warehouse folder',
  'name in an unknown store',
  'path that ends in an id',
] as const;

/**
 * Sorts the best name first. The order depends on nothing but the two names, so all events agree on it whichever name
 * they give as the symlink, and links never form a cycle.
 */
export function byPrecedence(a: Ref, b: Ref): number {
  return KINDS.indexOf(kindOf(a)) - KINDS.indexOf(kindOf(b)) || compareText(refKey(a), refKey(b));
}

/**
 * Whether two tables that are stored at one path are one table, listed in two catalogs. They are if their schemas and
 * names agree. Otherwise one has taken the path over from the other, or they are two views of the same files.
 */
export function isListedTwice(a: Ref, b: Ref): boolean {
  return a.namespace !== b.namespace && haveSameSchemaAndName(a, b);
}

export function haveSameSchemaAndName(a: Ref, b: Ref): boolean {
  const ending = ({ name }: Ref): string => nameParts(name.toLowerCase()).slice(-2).join('.');
  return ending(a) === ending(b);
}

function kindOf({ namespace, name }: Ref): (typeof KINDS)[number] {
  const store = storeHolding(name, parseNamespace(namespace).store);
  if (store.family === 'other') return 'name in an unknown store';
  if (store.family === 'files') {
    const lastSegment = name.slice(name.lastIndexOf('/') + 1);
    if (ID.test(lastSegment)) return 'path that ends in an id';
    if (looksLikeTable(lastSegment)) return 'table in a warehouse folder';
    return store.hasBuckets ? 'path in a bucket' : 'path';
  }
  if (store.scheme === 'bigquery') return 'bigquery';
  if (store.role === 'metastore' && namespace === store.scheme) return 'metastore with no address';
  return store.role ?? 'database';
}
