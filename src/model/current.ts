/**
 * The current view: what a subject is now. Every sink, the console and `preview` map this view to their own
 * shapes, so a rule about what is current belongs here and nowhere else.
 */
import { failingSince, type LastRun, lastRunOf, type LastWrite, lastWriteOf } from './activity.js';
import { compareText, distinctBy, groupBy } from './collections.js';
import { columnFinder, type KnownColumn, lowerCaseName } from './columns.js';
import { type Dependencies, dependenciesOf } from './dependencies.js';
import { columnsEverOf, describe } from './describe.js';
import { edgeKey, type EdgeRules, edgesOf, type StatedEdge } from './edges.js';
import { executionsFor } from './executions.js';
import { byColumn, type InheritedTag } from './inherited.js';
import { Moves, statementsAbout, viaOf } from './links.js';
import { combine, type Note } from './notes.js';
import { type CurrentReads, currentReads } from './reads.js';
import type { Ref } from './ref.js';
import { lineageInForce, type LineageReplacement } from './runs-in-force.js';
import { isOnlyOfFailedRuns, retiredParts, standingOf, wasEverClaimed } from './standing.js';
import { ActionPart, type Attributes, ofKind, oldestFirst, type Statement } from './statement.js';
import { saidBy, type Subject } from './subject.js';
import type { EventTime } from './time.js';

/** The rules of one job definition that decide what is current. */
export interface ViewRules extends EdgeRules {
  definition: string;
  lineageReplacement: LineageReplacement;
  includeJobsWithoutDatasets: boolean;
}

/**
 * `path`: a storage path, or another name, that stands for a table.
 * `hidden`: a job that the rules give no entity, or a dataset that only a failed run has named.
 */
export type ClaimState = 'stands' | 'removed' | 'path' | 'hidden';

export interface CurrentView {
  /** One for each of the definitions that has ever had the subject. */
  claims: { definition: string; state: ClaimState }[];
  /** The table that the subject, a storage path, holds. */
  table?: Ref;
  /** Absent unless some claim stands. It is computed each time that it is read. */
  readonly entity?: CurrentEntity;
  /** The lineage that the subject states. It is computed each time that it is read. */
  readonly edges: CurrentEdge[];
  /** These two change with every run, so a change of them is no news. */
  readonly lastRun?: LastRun;
  readonly lastWrite?: LastWrite;
  /** The queries that have only read the table. It can be present for a table that has no entity. */
  readonly reads?: CurrentReads;
}

export interface CurrentEdge extends StatedEdge {
  /** The job definition that stated the edge. */
  definition: string;
}

/** What events and crawls say about a table, a job or a column. */
export interface Documentation {
  description?: string;
  tags: { key: string; value: string }[];
  /** What a crawl found, such as `partitionBy`. A name can come several times. */
  properties: { name: string; value: string }[];
}

export interface CurrentEntity
  extends
    Documentation,
    Pick<Attributes, 'datasetType' | 'location' | 'jobType' | 'parent' | 'sql' | 'sourceCode' | 'queryText'> {
  /** The job definitions whose claims stand. */
  definitions: string[];
  /** The name as sent, where the store ignores case. */
  spelling?: string;
  owners: string[];
  aliases: string[];
  /** Of a job whose producer states the order of jobs. */
  dependencies?: Dependencies;
  /** In the order of the schema. A nested column is dotted, and its parent is listed too. */
  columns: CurrentColumn[];
  /** The names of the columns that the table had, and has no longer. */
  goneColumns: string[];
  /** Of a job whose last run has failed: when it began to fail. */
  failingSince?: EventTime;
  /** The keys of `Attributes` that have been stated, including those withdrawn since. Inherited tags count as `tags`. */
  everStated: string[];
}

export interface CurrentColumn extends Documentation {
  name: string;
  type?: string;
  /** From 1. Absent if no schema lists the column. */
  position?: number;
  /** The sensitive tags that reach the column from upstream. Absent if there are none. */
  inheritedTags?: InheritedTag[];
}

export function currentView(subject: Subject, allRules: readonly ViewRules[]): CurrentView {
  const moves = new Moves(subject);
  const table = moves.linkedTable(subject.ref);
  const claims = allRules
    .filter(({ definition }) => wasEverClaimed(subject, definition))
    .map((rules) => ({ rules, state: claimState(subject, rules, moves) }));
  const definitionsIn = (wanted: ClaimState): string[] =>
    claims.filter(({ state }) => state === wanted).map(({ rules }) => rules.definition);
  const standing = definitionsIn('stands');
  const claimed = (): Subject => ({ ref: subject.ref, statements: statementsAbout(subject, standing) });
  return {
    claims: claims.map(({ rules, state }) => ({ definition: rules.definition, state })),
    table,
    get entity() {
      return entityOf(subject, standing, definitionsIn('hidden'));
    },
    get edges() {
      return claims.flatMap(({ rules }) => currentEdges(subject, moves, rules));
    },
    get lastRun() {
      return lastRunOf(claimed());
    },
    get lastWrite() {
      return lastWriteOf(claimed());
    },
    get reads() {
      return currentReads(
        saidBy(
          subject,
          allRules.map(({ definition }) => definition),
        ),
      );
    },
  };
}

function claimState(subject: Subject, rules: ViewRules, moves: Moves): ClaimState {
  const { ref } = subject;
  if (!standingOf(subject, rules.definition)) return 'removed';
  const statements = statementsAbout(subject, [rules.definition]);
  if (ref.type !== 'job')
    return moves.linkedTable(ref) ? 'path' : isOnlyOfFailedRuns(statements) ? 'hidden' : 'stands';
  const hasLineage = (): boolean => lineageInForce(ref, statements, moves, 'NONE').runs.length > 0;
  return rules.processLayer && (rules.includeJobsWithoutDatasets || hasLineage()) ? 'stands' : 'hidden';
}

