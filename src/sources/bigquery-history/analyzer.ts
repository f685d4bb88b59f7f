/** Finds what a job read and wrote. It needs the job's real SQL, which is never stored, so it runs while crawling. */
import { setImmediate } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { GoogleError, isNotFound, SignInError } from '../../clients/google/errors.js';
import { distinct, distinctBy, getOrAdd, groupBy } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { datasetRef, isTable, tableRef } from '../../model/names/bigquery.js';
import { type Ref, refKey } from '../../model/ref.js';
import { traceSql } from '../../sql/analyze.js';
import type { ColumnRef, Field, ProblemCode } from '../../sql/common/types.js';
import { type JobLineage, jobLineageOf, type Traced } from '../../sql/job-lineage.js';
import type { BigQuery, Query, Transfer } from './client.js';
import { isTemporary, stableName } from './names.js';
import { dependsOnLiterals, templateOf, variablesOf } from './sql-text.js';
import { withoutTemporaryTables } from './temporary-tables.js';

export interface Analysis {
  lineage: JobLineage;
  reads: TableRead[];
  /** The tables that it dropped, and that BigQuery has not got back since. */
  dropped: Ref[];
  /** Why some of the lineage is missing. A message could quote a literal, so only the code is kept. */
  problem?: Problem;
}

export interface TableRead {
  table: Ref;
  columns: string[];
  /** The query may have used other columns too. */
  hasUnknownColumns: boolean;
}

type Problem = ProblemCode | 'LEGACY_SQL';

interface Trace extends Traced {
  columnsRead: ColumnRef[];
  problems: Problem[];
}

/** With these, the SQL may use tables that the analysis has not seen. */
const HIDES_TABLES: Problem[] = [
  'LEGACY_SQL',
  'SYNTAX_ERROR',
  'LIMIT_EXCEEDED',
  'UNQUALIFIED_TABLE',
  'DYNAMIC_SQL',
  'OPAQUE_ROUTINE',
];
/** These move no data themselves. What a procedure does is in the child jobs that follow its call. */
const MOVES_NO_DATA = /^(?:SCRIPT|CALL|DROP_\w+|ALTER_(?!TABLE)\w+|CREATE_(?:PROCEDURE|SCHEMA))$/;
/** On a line of its own, since the statement before it may end in a comment. */
const SEPARATOR = '\n;\n';
const ANALYSES_CACHED = 10_000;
const NOTHING_TRACED = { edges: [], rowUses: [], reads: [], writes: [], statements: [], columnsRead: [] };

/** Serves one crawl, during which each table's schema is read once, and each statement is analyzed once. */
export class Analyzer {
  private readonly analyses = new LRUCache<string, Promise<Analysis>>({ max: ANALYSES_CACHED });
  private readonly writesInText = new Map<string, string[]>();
  private readonly schemas = new Map<string, Promise<Field[] | undefined>>();

  constructor(private readonly bigQuery: Pick<BigQuery, 'fieldsOf'>) {}

  /** `queries` are the statements that ran, in their order: a single query, or the child jobs of `script`. */
  ofQueries(queries: readonly Query[], script?: Query): Promise<Analysis> {
    const variables = script ? variablesOf(templateOf(script.sql)) : [];
    const key = digest([variables, queries.map(keyOf)]);
    const analysis = this.analyses.get(key) ?? this.analyze(queries, variables);
    this.analyses.set(key, analysis);
    return analysis;
  }

  /** The first table that the text of a script says it writes, whichever of its branches run. */
  firstOutputIn({ sql, defaultProject, defaultDataset }: Query): string | undefined {
    const key = digest([textKeyOf(sql), defaultProject, defaultDataset]);
    const writes = getOrAdd(
      this.writesInText,
      key,
      () => traceSql({ sql, defaultProject, defaultDataset }).writes,
    );
    return distinct(writes.filter((table) => isTable(table) && !isTemporary(table)).map(stableName))[0];
  }

