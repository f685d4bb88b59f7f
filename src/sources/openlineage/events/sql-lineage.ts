/** Column lineage for a BigQuery job that sends its SQL, but no `columnLineage` facet. */
import { getOrAdd, groupBy } from '../../../model/collections.js';
import { exporterOf } from '../../../model/export-mark.js';
import { isObject, type JsonObject, textAt, valueAt } from '../../../model/json.js';
import type { Column } from '../../../model/statement.js';
import { analyzeWithSubtypes } from '../../../sql/analyze.js';
import type { Field, SqlLineage, TracedEdge } from '../../../sql/common/types.js';
import { MAX_SCRIPT_LENGTH } from '../../../sql/masking/texts.js';
import { datasetAttributes } from './attributes.js';
import { dbtJobType } from './dbt.js';
import type { JobEvent } from './event.js';
import { Facets } from './facets.js';
import type { Naming } from './naming.js';
import { Tally } from './tally.js';

/** A BigQuery table among the event's inputs or outputs. */
interface Table {
  sent: JsonObject;
  /** The same for all shards and partitions of the table. */
  id: string;
  /** Its `project.dataset.table` as it was sent, and as the catalog has it. */
  names: string[];
  columns?: Column[];
}

/** These engines write to BigQuery too, but their SQL is their own, and its names are those of their own views. */
const OTHER_ENGINES = ['SPARK', 'FLINK', 'TRINO', 'HIVE'];
/** Stands for the project or the dataset that a short name leaves out. No real one has this name. */
const UNSTATED = '~';
/** Far below the limit of an event, so that lineage which nobody sent cannot get an event rejected. */
const MAX_EDGES = 10_000;

/**
 * The event, with a `columnLineage` facet on each output that has none and that its SQL fills. An edge is added only
 * between the event's own inputs and outputs. This reads only what the event's fingerprint covers.
 */
export function withLineageFromSql(event: JobEvent, naming: Naming): JobEvent {
  const sql = bigQuerySqlOf(event);
  if (!sql || !Array.isArray(event.outputs)) return event;
  const outputs = tablesIn(event.outputs, naming);
  if (outputs.every(statesColumnLineage)) return event;
  const inputs = tablesIn(event.inputs, naming);
  if (inputs.length === 0) return event;

  const tables = byUnambiguousName([...outputs, ...inputs]);
  const edges = trace(sql, tables, outputs, hasWholeSchemas(event, inputs));
  const sources = new Map(inputs.map(({ id, sent }) => [id, sent]));
  const edgesByOutput = groupBy(edges, ({ to }) => tables.get(to.table)?.id);
  const completed = new Map<unknown, JsonObject>();
  for (const output of outputs.filter((one) => !statesColumnLineage(one))) {
    const fields = new Map<string, { inputFields: JsonObject[] }>();
    for (const { from, to, kind, subtype } of edgesByOutput.get(output.id) ?? []) {
      const source = sources.get(tables.get(from.table)?.id ?? '');
      if (!source) continue;
      const { namespace, name } = source;
      // A condition carries sensitive tags, which no other indirect use does.
      const transformation = subtype === 'CONDITIONAL' ? { type: kind, subtype } : { type: kind };
      const inputField = { namespace, name, field: from.column, transformations: [transformation] };
      getOrAdd(fields, to.column, () => ({ inputFields: [] })).inputFields.push(inputField);
    }
    if (fields.size === 0) continue;
    const facets = isObject(output.sent.facets) ? output.sent.facets : {};
    const columnLineage = { fields: Object.fromEntries(fields) };
    completed.set(output.sent, { ...output.sent, facets: { ...facets, columnLineage } });
    edgesByOutput.delete(output.id);
  }
  return { ...event, outputs: event.outputs.map((sent: unknown) => completed.get(sent) ?? sent) };
}

function bigQuerySqlOf(event: JobEvent): string | undefined {
  const { facets } = event;
  const sql = textAt(facets, 'sql', 'query');
  if (!sql || sql.length > MAX_SCRIPT_LENGTH || valueAt(facets, 'sql', '_deleted') === true) return undefined;
  // An export and a `lineage` facet state all the lineage that there is.
  if (exporterOf(event) || valueAt(facets, 'lineage')) return undefined;
  const dialect = textAt(facets, 'sql', 'dialect');
  const engine = textAt(facets, 'jobType', 'integration')?.toUpperCase() ?? '';
  return (dialect ? /bigquery|google/i.test(dialect) : !OTHER_ENGINES.includes(engine)) ? sql : undefined;
}