function currentEdges(subject: Subject, moves: Moves, rules: ViewRules): CurrentEdge[] {
  const statements = saidBy(subject, [rules.definition]);
  const retired = retiredParts(statements);
  const edgesIn = (some: Statement[]): StatedEdge[] =>
    edgesOf(subject.ref, lineageInForce(subject.ref, some, moves, rules.lineageReplacement), rules);
  const executions = executionsFor(subject, statements);
  const stated = edgesIn(statements);
  return (executions.length > 0 ? distinctBy([...edgesIn(executions), ...stated], edgeKey) : stated)
    .filter(({ columns }) => !retired.includes(columns ? 'scripts' : 'tableFlows'))
    .map((edge) => ({ definition: rules.definition, ...edge }));
}

const RETIRED: Note = { properties: [['retired', 'true']] };

function entityOf(subject: Subject, definitions: string[], hidden: string[]): CurrentEntity | undefined {
  const statements = statementsAbout(subject, definitions);
  const described = describe(statements);
  if (!described) return undefined;
  const { attributes, spelling } = described;
  const descriptions = ofKind(statements, 'description');

  // The first source of notes wins, and the action that builds a table knows it best.
  const notes = [
    attributes.fromAction,
    attributes.fromDeclaration,
    attributes.fromBigQuery,
    attributes.fromLastRun,
  ];
  const columnNotes = notes.flatMap((source) => source?.columns ?? []);
  const notesByColumn = groupBy(columnNotes, lowerCaseName);
  const columns = withDocumentedColumns(described.columns, columnNotes);
  const findColumn = columnFinder(columns);
  // The tag of a column that has gone goes with it, and does not become the table's.
  const tags = (attributes.tags ?? []).filter(({ column }) => !column || findColumn(column));
  const tagsByColumn = groupBy(tags, ({ column }) => column && findColumn(column)?.name);
  const inherited = oldestFirst(ofKind(statements, 'inherited')).at(-1)?.content.tags;
  const inheritedByColumn = byColumn(inherited ?? []);
  // A name that stands for another table now has taken its columns with it. The columns of a definition whose runs
  // have all failed are gone too, because they may have been written before the failure was known.
  const all = saidBy(subject, [...definitions, ...hidden]);
  const everNamed = hidden.length > 0 || all.some(viaOf) ? columnsEverOf(all) : described.goneColumns;
  const shown = new Set(columns.map(lowerCaseName));
  const retired = retiredByAll(statements);
  const { sql, sourceCode, queryText }: Attributes = retired.includes('scripts') ? {} : attributes;
  const hadColumns = descriptions.some(({ content }) => content.attributes.columns !== undefined);
  const hadModelTags = descriptions.some(({ content }) => content.attributes.modelTags?.length);

  return {
    definitions,
    spelling,
    ...documentation(
      attributes.description,
      retired.length > 0 ? [...notes, RETIRED] : notes,
      withModelTags(tagsByColumn.get(undefined) ?? [], attributes),
    ),
    datasetType: attributes.datasetType,
    location: attributes.location,
    jobType: attributes.jobType,
    parent: attributes.parent,
    dependencies: dependenciesOf(attributes),
    sql,
    sourceCode,
    queryText,
    owners: attributes.owners ?? [],
    aliases: attributes.aliases ?? [],
    columns: columns.map(({ name, type, position, description }) => ({
      name,
      type,
      position,
      ...documentation(description, notesByColumn.get(name.toLowerCase()), tagsByColumn.get(name)),
      inheritedTags: inheritedByColumn.get(name),
    })),
    goneColumns: everNamed.filter((name) => !shown.has(name.toLowerCase())),
    failingSince: failingSince({ ref: subject.ref, statements }),
    everStated: [
      ...Object.keys(attributes),
      ...(hadColumns ? ['columns'] : []),
      ...(inherited || hadModelTags ? ['tags'] : []),
    ],
  };
}

/** A crawl's description wins over an event's, or the two would overwrite each other at every run. */
function documentation(
  description: string | null | undefined,
  notes: readonly (Note | null | undefined)[] = [],
  tags: Documentation['tags'] = [],
): Documentation {
  const note = combine(notes);
  return {
    description: (note.description ?? description)?.trim(),
    tags: tags.map(({ key, value }) => ({ key, value })),
    properties: note.properties.map(([name, value]) => ({ name, value })),
  };
}

function withModelTags(tags: Documentation['tags'], { modelTags = [] }: Attributes): Documentation['tags'] {
  const isNew = ({ key, value }: Documentation['tags'][number]): boolean =>
    !tags.some((tag) => tag.key === key && tag.value === value);
  return [...tags, ...modelTags.filter(isNew)];
}

/** Documenting a column adds it only to a table with no schema. Beside a schema, it is a mistake in the docs. */
function withDocumentedColumns(columns: KnownColumn[], documented: { name: string }[]): KnownColumn[] {
  if (columns.some(({ position }) => position)) return columns;
  const known = new Set(columns.map(lowerCaseName));
  const added = distinctBy(documented, lowerCaseName)
    .filter((column) => !known.has(lowerCaseName(column)))
    .map(({ name }) => ({ name }));
  return [...columns, ...added].sort((a, b) => compareText(a.name, b.name));
}

/** The parts of an action that every definition's crawl has retired. */
function retiredByAll(statements: readonly Statement[]): ActionPart[] {
  const ofEach = Array.from(groupBy(statements, ({ content }) => content.definition).values(), retiredParts);
  return ActionPart.options.filter((part) => ofEach.every((parts) => parts.includes(part)));
}
