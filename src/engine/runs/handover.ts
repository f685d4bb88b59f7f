/** The statements that pass a subject from one definition to others. Nothing here reads or writes. */
import { distinct } from '../../model/collections.js';
import { revisionOf } from '../../model/rebuilding.js';
import { lastSeen, ofKind, type Statement, statement } from '../../model/statement.js';
import { saidBy, type Subject } from '../../model/subject.js';
import type { EventTime } from '../../model/time.js';
import type { DefinitionId } from '../../sinks/blindata/tenant/claims.js';

export interface Handover {
  predecessor: DefinitionId;
  /** What each heir gets. */
  shares: Map<string, Statement[]>;
  /** What the predecessor gives up. */
  given: Statement[];
}

/** They are sent as a correction, which can be applied twice and leaves what has been said since. */
export function statementsOf(subject: Subject, handovers: readonly Handover[], now: EventTime): Statement[] {
  const revision = Math.max(now, revisionOf(subject.statements) + 1);
  const retracts = handovers
    .flatMap(({ given }) => given)
    .map((one) => ({ hash: one.hash, until: one.seen.length > 0 ? lastSeen(one) : 0 }));
  return handovers.flatMap(({ predecessor, shares }) =>
    [...shares].flatMap(([definition, share]) => {
      const disowned = ofKind(saidBy(subject, [definition, predecessor.name]), 'rebuilt');
      const columns = distinct(disowned.flatMap(({ content }) => content.columns));
      return [
        statement({ kind: 'rebuilt', definition, columns, retracts }, { at: revision }),
        statement({ kind: 'succession', definition, predecessor }),
        ...saidAgain(share, definition),
      ];
    }),
  );
}

function saidAgain(statements: readonly Statement[], definition: string): Statement[] {
  const newHashes = new Map(
    ofKind(statements, 'lineage').map(({ hash, content }) => [
      hash,
      statement({ ...content, definition }).hash,
    ]),
  );
  return statements.flatMap(({ content, seen }) => {
    if (content.kind === 'rebuilt') return [];
    if (content.kind !== 'description' || !content.signature)
      return statement({ ...content, definition }, ...seen);
    // A signature names lineage by its hashes.
    const lineage = content.signature.lineage.map((hash) => newHashes.get(hash) ?? hash);
    return statement({ ...content, definition, signature: { ...content.signature, lineage } }, ...seen);
  });
}
