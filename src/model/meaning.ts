import { failingSince } from './activity.js';
import { describe } from './describe.js';
import { digest } from './digest.js';
import { Moves, statementsAbout } from './links.js';
import { keyOf, LINEAGE_REPLACEMENTS, lineageInForce } from './runs-in-force.js';
import { isOnlyOfFailedRuns, retiredParts, standingOf } from './standing.js';
import { ofKind } from './statement.js';
import { definitionsOf, type Subject } from './subject.js';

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
  const { ref } = subject;
  const moves = new Moves(subject);
  const views = pairs.map((pair) => {
    const statements = statementsAbout(subject, pair);
    return [pair, describe(statements), retiredParts(statements), failingSince({ ref, statements })];
  });
  const claims = definitions.map((definition) => {
    const statements = statementsAbout(subject, [definition]);
    const lineage = (ofKind(statements, 'lineage').length > 0 ? LINEAGE_REPLACEMENTS : []).map(
      (replacement) => {
        const { runs, stopped } = lineageInForce(ref, statements, moves, replacement);
        return [runs.map(keyOf), [...stopped].sort()];
      },
    );
    const standing = standingOf(subject, definition);
    return [lineage, standing && standing.droppedAt === undefined, isOnlyOfFailedRuns(statements)];
  });
  return digest([views, claims, moves.linkedTable(ref)]);
}
