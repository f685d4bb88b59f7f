/**
 * What follows from one subject for others. Merge delivers these as facts, which can have consequences in turn. The
 * process ends, because a statement has the same hash however often it is passed on.
 */
import { distinctBy, getOrAdd, greatest } from './collections.js';
import { digest } from './digest.js';
import { Failures } from './failures.js';
import { viaOf } from './links.js';
import { type Ref, refKey, subjectId } from './ref.js';
import { newestFirst } from './sightings.js';
import { type ContentOf, ofKind, type Sighting, type Statement, statement } from './statement.js';
import { definitionsOf, saidBy, type Subject } from './subject.js';
import { usageOnReturn, usersIn } from './usage.js';

export function consequences(subject: Subject): Subject[] {
  const facts =
    subject.ref.type === 'job'
      ? [...usageOnReturn(subject), ...definitionsOf(subject).flatMap((name) => ofRuns(subject, name))]
      : ofMoves(subject);
  return facts.filter(({ ref }) => refKey(ref) !== refKey(subject.ref));
}

/** How a run ended is often told by an event that names no dataset, so the job tells its datasets. */
function ofRuns(job: Subject, definition: string): Subject[] {
  const statements = saidBy(job, [definition]);
  const id = subjectId(job.ref);
  const lineage = ofKind(statements, 'lineage');
  const outcomes = failuresOf(statements, id);
  const named =
    outcomes.length > 0
      ? lineage.flatMap(({ content }) => [...datasetsIn(content), ...(content.dropped ?? [])])
      : [];
  return [
    ...distinctBy(named, refKey).map((ref) => ({ ref, statements: outcomes })),
    ...untoldCompletions(lineage, new Failures(statements, id)).map(({ ref, sighting: { at, run } }) => ({
      ref,
      statements: [
        statement({ kind: 'description', definition, attributes: {} }, { at, run, completed: true, job: id }),
      ],
    })),
  ];
}

/** The job's failures, if any, with the proof that it has completed at some time. */
function failuresOf(statements: readonly Statement[], job: string): Statement[] {
  const failed = ofKind(statements, 'failure').filter(({ content }) => content.job === job);
  if (failed.length === 0) return [];
  const failures = new Failures(statements, job);
  const proof = ofKind(statements, 'activity').flatMap((one) => {
    const first = failures.without(one).findLast(({ completed }) => completed);
    return first ? { ...one, seen: [{ at: first.at, run: first.run, completed: first.completed, job }] } : [];
  });
  return [...failed, ...proof];
}

/** The datasets that were last named, before the job last completed, by an event that was not the COMPLETE. */
function untoldCompletions(
  lineage: readonly Statement<ContentOf<'lineage'>>[],
  failures: Failures,
): { ref: Ref; sighting: Sighting }[] {
  if (lineage.length < 2) return [];
  const completedAt = greatest(
    lineage.flatMap(({ seen }) => seen.flatMap(({ at, completed }) => (completed ? at : []))),
  );
  const namings = new Map<string, { ref: Ref; sightings: Sighting[] }>();
  for (const one of lineage) {
    const sighting = failures.without(one).find(({ at, run }) => run !== undefined && at <= completedAt);
    if (!sighting) continue;
    for (const ref of datasetsIn(one.content))
      getOrAdd(namings, refKey(ref), () => ({ ref, sightings: [] })).sightings.push(sighting);
  }
  return [...namings.values()].flatMap(({ ref, sightings }) => {
    const [sighting] = sightings.sort(newestFirst);
    return sighting && !sighting.completed ? { ref, sighting } : [];
  });
}

function datasetsIn({ inputs, outputs }: ContentOf<'lineage'>): Ref[] {
  return [...inputs, ...outputs.map(({ dataset }) => dataset)];
}

/**
 * Once a name is known to stand for a table, the jobs that use the name are told, and the table gets what was said of
 * the name. Every table that the name ever stood for gets it, or the outcome would depend on the order of events.
 */
function ofMoves({ ref, statements }: Subject): Subject[] {
  const isOwn = (name: Ref): boolean => refKey(name) === refKey(ref);
  const [links, renames] = [ofKind(statements, 'link'), ofKind(statements, 'rename')];
  const ownLinks = links.filter(({ content }) => isOwn(content.path));
  const ownRenames = renames.filter(({ content }) => isOwn(content.from));
  if (ownLinks.length + ownRenames.length === 0) return [];

  const renamers = new Set(renames.flatMap(({ seen }) => seen.map(({ job }) => job)));
  const failures = ofKind(statements, 'failure');
  const forUsers = [...ownLinks, ...renames, ...failures.filter(({ content }) => renamers.has(content.job))];
  const forTables = [
    ...links,
    ...renames,
    ...failures,
    ...ofKind(statements, 'activity'),
    ...[...ofKind(statements, 'description'), ...ofKind(statements, 'usage')].map((one) => saidVia(ref, one)),
  ];
  // A rename drops the old name, and not the table.
  const drops = ownRenames.length > 0 ? [] : ofKind(statements, 'drop').map((one) => saidVia(ref, one));
  const tables = [
    ...ownLinks.flatMap(({ content }) => content.table ?? []),
    ...ownRenames.map(({ content }) => content.to),
  ];
  return [
    ...distinctBy(usersIn(statements), refKey).map((user) => ({ ref: user, statements: forUsers })),
    ...distinctBy(tables, refKey).map((table) => ({ ref: table, statements: [...forTables, ...drops] })),
  ];
}

function saidVia(via: Ref, said: Statement<ContentOf<'description' | 'usage' | 'drop'>>): Statement {
  if (viaOf(said)) return said;
  const { content, seen } = said;
  const hash = digest([refKey(via), said.hash]);
  if (content.kind !== 'description') return { hash, content: { ...content, via }, seen };
  const { kind, definition, exported, written, replaces, streaming } = content;
  const { description, owners, tags, columns, columnsArePartial } = content.attributes;
  const attributes = { description, owners, tags, columns, columnsArePartial };
  return {
    hash,
    content: { kind, definition, attributes, exported, written, replaces, streaming, via },
    seen,
  };
}
