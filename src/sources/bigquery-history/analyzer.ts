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
import { isEngineFile, isTemporary, shownColumn, stableName } from './names.js';
import { dependsOnLiterals, templateOf, variablesOf } from './sql-text.js';
import { isDrop, renameIn, stagingTablesOf } from './staging.js';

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

type IsStaging = (table: string) => boolean;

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
    const staging = stagingTablesOf(queries);
    const isStaging: IsStaging = (table) => staging.has(table) || isTemporary(table);
    const key = digest([variables, queries.map(keyOf), Array.from(staging, stableName)]);
    const analysis = this.analyses.get(key) ?? this.analyze(queries, variables, isStaging);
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

  private async analyze(
    all: readonly Query[],
    variables: readonly string[],
    isStaging: IsStaging,
  ): Promise<Analysis> {
    // Timers get their turn between analyses, and with them the consumer's heartbeat.
    await setImmediate();
    const queries = all.filter(({ statementType }) => !MOVES_NO_DATA.test(statementType));
    // A staging table that is dropped loses its rows, which matters if the script creates it again.
    const traced = all.filter(
      (query) =>
        !MOVES_NO_DATA.test(query.statementType) || (isDrop(query) && isStaging(query.destination ?? '')),
    );
    const trace = await this.trace(traced, variables, isStaging);
    const [problem] = trace.problems;
    const hidesTables = trace.problems.some((one) => HIDES_TABLES.includes(one));
    const whole = withStoredNames(hidesTables ? withReportedTables(trace, queries, isStaging) : trace);

    const lineage = jobLineageOf(withoutMereReads(whole));
    // Lineage that may lack something must not replace what an earlier run has shown.
    const rewritten = new Set(problem ? [] : tablesRewritten(queries, isStaging));
    const outputs = lineage.outputs.map((output) =>
      rewritten.has(output.dataset.name) ? { ...output, rewritten: true as const } : output,
    );
    const reads = tablesRead(whole, queries, isStaging);
    return { lineage: { ...lineage, outputs }, reads, dropped: await this.droppedBy(all), problem };
  }

  /** The first pass finds the tables, and the second has their schemas. */
  private async trace(
    queries: readonly Query[],
    variables: readonly string[],
    isStaging: IsStaging,
  ): Promise<Trace> {
    const [first] = queries;
    if (!first) return { ...NOTHING_TRACED, problems: [] };
    if (first.isLegacy) return { ...NOTHING_TRACED, problems: ['LEGACY_SQL'] };
    const { defaultProject, defaultDataset, destination, statementType } = first;
    const declarations = variables.map((name) => `DECLARE \`${name}\` DEFAULT NULL`);
    const input = {
      sql: [...declarations, ...withTheirDefaults(queries)].join(SEPARATOR),
      target:
        statementType === 'SELECT' && destination && !isTemporary(destination) ? destination : undefined,
      defaultProject,
      defaultDataset,
    };
    const { reads, writes } = traceSql(input, isStaging);
    const schemas: Record<string, Field[]> = {};
    for (const table of distinct([...reads, ...writes])) {
      if (isTable(table) && !table.endsWith('*')) schemas[table] = (await this.fieldsOf(table)) ?? [];
    }
    const traced = traceSql({ ...input, schemas }, isStaging);
    const statements = traced.statements.map(({ reads, readsThroughTemporary = [], writes }) => ({
      reads: [...reads, ...readsThroughTemporary],
      writes,
    }));
    return { ...traced, statements, problems: traced.problems.map(({ code }) => code) };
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
  const lasting = (names: string[]): string[] =>
    names.filter((name) => (isTable(name) ? !isTemporary(name) : !isEngineFile(name))).map(stableName);
  const lineage = jobLineageOf({ ...NOTHING_TRACED, reads: lasting(sources), writes: lasting(destinations) });
  return { lineage, reads: [], dropped: [] };
}

