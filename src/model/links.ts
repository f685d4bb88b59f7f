/** Names that stand for another table: a storage path that holds it, or the name that it had before a rename. */
import { groupBy } from './collections.js';
import { Failures } from './failures.js';
import { type Ref, refKey } from './ref.js';
import { lastSeen, ofKind, oldestFirst, type Statement } from './statement.js';
import { saidBy, type Subject } from './subject.js';
import type { EventTime } from './time.js';

interface Move {
  from: string;
  to: Ref;
  at: EventTime;
}

/** The links and renames that a subject has been told of. */
export class Moves {
  private readonly links = new Map<string, Move>();
  /** Oldest first, by the old name and by the new one. */
  private readonly renamesFrom: Map<string, Move[]>;
  private readonly renamesTo: Map<string, Move[]>;

  constructor({ statements }: Pick<Subject, 'statements'>) {
    for (const one of oldestFirst(ofKind(statements, 'link'))) {
      const from = refKey(one.content.path);
      if (one.content.table) this.links.set(from, { from, to: one.content.table, at: lastSeen(one) });
      else this.links.delete(from);
    }
    const failures = new Failures(statements);
    const renames = ofKind(statements, 'rename')
      .flatMap((one) => {
        const [from, to] = [this.tableOf(one.content.from), this.tableOf(one.content.to)];
        return refKey(from) === refKey(to)
          ? []
          : failures.without(one).map(({ at }) => ({ from: refKey(from), to, at }));
      })
      .sort((a, b) => a.at - b.at);
    this.renamesFrom = groupBy(renames, ({ from }) => from);
    this.renamesTo = groupBy(renames, ({ to }) => refKey(to));
  }

  get hasRenames(): boolean {
    return this.renamesFrom.size > 0;
  }

  isRenamedToAfter(name: Ref, time: EventTime): boolean {
    return this.renamesTo.get(refKey(name))?.some(({ at }) => at > time) ?? false;
  }

  /** The table that the name stands for at all times, if it is linked to one. */
  linkedTable(name: Ref): Ref | undefined {
    const visited = new Set([refKey(name)]);
    let table: Ref | undefined;
    for (let link = this.links.get(refKey(name)); link; link = this.links.get(refKey(link.to))) {
      if (visited.has(refKey(link.to))) break;
      visited.add(refKey(link.to));
      table = link.to;
    }
    return table;
  }

  tableOf(name: Ref): Ref {
    return this.linkedTable(name) ?? name;
  }

  /**
   * What the table that had this name at that time is called now. A reader keeps a name that another table has been
   * renamed to since, because it reads by name.
   */
  follow(name: Ref, at: EventTime, side: 'read' | 'written' = 'written'): Ref {
    if (this.links.size + this.renamesFrom.size === 0) return name;
    let table = this.tableOf(name);
    // A path goes on holding a table that was renamed after the link was stated.
    let since = Math.min(at, this.links.get(refKey(name))?.at ?? at);
    for (;;) {
      const rename = this.renamesFrom.get(refKey(table))?.find((one) => one.at >= since);
      if (!rename || (side === 'read' && this.isRenamedToAfter(table, rename.at - 1))) return table;
      table = rename.to;
      since = rename.at + 1;
    }
  }
}

/** The table that the subject stands for, if it is a storage path or another name of one. */
export function linkedTableOf(subject: Subject): Ref | undefined {
  return new Moves(subject).linkedTable(subject.ref);
}

/** What the definitions have said of the subject, without what was said of other names while they stood for another. */
export function statementsAbout(subject: Subject, definitions: readonly string[]): Statement[] {
  const statements = saidBy(subject, definitions);
  if (!statements.some(viaOf)) return statements;
  const moves = new Moves(subject);
  const removedAt = new Map(
    ofKind(statements, 'removed').map((one) => [one.content.definition, lastSeen(one)]),
  );
  const isSubject = (name: Ref, at: EventTime): boolean =>
    refKey(moves.follow(name, at)) === refKey(subject.ref);
  return statements.flatMap((one) => {
    const via = viaOf(one);
    if (!via) return one;
    if (one.content.kind === 'drop') return refKey(moves.tableOf(via)) === refKey(subject.ref) ? one : [];
    if (one.seen.length === 0) return isSubject(via, -Infinity) ? one : [];
    const cut = (one.content.kind === 'description' && removedAt.get(one.content.definition)) || -Infinity;
    const isTakenBack = (at: EventTime): boolean => at <= cut && !moves.isRenamedToAfter(subject.ref, cut);
    const seen = one.seen.filter(({ at }) => isSubject(via, at) && !isTakenBack(at));
    return seen.length > 0 ? { ...one, seen } : [];
  });
}

export function viaOf({ content }: Statement): Ref | undefined {
  return 'via' in content ? content.via : undefined;
}
