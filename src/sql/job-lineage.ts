/** Turns what the analysis of SQL has found into a job's lineage, in the terms that OpenLineage events give it. */
import { distinct, distinctBy, getOrAdd, sortBy } from '../model/collections.js';
import { datasetRef } from '../model/names/bigquery.js';
import { type Ref, refKey } from '../model/ref.js';
import type { ColumnEdge, Output } from '../model/statement.js';
import type { ActionLineage, ColumnRef } from './common/types.js';

/** The label of an edge from a column that a CASE or an IF tests. It is a flow, since the result reveals the column. */
const CONDITIONAL = 'DIRECT CONDITIONAL';

export interface Traced extends Pick<ActionLineage, 'reads' | 'writes' | 'edges' | 'rowUses'> {
  statements: readonly { reads: Iterable<string>; writes: Iterable<string> }[];
}

export interface JobLineage {
  inputs: Ref[];
  outputs: Output[];
  /** Every dataset that is read or written, with the columns that the SQL uses. */
  used: { dataset: Ref; columns: string[] }[];
}

/** All the names that have one canonical name, such as the date shards of a table. */
interface Dataset {
  ref: Ref;
  key: string;
  columns: Set<string>;
  /** Set if the dataset is written. It holds the datasets that feed it, and their column edges. */
  sources?: Map<Dataset, ColumnEdge[]>;
}

/**
 * Only the datasets in `reads` and `writes` count. An edge into any other still shows that its source column is used.
 * The result is sorted, so that the same lineage has the same hash.
 */
export function jobLineageOf({ reads, writes, edges, rowUses, statements }: Traced): JobLineage {
  const datasets = datasetsByName([...reads, ...writes]);
  const datasetsOf = (names: Iterable<string>): Dataset[] =>
    [...names].flatMap((name) => datasets.get(name) ?? []);
  const inputs = new Set(datasetsOf(reads));
  const outputs = new Set(datasetsOf(writes));
  for (const output of outputs) output.sources = new Map();

  const feeding = new Set<Dataset>();
  const feed = (source: Dataset, { sources }: Dataset): ColumnEdge[] | undefined => {
    if (sources) feeding.add(source);
    return sources && getOrAdd(sources, source, () => []);
  };
  const addEdge = (from: ColumnRef, table: string, edge: ColumnEdge): void => {
    const source = datasets.get(from.table);
    const target = datasets.get(table);
    source?.columns.add(edge.from);
    if (!source || !target?.sources) return;
    feed(source, target)?.push(edge);
    if (edge.to !== undefined) target.columns.add(edge.to);
  };
  for (const edge of edges) addEdge(edge.from, edge.to.table, columnEdge(edge));
  for (const { from, table, subtype } of rowUses)
    addEdge(from, table, { from: from.column, indirect: true, transformations: [`INDIRECT ${subtype}`] });

  // A statement can read a table and use none of its columns, as COUNT(*) does.
  for (const statement of statements)
    for (const target of datasetsOf(statement.writes))
      for (const source of datasetsOf(statement.reads)) feed(source, target);
  // The rows of an input that feeds nothing so far may have passed through a temporary table, to any output.
  for (const source of [...inputs].filter((input) => !feeding.has(input)))
    for (const target of outputs) feed(source, target);

  return {
    inputs: sorted(inputs).map(({ ref }) => ref),
    outputs: sorted(outputs).map(outputOf),
    used: sorted(new Set(datasets.values())).map(({ ref, columns }) => ({
      dataset: ref,
      columns: distinct(columns),
    })),
  };
}

function datasetsByName(names: readonly string[]): Map<string, Dataset> {
  const byKey = new Map<string, Dataset>();
  const byName = new Map<string, Dataset>();
  for (const name of names) {
    const ref = datasetRef(name);
    if (!ref) continue;
    const key = refKey(ref);
    byName.set(
      name,
      getOrAdd(byKey, key, () => ({ ref, key, columns: new Set() })),
    );
  }
  return byName;
}

function sorted(datasets: Iterable<Dataset>): Dataset[] {
  return sortBy(datasets, ({ key }) => key);
}

function columnEdge({ from, to, kind, subtype }: Traced['edges'][number]): ColumnEdge {
  const ends = { from: from.column, to: to.column };
  if (subtype === 'CONDITIONAL') return { ...ends, transformations: [CONDITIONAL] };
  if (kind === 'DIRECT') return ends;
  return { ...ends, indirect: true, transformations: [subtype ? `INDIRECT ${subtype}` : 'INDIRECT'] };
}

function outputOf({ ref, columns, sources = new Map<Dataset, ColumnEdge[]>() }: Dataset): Output {
  const edges = [...sources.values()].flat();
  return {
    dataset: ref,
    sources: sortBy(sources, ([{ key }]) => key).map(([source, ofSource]) => ({
      dataset: source.ref,
      columns: distinctBy(ofSource, ({ from, to, transformations }) =>
        JSON.stringify([to, from, transformations]),
      ),
    })),
    columnNames: edges.some(({ to }) => to === undefined) ? distinct(columns) : undefined,
  };
}
