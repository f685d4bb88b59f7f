/** An action's lineage, in the same terms as that of an OpenLineage job. */
import { distinct, distinctBy, groupBy, sortBy } from '../model/collections.js';
import { type Ref, refKey } from '../model/ref.js';
import type { Output } from '../model/statement.js';
import type { ColumnEdge } from '../sql/types.js';
import { tableRef } from './names.js';
import type { ActionItem } from './records.js';

export interface ActionLineage {
  inputs: Ref[];
  outputs: Output[];
  /** Every table that it names, with the columns that its edges end at. */
  used: { dataset: Ref; columns: string[] }[];
}

/** Indirect edges tell which input feeds which output, and make no column flow. */
export function lineageOf(
  { action, reads, writes }: ActionItem,
  edges: readonly ColumnEdge[],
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
  const isFlow = ({ kind }: ColumnEdge): boolean => withColumns && kind === 'DIRECT';
  const into = groupBy(known, ({ to }) => keys.get(to.table));

  const outputs = refsOf(writes).map((dataset): Output => {
    const bySource = groupBy(into.get(refKey(dataset)) ?? [], ({ from }) => keys.get(from.table) ?? '');
    const sources = sortBy(bySource, ([key]) => key).map(([, ofSource]) => ({
      dataset: tableRef(ofSource[0].from.table),
      columns: distinctBy(
        ofSource.filter(isFlow).map(({ from, to }) => ({ from: from.column, to: to.column })),
        ({ from, to }) => JSON.stringify([to, from]),
      ),
    }));
    return { dataset, sources };
  });
  const ends = groupBy(
    known.filter(isFlow).flatMap(({ from, to }) => [from, to]),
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