  private async analyze(all: readonly Query[], variables: readonly string[]): Promise<Analysis> {
    // Timers get their turn between analyses, and with them the consumer's heartbeat.
    await setImmediate();
    const queries = all.filter(({ statementType }) => !MOVES_NO_DATA.test(statementType));
    const trace = await this.trace(queries, variables);
    const [problem] = trace.problems;
    const hidesTables = trace.problems.some((one) => HIDES_TABLES.includes(one));
    const whole = withStableNames(hidesTables ? withReportedTables(trace, queries) : trace);

    const staging = stagingTablesOf(all);
    const isPassing = ({ namespace, name }: Ref): boolean =>
      namespace === 'bigquery' && (staging.has(name) || isTemporary(name));
    const lineage = withoutTemporaryTables(jobLineageOf(whole), isPassing);
    // Lineage that may lack something must not replace what an earlier run has shown.
    const rewritten = new Set(problem ? [] : destinationsOf(queries.filter(({ rewrites }) => rewrites)));
    const outputs = lineage.outputs.map((output) =>
      rewritten.has(output.dataset.name) ? { ...output, rewritten: true as const } : output,
    );
    const reads = tablesRead(whole, queries).filter(({ table }) => !isPassing(table));
    return { lineage: { ...lineage, outputs }, reads, dropped: await this.droppedBy(all), problem };
  }

  /** The first pass finds the tables, and the second has their schemas. */
  private async trace(queries: readonly Query[], variables: readonly string[]): Promise<Trace> {
    const [first] = queries;
    if (!first) return { ...NOTHING_TRACED, problems: [] };
    if (first.isLegacy) return { ...NOTHING_TRACED, problems: ['LEGACY_SQL'] };
    const { defaultProject, defaultDataset, destination, statementType } = first;
    const declarations = variables.map((name) => `DECLARE \`${name}\` DEFAULT NULL`);
    const input = {
      sql: [...declarations, ...queries.map(({ sql }) => sql)].join(SEPARATOR),
      target:
        statementType === 'SELECT' && destination && !isTemporary(destination) ? destination : undefined,
      defaultProject,
      defaultDataset,
    };
    const { reads, writes } = traceSql(input);
    const schemas: Record<string, Field[]> = {};
    for (const table of distinct([...reads, ...writes])) {
      if (isTable(table) && !isTemporary(table) && !table.endsWith('*'))
        schemas[table] = (await this.fieldsOf(table)) ?? [];
    }
    const traced = traceSql({ ...input, schemas });
    return { ...traced, problems: traced.problems.map(({ code }) => code) };
  }

  private async droppedBy(queries: readonly Query[]): Promise<Ref[]> {
    const dropped: Ref[] = [];
    for (const { destination } of queries.filter((query) => isDrop(query) && namesWholeTable(query))) {
      if (destination && !(await this.fieldsOf(destination))) dropped.push(tableRef(destination));
    }
    return dropped;
  }

  /**
   * Nothing if the table does not exist, and no fields if it may not be read. An outage fails the crawl, which would
   * otherwise go on with less lineage.
   */
  private fieldsOf(table: string): Promise<Field[] | undefined> {
    const onFailure = (error: unknown): Field[] | undefined => {
      if (!(error instanceof GoogleError) || error instanceof SignInError || error.particulars.isTransient)
        throw error;
      return isNotFound(error) ? undefined : [];
    };
    return getOrAdd(this.schemas, table, () => this.bigQuery.fieldsOf(table).catch(onFailure));
  }
}

export function analyzeTransfer({ sources, destinations }: Transfer): Analysis {
  const [reads, writes] = [sources.map(stableName), destinations.map(stableName)];
  const isPassing = ({ namespace, name }: Ref): boolean => namespace === 'bigquery' && isTemporary(name);
  const lineage = jobLineageOf({ ...NOTHING_TRACED, reads, writes });
  return { lineage: withoutTemporaryTables(lineage, isPassing), reads: [], dropped: [] };
}

