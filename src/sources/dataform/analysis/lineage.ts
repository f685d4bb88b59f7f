/** An action's lineage, in the same terms as that of an OpenLineage job. */
import { distinct, distinctBy, groupBy } from '../../../model/collections.js';
import { type Ref, refKey } from '../../../model/ref.js';
import type { Output } from '../../../model/statement.js';
import type { ColumnEdge, TablesUsed } from '../../../sql/common/types.js';
import { tableRef } from './action.js';
import type { ActionItem } from './records.js';
import type { Analysis } from './scripts.js';

export interface ActionLineage {
  inputs: Ref[];
  outputs: Output[];
  /** Every table that it names, with the columns that its edges end at. */
  used: { dataset: Ref; columns: string[] }[];
}

/** Indirect edges tell which input feeds which output, and make no column flow. */
export function lineageOf(
  { action, reads, writes }: ActionItem,
  { edges, statements }: Pick<Analysis, 'edges' | 'statements'>,
  withColumns: boolean,
): ActionLineage {
  const refs = new Map([...reads, ...writes].map((table) => [table, tableRef(table)]));
  const keys = new Map(Array.from(refs, ([table, ref]) => [table, refKey(ref)]));
  const refsOf = (tables: readonly string[]): Ref[] =>
    distinctBy(
      tables.flatMap((table) => refs.get(table) ?? []),
      refKey,
    );
  const known = edges.filter(({ from, to }) => refs.has(from.table) && writes.includes(to.table));
  const flows = known.filter(({ kind }) => withColumns && kind === 'DIRECT');
  const between = groupBy(flows, ({ from, to }) => `${keys.get(from.table)}${keys.get(to.table)}`);
  const feeds = groupBy(feedsOf(reads, writes, known, statements), ({ to }) => keys.get(to));

  const outputs = refsOf(writes).map((dataset): Output => {
    const sources = refsOf(feeds.get(refKey(dataset))?.map(({ from }) => from) ?? []).map((source) => ({
      dataset: source,
      columns: distinctBy(
        (between.get(refKey(source) + refKey(dataset)) ?? []).map(({ from, to }) => ({
          from: from.column,
          to: to.column,
        })),
        ({ from, to }) => JSON.stringify([to, from]),
      ),
    }));
    return { dataset, sources };
  });
  const ends = groupBy(
    flows.flatMap(({ from, to }) => [from, to]),
    ({ table }) => keys.get(table),
  );
  return {
    // An action looks at its own table to see how far it has come, which is no input.
    inputs: refsOf(reads.filter((table) => table !== action.target || !writes.includes(table))),
    outputs,
    used: refsOf([...refs.keys()]).map((dataset) => ({
      dataset,
      columns: distinct(ends.get(refKey(dataset))?.map(({ column }) => column) ?? []),
    })),
  };
}

/**
 * A table feeds those that its columns reach, and those that a statement writes while reading it. One that
 * does neither, as when its rows pass through a temporary table unseen, is taken to feed them all.
 */
function feedsOf(
  reads: readonly string[],
  writes: readonly string[],
  edges: readonly ColumnEdge[],
  statements: readonly TablesUsed[],
): { from: string; to: string }[] {
  const pairs = (sources: Iterable<string>, targets: Iterable<string>): { from: string; to: string }[] =>
    [...sources].flatMap((from) => Array.from(targets, (to) => ({ from, to })));
  const seen = [
    ...edges.map(({ from, to }) => ({ from: from.table, to: to.table })),
    ...statements.flatMap((statement) => pairs(statement.reads, statement.writes)),
  ];
  const tied = new Set(seen.map(({ from }) => from));
  return [
    ...seen,
    ...pairs(
      reads.filter((table) => !tied.has(table)),
      writes,
    ),
  ];
}
