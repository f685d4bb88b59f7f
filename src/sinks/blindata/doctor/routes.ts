import { failed, type Finding, ok, warning } from '../../../runtime/finding.js';
import type { Operation } from '../client/openapi.js';
import { WIRE, type Wire } from '../client/wire.js';
import { compareRoutes, type Mismatch } from './compare.js';
import type { ApiDocument } from './document.js';
import type { Kind } from './kinds.js';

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
