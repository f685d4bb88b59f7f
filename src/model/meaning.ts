import { describe } from './describe.js';
import { digest } from './digest.js';
import { tablesByPath } from './links.js';
import { LINEAGE_REPLACEMENTS, runsInForce } from './runs-in-force.js';
import { outdatedColumns, retiredParts } from './standing.js';
import { definitionsOf, saidBy, type Subject } from './subject.js';

/**
 * A digest that changes whenever any reader, under any configuration, would see the subject change,
 * and stays put when things are merely seen again. A reader takes some set of definitions; as the
 * newest statement wins, every such set is settled by its pairs.
 */
export function meaningOf(subject: Subject): string {
  const definitions = definitionsOf(subject);
  const pairs = definitions.flatMap((first, index) =>
    definitions.slice(index).map((second) => [first, second]),
  );
  const views = pairs.map((pair) => {
    const statements = saidBy(subject, pair);
    const lineage = LINEAGE_REPLACEMENTS.map((replacement) =>
      runsInForce(statements, replacement).map((run) => run.map(({ hash, withdrawn }) => [hash, withdrawn])),
    );
    return [pair, describe(statements), lineage, outdatedColumns(statements), retiredParts(statements)];
  });
  return digest([views, [...tablesByPath(subject)].sort()]);
}