/** The SQL of the queries, with a SET wherever one has another default project or dataset than the one before it. */
function withTheirDefaults(queries: readonly Query[]): string[] {
  return queries.flatMap(({ sql, defaultProject, defaultDataset }, index) => {
    const previous = queries[index - 1];
    if (
      !previous ||
      (previous.defaultProject === defaultProject && previous.defaultDataset === defaultDataset)
    )
      return sql;
    return [
      `SET @@dataset_project_id = ${JSON.stringify(defaultProject)}`,
      `SET @@dataset_id = ${JSON.stringify(defaultDataset ?? null)}`,
      sql,
    ];
  });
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
function withReportedTables(trace: Trace, queries: readonly Query[], isStaging: IsStaging): Trace {
  const origins = new Map<string, string[]>();
  const originsOf = (table: string): string[] => (isStaging(table) ? (origins.get(table) ?? []) : [table]);
  const reported = queries.map(({ referencedTables, destination, statementType }) => {
    const reads = referencedTables.filter((table) => table !== destination).flatMap(originsOf);
    if (!destination || !isStaging(destination)) return { reads, writes: destination ? [destination] : [] };
    const kept = /^(?:CREATE|TRUNCATE)/.test(statementType) ? [] : originsOf(destination);
    origins.set(destination, distinct([...kept, ...reads]));
    return { reads, writes: [] };
  });
  return {
    ...trace,
    reads: [...trace.reads, ...reported.flatMap(({ reads }) => reads)],
    writes: [...trace.writes, ...reported.flatMap(({ writes }) => writes)],
    statements: [...trace.statements, ...reported],
  };
}

/** What only a check or a plain query of a script has read feeds none of the script's outputs. */
function withoutMereReads(trace: Trace): Trace {
  if (trace.writes.length === 0) return trace;
  const reads = trace.statements.flatMap(({ reads, writes }) => ([...writes].length > 0 ? [...reads] : []));
  const sources = [...trace.edges, ...trace.rowUses].map(({ from }) => from.table);
  const feeding = new Set([...reads, ...sources]);
  return { ...trace, reads: trace.reads.filter((table) => feeding.has(table)) };
}

/** The trace with names that are the same in every run, and hold no person's address. */
function withStoredNames(trace: Trace): Trace {
  const names = new Map<string, string>();
  const stable = (name: string): string => getOrAdd(names, name, () => stableName(name));
  const column = (ref: ColumnRef): ColumnRef => {
    const table = stable(ref.table);
    return { table, column: shownColumn(table, ref.column) };
  };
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

/** A date shard, or dbt's temporary table, stands for a table that outlives it. */
function namesWholeTable({ destination }: Query): boolean {
  return destination !== undefined && !isTemporary(destination) && stableName(destination) === destination;
}

/** A write to one partition leaves the rest of its table, so it is left out. */
function tablesRewritten(queries: readonly Query[], isStaging: IsStaging): string[] {
  return queries.flatMap((query) => {
    const table = query.rewrites ? query.destination : renameIn(query)?.to;
    return table && !table.includes('$') && !isStaging(table) ? tableRef(stableName(table)).name : [];
  });
}

/** The tables that the SQL names, and those that BigQuery read behind its views. */
function tablesRead(
  { reads, columnsRead, problems }: Trace,
  queries: readonly Query[],
  isStaging: IsStaging,
): TableRead[] {
  const columnsByTable = groupBy(columnsRead, ({ table }) => datasetRef(table)?.name);
  const named = reads.filter(isTable).map(tableRef);
  const scanned = queries
    .flatMap(({ referencedTables, destination }) => referencedTables.filter((table) => table !== destination))
    .filter((table) => isTable(table) && !isStaging(table))
    .map((table) => tableRef(stableName(table)));
  return distinctBy([...named, ...scanned], refKey).map((table) => ({
    table,
    columns: distinct(columnsByTable.get(table.name)?.flatMap(({ column }) => column || []) ?? []),
    hasUnknownColumns: problems.length > 0 || !named.some(({ name }) => name === table.name),
  }));
}
