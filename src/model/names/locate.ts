import type { Ref } from '../ref.js';
import { nameParts } from './dataset-name.js';
import { parseNamespace } from './namespace.js';
import { type Store, storeHolding } from './stores.js';

/** Where a dataset belongs, before any rule or any catalog is consulted. */
export interface Location {
  store: Store;
  /** The name of its System, should that have to be created. */
  systemName: string;
  schema: string;
  name: string;
  /** The first of three or more name parts. */
  database?: string;
  /** Set for BigQuery, where the project takes the place of the namespace. */
  project?: string;
}

const NO_SCHEMA = 'default';

export function locate({ namespace, name: canonicalName }: Ref, spelling = canonicalName): Location {
  const store = storeHolding(canonicalName, parseNamespace(namespace).store);
  if (store.family === 'other') return { store, systemName: namespace, schema: NO_SCHEMA, name: spelling };

  if (store.family === 'files') {
    const slash = spelling.lastIndexOf('/');
    // Only S3 is named after its bucket alone, so that a bucket of that name in another cloud stays apart.
    const systemName = namespace.replace(/^s3:\/\//, '');
    return {
      store,
      systemName,
      schema: slash > 0 ? spelling.slice(0, slash) : '/',
      name: spelling.slice(slash + 1) || '/',
    };
  }

  const parts = nameParts(spelling);
  const name = parts.pop() ?? spelling;
  if (store.scheme === 'bigquery' && parts.length >= 2) {
    const [project = '', ...dataset] = parts;
    return { store, systemName: project, project, schema: dataset.join('.'), name };
  }
  const database = parts.length >= 2 ? parts[0] : undefined;
  return { store, systemName: namespace, database, schema: parts.join('.') || NO_SCHEMA, name };
}
