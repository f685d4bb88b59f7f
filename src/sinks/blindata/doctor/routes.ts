/** Compares the route table with an instance's OpenAPI document, name for name. Nothing here calls Blindata. */
import { failed, type Finding, ok, warning } from '../../../runtime/finding.js';
import type { Operation } from '../client/openapi.js';
import { section, WIRE, type Wire } from '../client/wire.js';
import type { ApiDocument } from './document.js';
import { ALL_KINDS, BULK_ROUTES, type BulkRoute, type Kind, KINDS } from './kinds.js';

export interface Mismatch {
  kind: Kind;
  /** The key under `wire` that overrides the route or name. Absent if there is none. */
  key?: keyof Wire;
  message: string;
}

export interface Expectation {
  overrides: Partial<Wire>;
  /** The path of the connection's URL, to which routes are appended. */
  root: string;
  /** The kinds that the instance has just listed at our route. That counts for more than its document. */
  answering: ReadonlySet<Kind>;
  isVital: (kind: Kind) => boolean;
}

export function mismatchesWith(
  { operations }: ApiDocument,
  { overrides, root, answering }: Expectation,
): Mismatch[] {
  const wire = { ...WIRE, ...overrides };
  const underBase = (baseOf: (bases: string[]) => string[]): Operation[] =>
    operations.flatMap((operation) =>
      baseOf(operation.bases).map((base) => {
        const path = base + operation.path;
        return { ...operation, path: path.startsWith(`${root}/`) ? path.slice(root.length) : path };
      }),
    );
  const asDeclared = underBase((bases) => [...new Set(bases)]);
  const hasSystems = (some: Operation[]): boolean => some.some(({ path }) => path === wire['systems.route']);
  if (hasSystems(asDeclared) || !answering.has('systems')) return compareRoutes(wire, asDeclared);

  // Behind a gateway, a document may give a base path that its clients do not use, or leave out one that they do.
  const bare = underBase(() => ['']);
  const systems = bare.find(({ path }) => path !== '' && wire['systems.route'].endsWith(path));
  const base = systems && wire['systems.route'].slice(0, -systems.path.length);
  return compareRoutes(wire, base === undefined ? asDeclared : underBase(() => [base]));
}

export function routeFindings(
  source: string,
  mismatches: readonly Mismatch[],
  expectation: Expectation,
): Finding[] {
  if (mismatches.length === 0)
    return [ok('routes', `Routes, methods, parameters and names agree with ${source}`)];
  const places = mismatches.length === 1 ? 'one place' : `${mismatches.length} places`;
  return [
    ...mismatches.map((mismatch) => findingOf(mismatch, expectation)),
    warning(
      'routes',
      `${source} differs from the route table in ${places}`,
      "Set the keys named above under the connection's wire, and run `tributary doctor --write`.",
    ),
  ];
}

function findingOf({ kind, key, message }: Mismatch, { answering, isVital }: Expectation): Finding {
  if (!key)
    return warning(
      `${kind} in the document`,
      message,
      'No override renames these. `tributary doctor --write` shows whether the instance takes them all the same.',
    );
  const answers = key.endsWith('.route') && answering.has(kind);
  // A document may be incomplete. Listings and filters are also tried on the instance, and its answers decide.
  const isTried = answers || key.includes('.filter.');
  // The rows that an upload has taken are counted too, so a loss shows without these two names.
  const isHarmless = key === 'upload.json.errors' || key === 'upload.json.discarded';
  const finding = isVital(kind) && !isTried && !isHarmless ? failed : warning;
  return finding(
    key,
    answers ? `${message}, although the instance answers a listing there` : message,
    `Find its name in the document, and set ${key} under the connection's wire.`,
  );
}

type Find = (method: string, path: string) => Operation | undefined;

/** The paths of the operations must be as they are under the connection's URL. */
function compareRoutes(wire: Wire, operations: readonly Operation[]): Mismatch[] {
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
