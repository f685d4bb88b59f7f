/** Compares the route table with an instance's OpenAPI document, name for name. Nothing here calls Blindata. */
import type { Operation } from '../client/openapi.js';
import { section, type Wire } from '../client/wire.js';
import { ALL_KINDS, BULK_ROUTES, type BulkRoute, type Kind, KINDS } from './kinds.js';

export interface Mismatch {
  kind: Kind;
  /** The key under `wire` that overrides the route or name. Absent if there is none. */
  key?: keyof Wire;
  message: string;
}

type Find = (method: string, path: string) => Operation | undefined;

/** The paths of the operations must be as they are under the connection's URL. */
export function compareRoutes(wire: Wire, operations: readonly Operation[]): Mismatch[] {
  const find: Find = (method, path) =>
    operations.find((one) => one.method === method && one.path.replace(/\{[^/]*\}/g, '{}') === path);
  const mismatches = [
    ...ALL_KINDS.flatMap((kind) => compareCollection(kind, wire, find)),
    ...(Object.keys(BULK_ROUTES) as BulkRoute[]).flatMap((key) => compareBulkRoute(key, wire, find)),
  ];
  // All uploads share their names, and each name is reported once.
  return mismatches.filter(({ key }, at) => !key || mismatches.findIndex((one) => one.key === key) === at);
}

function compareCollection(kind: Kind, wire: Wire, find: Find): Mismatch[] {
  const key = `${kind}.route` as const;
  const route = wire[key].replace(/\/$/, '');
  const calls = [
    { method: 'GET', item: '' },
    ...KINDS[kind].methods.map((method) => ({ method, item: method === 'POST' ? '' : '/{}' })),
  ];
  const lacking = calls
    .filter(({ method, item }) => !find(method, route + item))
    .map(({ method, item }) => `${method} ${route}${item && '/{uuid}'}`);
  const mismatches: Mismatch[] = [];
  if (lacking.length > 0) {
    const what = lacking.length === calls.length ? route : lacking.join(', ');
    mismatches.push({ kind, key, message: `The document has no ${what}` });
  }
  const listing = find('GET', route);
  if (!listing) return mismatches;

  const described = [listing.items, find('GET', `${route}/{}`)?.reply, find('POST', route)?.sent];
  const properties = [...new Set(described.flatMap((names) => names ?? []))];
  mismatches.push(
    ...compareNames(kind, wire, `${kind}.filter`, listing.query, `GET ${route} has no parameter`),
    ...compareNames(kind, wire, `${kind}.json`, properties, `The objects of ${route} have no property`),
  );
  const ofObjects = absent(KINDS[kind].properties, properties).join(', ');
  if (ofObjects) mismatches.push({ kind, message: `The objects of ${route} have no ${ofObjects}` });
  const ofPages = absent(['content', 'last'], listing.reply).join(', ');
  if (ofPages) mismatches.push({ kind, message: `The pages of ${route} have no ${ofPages}` });
  return mismatches;
}

function compareBulkRoute(key: BulkRoute, wire: Wire, find: Find): Mismatch[] {
  const kind = BULK_ROUTES[key];
  const path = wire[key];
  // A document may show one segment as a template, as in `/upload/{type}`.
  const spellings = [path, path.replace('/*/', '/{}/'), path.replace(/(?<=\/upload\/)[^/]+/, '{}')];
  const operation = spellings.map((spelling) => find('POST', spelling)).find(Boolean);
  if (!operation) return [{ kind, key, message: `The document has no POST ${path}` }];
  if (!key.endsWith('.upload')) return [];

  const { files, reply } = operation;
  return [
    ...compareNames(kind, wire, 'upload.json', reply, `The reply to POST ${path} has no`),
    ...absent([wire['upload.part']], files).map((part) => ({
      kind,
      key: 'upload.part' as const,
      message: `POST ${path} has no part ${part}; it has ${files.join(', ')}`,
    })),
  ];
}

/** Compares the names under a prefix of `wire`, such as `flows.filter`, with those of the document. */
function compareNames(kind: Kind, wire: Wire, prefix: string, theirs: string[], lack: string): Mismatch[] {
  return [...section(wire, prefix)].flatMap(([rest, ours]) =>
    absent([ours], theirs).map(() => ({
      kind,
      key: `${prefix}.${rest}` as keyof Wire,
      message: `${lack} ${ours}; the document has ${theirs.join(', ')}`,
    })),
  );
}

/** A document that gives no names at all does not describe them, so it lacks none. */
function absent(ours: string[], theirs: string[]): string[] {
  return theirs.length > 0 ? ours.filter((name) => !theirs.includes(name)) : [];
}
