/** What earlier crawls have put into the catalog. A crawl needs it to tell what has gone since. */
import { getOrAdd, sortBy } from '../../../model/collections.js';
import { type Environment, environmentOf, namespaceOf } from '../../../model/environment.js';
import { isTable, tableRef } from '../../../model/names/bigquery.js';
import { nameParts } from '../../../model/names/dataset-name.js';
import { type Ref, storable } from '../../../model/ref.js';
import { standingOf } from '../../../model/standing.js';
import { type Check, lastSeenOf, ofKind, oldestFirst } from '../../../model/statement.js';
import { saidBy, type Subject } from '../../../model/subject.js';
import { type Compilation, isDeleted, type Reading, type TableLookup } from './reading.js';

export class Cataloged {
  /**
   * The tables that BigQuery has described, as `project.dataset.table` with all date shards under their wildcard. One
   * that only SQL has named is not among them, since it may be yet to be built.
   */
  private readonly storedTables = new Set<string>();
  /** The tables that an earlier crawl found gone. */
  private readonly droppedTables = new Set<string>();
  /** The names of the actions, by the namespace of their environment. */
  private readonly actions = new Map<string, Set<string>>();
  private readonly checks: Check[] = [];

  static async read(
    subjects: AsyncIterable<Subject> | Iterable<Subject>,
    definition: string,
  ): Promise<Cataloged> {
    const cataloged = new Cataloged();
    for await (const subject of subjects) cataloged.add(subject, definition);
    return cataloged;
  }

  private add(subject: Subject, definition: string): void {
    const { ref } = subject;
    const statements = saidBy(subject, [definition]);
    if (statements.length === 0) return;
    if (ref.type === 'check') {
      const check = oldestFirst(ofKind(statements, 'check')).at(-1)?.content.check;
      if (check && !check.retired) this.checks.push(check);
      return;
    }
    if (ref.type === 'job') {
      if (standingOf(subject, definition))
        getOrAdd(this.actions, ref.namespace, () => new Set()).add(ref.name);
    } else if (lastSeenOf(statements, 'drop') > lastSeenOf(statements, 'description'))
      this.droppedTables.add(nameOf(ref));
    else if (ofKind(statements, 'description').some(({ content }) => content.attributes.fromBigQuery))
      this.storedTables.add(nameOf(ref));
  }

  /** BigQuery is asked about each of these, whether or not an action still names it. */
  get tablesToCheck(): string[] {
    return [...this.storedTables];
  }

  /**
   * The tables that BigQuery no longer has, under their names in the catalog. Only its answer that there is no such table
   * is proof, and only its description of the table brings one back. The loss of one date shard is not that of the table.
   */
  goneTables(lookups: ReadonlyMap<string, TableLookup>): { newly: string[]; all: Set<string> } {
    const absent = [...this.storedTables].filter((table) => lookups.get(table)?.outcome === 'absent');
    if (absent.length + this.droppedTables.size === 0 || lookups.size === 0)
      return { newly: [], all: new Set() };
    const namesWhere = (outcome: TableLookup['outcome']): Set<string> =>
      new Set(
        [...lookups].flatMap(([table, lookup]) => (lookup.outcome === outcome ? catalogName(table) : [])),
      );
    const found = namesWhere('found');
    const unreadable = namesWhere('unreadable');
    const newly = absent.filter((table) => !found.has(table) && !unreadable.has(table));
    const earlier = [...this.droppedTables].filter((table) => !found.has(table));
    return { newly, all: new Set([...newly, ...earlier]) };
  }

  /** The environments whose repository or release configuration Dataform no longer has, with their actions. */
  deletedEnvironments(reading: Reading): { environment: Environment; actions: Ref[] }[] {
    return sortBy(this.actions, ([namespace]) => namespace).flatMap(([namespace, names]) => {
      const environment = environmentOf(namespace);
      if (!isDeleted(environment, reading)) return [];
      return { environment, actions: Array.from(names, (name): Ref => ({ type: 'job', namespace, name })) };
    });
  }

  /** The checks whose assertions no longer run, because they were deleted, renamed or disabled. */
  checksToRetire(reading: Reading): Check[] {
    const running = new Map(
      reading.compilations
        .filter((compilation) => this.listsAllActions(compilation))
        .map(({ environment, actions }) => [
          namespaceOf(environment),
          new Set(
            actions.flatMap(({ kind, disabled, target }) =>
              kind === 'ASSERTION' && !disabled ? tableRef(target).name : [],
            ),
          ),
        ]),
    );
    return this.checks.filter(
      ({ dataset, assertion }) =>
        assertion &&
        (running.get(assertion.suite)?.has(dataset.name) === false ||
          isDeleted(environmentOf(assertion.suite), reading)),
    );
  }

  /** A compilation that is empty, or has none of many known actions, is more likely a mistake than a new project. */
  private listsAllActions({ environment, actions, isBroken }: Compilation): boolean {
    const known = this.actions.get(namespaceOf(environment)) ?? new Set();
    const isSameProject = known.size <= 1 || actions.some(({ target }) => known.has(storable(target)));
    return !isBroken && actions.length > 0 && isSameProject;
  }
}

/** The name under which the catalog has a table. Anything else keeps its name. */
export function catalogName(table: string): string {
  return isTable(table) ? nameOf(tableRef(table)) : table;
}

function nameOf({ name }: Ref): string {
  return nameParts(name).join('.');
}
