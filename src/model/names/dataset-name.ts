import { redactName } from '../redact.js';
import { type Ref, storable } from '../ref.js';
import { withDatabaseInName } from './databases.js';
import { type Namespace, parseNamespace } from './namespace.js';
import { withoutPartitions } from './partitions.js';
import { type Store, storeHolding } from './stores.js';

export interface DatasetName {
  ref: Ref;
  store: Store;
  /** The name in the case in which it was sent. It differs from `ref.name` only where case is ignored. */
  spelling: string;
  /** The event named only a partition, a shard or a temporary table, so a DROP of it does not drop the dataset. */
  isPart: boolean;
}

export const MAX_NAME_LENGTH = 4096;
const NAME_PART = /"([^"]*)"|`([^`]*)`|\[([^\]]*)\]|([^.]+)/g;

/** The canonical name of a dataset, or nothing if the namespace or the name is empty or too long. */
export function datasetName(sentNamespace: string, sentName: string): DatasetName | undefined {
  if (Math.max(sentNamespace.length, sentName.length) > MAX_NAME_LENGTH) return undefined;
  return canonicalize(storable(sentNamespace), storable(sentName).trim());
}

/** Splits a dotted name. A dot inside quotes, backticks or brackets belongs to its part. */
export function nameParts(name: string): string[] {
  const parts = /["`[]/.test(name)
    ? Array.from(name.matchAll(NAME_PART), (match) => match[1] ?? match[2] ?? match[3] ?? match[4] ?? '')
    : name.split('.');
  return parts.map((part) => part.trim()).filter(Boolean);
}

/** The reverse of `nameParts`. */
export function joinParts(parts: readonly string[]): string {
  return parts.map((part) => (part.includes('.') ? `"${part}"` : part)).join('.');
}

function canonicalize(sentNamespace: string, sentName: string): DatasetName | undefined {
  if (!sentName || !sentNamespace.trim()) return undefined;
  // Early Spark agents put the whole URL into the name.
  const url = /^[a-z][a-z0-9]*:\//i.test(sentName) ? parseNamespace(sentName) : undefined;
  const [namespace, name] =
    url?.store.family === 'files' ? [url, ''] : [parseNamespace(sentNamespace), sentName];

  const store = storeHolding(name, namespace.store);
  // A path is masked one folder at a time. Otherwise the mask for `password=…` would swallow the rest of the path.
  const masked =
    store.family === 'files' && !name.includes('://') ? name.replace(/[^/]+/g, redactName) : redactName(name);
  const parts = store.family === 'database' ? partsOf(store, masked) : [];
  const table = parts.length > 0 ? withDatabaseInName(namespace, parts) : undefined;
  const canonical = table?.namespace ?? namespace.canonical;
  let spelling = masked;
  if (store.family === 'files') spelling = pathName(namespace, masked);
  else if (store.family === 'database') spelling = joinParts(table?.parts ?? []);
  if (!spelling || !canonical) return undefined;
  const ref: Ref = {
    type: 'dataset',
    namespace: canonical,
    name: store.ignoresCase ? spelling.toLowerCase() : spelling,
  };
  const depthOf = (path: string): number => path.split('/').filter(Boolean).length;
  const isPart =
    store.family === 'files'
      ? depthOf(spelling) < depthOf(`${namespace.folder}/${name}`)
      : store.scheme === 'bigquery' && name.includes('$');
  return { ref, store, spelling, isPart };
}

function pathName({ store, folder }: Namespace, name: string): string {
  const withoutQuery = name.replace(/\?[\w-]+=.*/s, '');
  const segments = `${folder}/${withoutQuery}`.split(/[/\\]/).filter((segment) => segment && segment !== '.');
  const path = withoutPartitions(segments).join('/');
  return store.hasBuckets && path ? path : `/${path}`;
}

function partsOf({ scheme }: Store, name: string): string[] {
  if (scheme === 'bigquery') return bigQueryParts(name);
  if (['glue', 'azurecosmos', 'azurekusto'].includes(scheme) && name.includes('/')) {
    const parts = name.split('/').filter(Boolean);
    return scheme !== 'azurekusto' && ['table', 'colls'].includes(parts[0] ?? '') ? parts.slice(1) : parts;
  }
  return nameParts(name);
}

/** Also reads `project:dataset.table`, a `$partition` decorator and a project such as `example.com:shop`. */
function bigQueryParts(name: string): string[] {
  const plain = name.replace(/[`"]/g, '').replace(/\$\w*$/, '');
  const [, domain = '', rest = plain] = /^([^:.]+\.[^:]+:)(.+)$/.exec(plain) ?? [];
  const [project, ...others] = rest.split(/[.:]/).filter(Boolean);
  return project ? [domain + project, ...others] : [];
}