/** Equal for the runs of a statement that must have the same analysis. */
function keyOf({ sql, destination, referencedTables, ...rest }: Query): unknown[] {
  const lasting = (table: string | undefined): string[] =>
    table && !isTemporary(table) ? [stableName(table)] : [];
  return [textKeyOf(sql), lasting(destination), distinct(referencedTables.flatMap(lasting)), rest];
}

function textKeyOf(sql: string): string {
  return dependsOnLiterals(sql) ? sql : templateOf(sql);
}

/** Where the SQL could not be followed, BigQuery's own account of each statement gives the table lineage. */
function withReportedTables(trace: Trace, queries: readonly Query[]): Trace {
  const reported = queries.map(({ referencedTables, destination }) => ({
    reads: referencedTables.filter((table) => table !== destination),
    writes: destination && !isTemporary(destination) ? [destination] : [],
  }));
  return {
    ...trace,
    reads: [...trace.reads, ...reported.flatMap(({ reads }) => reads)],
    writes: [...trace.writes, ...reported.flatMap(({ writes }) => writes)],
    statements: [...trace.statements, ...reported],
  };
}

function withStableNames(trace: Trace): Trace {
  const names = new Map<string, string>();
  const stable = (name: string): string => getOrAdd(names, name, () => stableName(name));
  const column = (ref: ColumnRef): ColumnRef => ({ ...ref, table: stable(ref.table) });
  const tables = ({ reads, writes }: Traced['statements'][number]): Pick<Traced, 'reads' | 'writes'> => ({
    reads: Array.from(reads, stable),
    writes: Array.from(writes, stable),
  });
  return {
    ...tables(trace),
    statements: trace.statements.map(tables),
    edges: trace.edges.map((edge) => ({ ...edge, from: column(edge.from), to: column(edge.to) })),
    rowUses: trace.rowUses.map((use) => ({ ...use, from: column(use.from), table: stable(use.table) })),
    columnsRead: trace.columnsRead.map(column),
    problems: trace.problems,
  };
}

/** The tables that a script creates and drops again. */
function stagingTablesOf(queries: readonly Query[]): Set<string> {
  const definitions = queries.filter((query) => isDrop(query) || query.statementType.startsWith('CREATE'));
  const byTable = groupBy(definitions.filter(namesWholeTable), ({ destination }) => destination);
  const staging = [...byTable.values()].filter((ofTable) => isDrop(ofTable.at(-1)) && !ofTable.every(isDrop));
  return new Set(destinationsOf(staging.flat()));
}

function isDrop(query: Query | undefined): boolean {
  return /^DROP_\w*(?:TABLE|VIEW)$/.test(query?.statementType ?? '');
}

/** A date shard, or dbt's temporary table, stands for a table that outlives it. */
function namesWholeTable({ destination }: Query): boolean {
  return destination !== undefined && !isTemporary(destination) && stableName(destination) === destination;
}

/** A write to one partition leaves the rest of its table, so it is left out. */
function destinationsOf(queries: readonly Query[]): string[] {
  return queries.flatMap(({ destination }) =>
    destination && !destination.includes('$') ? tableRef(stableName(destination)).name : [],
  );
}

/** The tables that the SQL names, and those that BigQuery read behind its views. */
function tablesRead({ reads, columnsRead, problems }: Trace, queries: readonly Query[]): TableRead[] {
  const columnsByTable = groupBy(columnsRead, ({ table }) => datasetRef(table)?.name);
  const named = reads.filter(isTable).map(tableRef);
  const scanned = queries
    .flatMap(({ referencedTables, destination }) => referencedTables.filter((table) => table !== destination))
    .filter(isTable)
    .map((table) => tableRef(stableName(table)));
  return distinctBy([...named, ...scanned], refKey).map((table) => ({
    table,
    columns: distinct(columnsByTable.get(table.name)?.flatMap(({ column }) => column || []) ?? []),
    hasUnknownColumns: problems.length > 0 || !named.some(({ name }) => name === table.name),
  }));
}
