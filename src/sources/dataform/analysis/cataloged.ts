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

export const MODEL = 'MODEL';

/** `seen`: BigQuery has had it. `expected`: only SQL has named it, so it may be yet to be built. */
type TableState = 'seen' | 'expected' | 'gone';

export class Cataloged {
  /** By `project.dataset.table`, with all date shards under their wildcard. */
  private readonly tables = new Map<string, TableState>();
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
    const isGone = lastSeenOf(statements, 'drop') > lastSeenOf(statements, 'description');
    const standing = standingOf(subject, definition);
    if (!isGone && !standing) return;
    if (ref.type === 'job' && standing) getOrAdd(this.actions, ref.namespace, () => new Set()).add(ref.name);

    const described = ofKind(statements, 'description').map(({ content }) => content.attributes);
    // BigQuery does not list a model among the tables.
    if (ref.namespace !== 'bigquery' || described.some(({ datasetType }) => datasetType?.type === MODEL))
      return;
    const wasSeen = described.some(({ fromBigQuery }) => fromBigQuery);
    this.tables.set(nameOf(ref), isGone ? 'gone' : wasSeen ? 'seen' : 'expected');
  }

  /**
   * The cataloged tables that BigQuery must be asked about, besides those that the crawl names. They include the
   * wildcard of a date shard, since the loss of one shard is not the loss of the table.
   */
  tablesToCheck(named: readonly string[]): string[] {
    const isNamed = new Set(named);
    return [...this.tables].flatMap(([table, state]) =>
      state === 'gone' || isNamed.has(table) ? [] : [table],
    );
  }

  /**
   * The tables that BigQuery no longer has, under their names in the catalog. Only its answer that there is no such table
   * is proof, and only its description of the table brings one back. A table that BigQuery has never had is gone once
   * nothing names it, for which all actions must be known.
   */
  goneTables(
    lookups: ReadonlyMap<string, TableLookup>,
    named: readonly string[],
    knowsAllActions: boolean,
  ): { newly: string[]; all: Set<string> } {
    const namesWhere = (outcome: TableLookup['outcome']): Set<string> =>
      new Set(
        [...lookups].flatMap(([table, lookup]) => (lookup.outcome === outcome ? catalogName(table) : [])),
      );
    if (this.tables.size === 0 || lookups.size === 0) return { newly: [], all: new Set() };
    const found = namesWhere('found');
    const unreadable = namesWhere('unreadable');
    const isNamed = new Set(named.map(catalogName));
    const newly: string[] = [];
    const all = new Set<string>();
    for (const [table, state] of this.tables) {
      if (found.has(table)) continue;
      const isAbsent = lookups.get(table)?.outcome === 'absent' && !unreadable.has(table);
      const hasGone =
        isAbsent && (state === 'seen' || (state === 'expected' && knowsAllActions && !isNamed.has(table)));
      if (hasGone) newly.push(table);
      if (hasGone || state === 'gone') all.add(table);
    }
    return { newly, all };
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