function tablesIn(datasets: unknown, naming: Naming): Table[] {
  return (Array.isArray(datasets) ? datasets : []).filter(isObject).flatMap((sent) => {
    const name = textAt(sent, 'name') ?? '';
    const named = naming.dataset(textAt(sent, 'namespace') ?? '', name);
    if (named?.store.scheme !== 'bigquery') return [];
    // The gaps of a malformed schema are reported when the event itself is read.
    const { columns, columnsArePartial } = datasetAttributes(new Facets(sent.facets, name, new Tally()));
    const id = named.ref.name;
    return { sent, id, names: [name, id], columns: columnsArePartial ? undefined : (columns ?? undefined) };
  });
}

function statesColumnLineage({ sent: { facets } }: Table): boolean {
  const fields = valueAt(facets, 'columnLineage', 'fields');
  const hasFields = isObject(fields) && Object.keys(fields).length > 0;
  return hasFields || valueAt(facets, 'columnLineage', '_deleted') === true || !!valueAt(facets, 'lineage');
}

/** The tables by each name that SQL may use for them. A short name that fits two tables stands for neither. */
function byUnambiguousName(tables: Table[]): Map<string, Table> {
  const spellings = tables.flatMap((table) =>
    table.names.flatMap((name) => {
      const [last, dataset] = name.split('.').reverse();
      const short = [`${UNSTATED}.${dataset}.${last}`, `${UNSTATED}.${UNSTATED}.${last}`];
      return [name, ...short].map((spelling) => ({ spelling, table }));
    }),
  );
  const found = new Map<string, Table>();
  for (const [spelling, fitting] of groupBy(spellings, ({ spelling }) => spelling)) {
    const [{ table }] = fitting;
    if (fitting.every((other) => other.table.id === table.id))
      found.set(spelling, fitting.find((other) => other.table.columns)?.table ?? table);
  }
  return found;
}

/**
 * Without its catalog file, dbt lists only the columns that people have documented, and with no types. A column that
 * such a list lacks would be taken to come from another table.
 */
function hasWholeSchemas(event: JobEvent, inputs: Table[]): boolean {
  return !dbtJobType(event) || inputs.every(({ columns }) => columns?.every(({ type }) => type));
}

function trace(
  sql: string,
  tables: Map<string, Table>,
  outputs: Table[],
  usesSchemas: boolean,
): TracedEdge[] {
  const schemas = Object.fromEntries(
    [...tables].flatMap(([name, { columns }]) => (usesSchemas && columns ? [[name, nested(columns)]] : [])),
  );
  const analyze = (target?: string): ReturnType<typeof analyzeWithSubtypes> =>
    analyzeWithSubtypes({ sql, schemas, target, defaultProject: UNSTATED, defaultDataset: UNSTATED });
  const has = ({ problems }: SqlLineage, ...codes: string[]): boolean =>
    problems.some(({ code }) => codes.includes(code));

  let lineage = analyze();
  // A bare query fills the job's destination table. In a script that writes by itself, it fills nothing.
  const isBareQuery = lineage.writes.length === 0 && !has(lineage, 'DYNAMIC_SQL', 'OPAQUE_ROUTINE');
  if (isBareQuery && outputs.length === 1) lineage = analyze(outputs[0]?.id);
  // A statement that was not read may have made a temporary table, whose name would be taken for that of an input.
  if (has(lineage, 'SYNTAX_ERROR', 'LIMIT_EXCEEDED')) return [];

  const direct = lineage.edges.filter(({ kind }) => kind === 'DIRECT');
  const conditions = lineage.edges.filter(({ subtype }) => subtype === 'CONDITIONAL');
  return [lineage.edges, [...direct, ...conditions], direct].find((edges) => edges.length <= MAX_EDGES) ?? [];
}

/** Types are left out: producers spell them in many ways, and none says which fields are repeated. */
function nested(columns: Column[]): Field[] {
  const top: Field[] = [];
  const byPath = new Map<string, Field>();
  for (const { name: path } of columns) {
    const dot = path.lastIndexOf('.');
    const field = { name: path.slice(dot + 1) };
    const parent = byPath.get(path.slice(0, Math.max(dot, 0)));
    if (dot < 0) top.push(field);
    else if (parent) (parent.fields ??= []).push(field);
    byPath.set(path, field);
  }
  return top;
}
