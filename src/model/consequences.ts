/**
 * What follows from one subject for others. Merge delivers these as facts, which can have consequences in turn. The
 * process ends, because a statement has the same hash however often it is passed on.
 */
import { distinctBy } from './collections.js';
import { digest } from './digest.js';
import { viaOf } from './links.js';
import { type Past, statementsOfPast } from './past.js';
import { type Ref, refKey, subjectId } from './ref.js';
import { runOutcomes } from './run-outcomes.js';
import { type ContentOf, ofKind, type Statement } from './statement.js';
import { definitionsOf, saidBy, type Subject } from './subject.js';
import { usageOnReturn, usersIn } from './usage.js';

export function consequences(subject: Subject): Subject[] {
  const facts =
    subject.ref.type === 'job'
      ? [
          ...usageOnReturn(subject),
          ...definitionsOf(subject).flatMap((name) =>
            runOutcomes(saidBy(subject, [name]), subjectId(subject.ref)),
          ),
        ]
      : ofMoves(subject);
  return facts.filter(({ ref }) => refKey(ref) !== refKey(subject.ref));
}

/**
 * Once a name is known to stand for a table, the jobs that use the name are told, and the table gets what was said of
 * the name. Every table that the name ever stood for gets it, or the outcome would depend on the order of events.
 */
function ofMoves({ ref, statements, past }: Subject): Subject[] {
  const isOwn = (name: Ref): boolean => refKey(name) === refKey(ref);
  const [links, renames] = [ofKind(statements, 'link'), ofKind(statements, 'rename')];
  const ownLinks = links.filter(({ content }) => isOwn(content.path));
  // Spark names a renamed table by its old path.
  const paths = new Set([
    refKey(ref),
    ...links.flatMap(({ content }) => (content.table && isOwn(content.table) ? refKey(content.path) : [])),
  ]);
  const ownRenames = renames.filter(({ content }) => paths.has(refKey(content.from)));
  if (ownLinks.length + ownRenames.length === 0) return [];

  const renamers = new Set(renames.flatMap(({ seen }) => seen.map(({ job }) => job)));
  const failures = ofKind(statements, 'failure');
  const forUsers = [
    ...(ownRenames.length > 0 ? links : ownLinks),
    ...renames,
    ...failures.filter(({ content }) => renamers.has(content.job)),
  ];
  const forTables = [
    ...links,
    ...renames,
    ...failures,
    ...ofKind(statements, 'activity'),
    ...[...ofKind(statements, 'description'), ...ofKind(statements, 'usage')].map((one) => saidVia(ref, one)),
  ];
  const drops = ofKind(statements, 'drop').map((one) => saidVia(ref, one));
  // The join has forgotten when the name's columns changed, so the table gets the name's past too.
  const earlier = past && statementsOfPast(past, statements);
  const pastOf = (kinds: ('description' | 'usage' | 'drop')[]): Past | undefined =>
    earlier && {
      statements: [
        ...kinds.flatMap((kind) => ofKind(earlier, kind)).map((one) => saidVia(ref, one)),
        ...ofKind(earlier, 'rename'),
      ],
      forgottenUntil: past.forgottenUntil,
    };
  const linked = ownLinks.flatMap(({ content }) => content.table ?? []);
  return [
    ...distinctBy(usersIn(statements), refKey).map((user) => ({ ref: user, statements: forUsers })),
    ...distinctBy(linked, refKey).map((table) => ({
      ref: table,
      statements: [...forTables, ...drops],
      past: pastOf(['description', 'usage', 'drop']),
    })),
    // A rename drops the old name, and not the table.
    ...ownRenames.map(({ content }) => ({
      ref: content.to,
      statements: forTables,
      past: pastOf(['description', 'usage']),
    })),
  ];
}

function saidVia(via: Ref, said: Statement<ContentOf<'description' | 'usage' | 'drop'>>): Statement {
  if (viaOf(said)) return said;
  const { content, seen } = said;
  const hash = digest([refKey(via), said.hash]);
  if (content.kind !== 'description') return { hash, content: { ...content, via }, seen };
  const { kind, definition, exported, written, replaces, streaming } = content;
  const { description, owners, tags, modelTags, columns, columnsArePartial } = content.attributes;
  const attributes = { description, owners, tags, modelTags, columns, columnsArePartial };
  return {
    hash,
    content: { kind, definition, attributes, exported, written, replaces, streaming, via },
    seen,
  };
}
