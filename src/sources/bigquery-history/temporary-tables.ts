/** Takes temporary tables out of a job's lineage, and joins up the edges that pass through them. */
import { distinctBy, groupBy, sortBy } from '../../model/collections.js';
import { type Ref, refKey } from '../../model/ref.js';
import type { ColumnEdge, Output } from '../../model/statement.js';
import type { JobLineage } from '../../sql/job-lineage.js';

type Source = NonNullable<Output['sources']>[number];

export function withoutTemporaryTables(
  lineage: JobLineage,
  isTemporary: (dataset: Ref) => boolean,
): JobLineage {
  const isLasting = ({ dataset }: { dataset: Ref }): boolean => !isTemporary(dataset);
  if (lineage.used.every(isLasting)) return lineage;
  let { outputs } = lineage;
  for (const { dataset } of lineage.used.filter((used) => !isLasting(used)))
    outputs = bypass(outputs, refKey(dataset));
  return {
    inputs: lineage.inputs.filter((input) => !isTemporary(input)),
    outputs,
    used: lineage.used.filter(isLasting),
  };
}

/** Gives each reader of the table the table's own sources in its place. */
function bypass(outputs: readonly Output[], table: string): Output[] {
  const isIt = ({ dataset }: { dataset: Ref }): boolean => refKey(dataset) === table;
  const itsSources = outputs.find(isIt)?.sources?.filter((source) => !isIt(source)) ?? [];
  const replaced = (source: Source): Source[] =>
    isIt(source)
      ? itsSources.map(({ dataset, columns }) => ({ dataset, columns: chained(columns, source.columns) }))
      : [source];
  return outputs
    .filter((output) => !isIt(output))
    .map((output) => ({ ...output, sources: united((output.sources ?? []).flatMap(replaced)) }));
}

function chained(incoming: readonly ColumnEdge[], outgoing: readonly ColumnEdge[]): ColumnEdge[] {
  const incomingByColumn = groupBy(incoming, ({ to }) => to?.toLowerCase());
  const throughColumns = outgoing.flatMap((second) =>
    (incomingByColumn.get(second.from.toLowerCase()) ?? []).map((first) => {
      const { indirect, transformations } = second.indirect || !first.transformations ? second : first;
      return { from: first.from, to: second.to, indirect, transformations };
    }),
  );
  // What chose the rows of the temporary table has chosen those of its reader too.
  return [...throughColumns, ...(incomingByColumn.get(undefined) ?? [])];
}

function united(sources: readonly Source[]): Source[] {
  const byDataset = groupBy(sources, ({ dataset }) => refKey(dataset));
  return sortBy(byDataset, ([key]) => key).map(([, copies]) => ({
    dataset: copies[0].dataset,
    columns: distinctBy(
      copies.flatMap(({ columns }) => columns),
      ({ from, to, transformations }) => JSON.stringify([to, from, transformations]),
    ),
  }));
}
