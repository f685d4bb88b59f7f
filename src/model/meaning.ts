import { describe } from './describe.js';
import { digest } from './digest.js';
import { tablesByPath } from './links.js';
import { LINEAGE_REPLACEMENTS, runsInForce } from './runs-in-force.js';
import { outdatedColumns, retiredParts } from './standing.js';
import { definitionsOf, saidBy, type Subject } from './subject.js';

/**
 * A digest of the subject's content. It changes whenever a reader, under any configuration, would see a change. It
 * stays the same when known statements are only seen again.
 *
 * A reader combines the statements of some set of definitions, and the newest statement wins. The winner in any set
 * follows from the winner in each pair, so it is enough to digest the pairs.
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
