/** Canonical names for what BigQuery SQL reads and writes. They are those of OpenLineage events, so that the two meet. */
import type { Ref } from '../ref.js';
import { datasetName } from './dataset-name.js';
import { withoutFileDates } from './dated-files.js';
import { withoutDataFolder } from './internals.js';
import { withoutDateShard } from './noise.js';

/** Splits from the right, as a domain-scoped project has a dot of its own. */
export function partsOf(table: string): { project: string; dataset: string; name: string } {
  const nameAt = table.lastIndexOf('.');
  const datasetAt = nameAt > 0 ? table.lastIndexOf('.', nameAt - 1) : -1;
  return {
    project: table.slice(0, Math.max(datasetAt, 0)),
    dataset: table.slice(datasetAt + 1, Math.max(nameAt, 0)),
    name: table.slice(nameAt + 1),
  };
}

/** BigQuery's own views, URIs, and names that lack a part are not tables of the catalog. */
export function isTable(name: string): boolean {
  const { project, dataset, name: table } = partsOf(name);
  return (
    Boolean(project && dataset && table) && !/\.(?:INFORMATION_SCHEMA\.|__TABLES\w*__$)|:\/\//i.test(name)
  );
}

/** Date shards are one table, `name_*`. */
export function tableRef(table: string): Ref {
  const name = withoutDateShard(table);
  return datasetName('bigquery', name)?.ref ?? { type: 'dataset', namespace: 'bigquery', name };
}

/**
 * The dataset behind a URI of EXPORT DATA, LOAD DATA or an external table. A wildcard stands for many files, so the
 * dataset is the folder that holds them. Undefined if the text is not a URI.
 */
export function fileRef(uri: string): Ref | undefined {
  // BigQuery has its own form for Azure, with the container in the path.
  const usual = uri.replace(/^azure:\/\/([^/]+)\/([^/]+)/i, 'wasbs://$2@$1');
  const [, namespace, path = ''] = /^([a-z][a-z\d]*:\/\/[^/]+)\/?([^?]*)/i.exec(usual) ?? [];
  if (!namespace) return undefined;
  const segments = path.split('/');
  const wildcardAt = segments.findIndex((segment) => segment.includes('*'));
  const name = (wildcardAt < 0 ? segments : segments.slice(0, wildcardAt)).join('/');
  const named = datasetName(namespace, name || '/');
  if (named?.store.family !== 'files') return named?.ref;
  return datasetName(named.ref.namespace, withoutFileDates(withoutDataFolder(named.spelling)))?.ref;
}

/** The dataset of a table name or a URI. Undefined if it is neither. */
export function datasetRef(name: string): Ref | undefined {
  return isTable(name) ? tableRef(name) : fileRef(name);
}
