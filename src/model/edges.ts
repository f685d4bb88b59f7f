import { distinct, distinctBy, groupBy, sortBy } from './collections.js';
import { EVERY_COLUMN } from './columns.js';
import { type Ref, refKey } from './ref.js';
import type { LineageInForce, Stated } from './runs-in-force.js';
import type { Output } from './statement.js';

export interface EdgeRules {
  includeIndirect: boolean;
  processLayer: boolean;
  /** A column that chooses an output's rows gets one edge, to `EVERY_COLUMN`, and not one to each column. */
  foldsRowUses?: boolean;
}

export interface Edge {
  from: Ref;
  to: Ref;
  /** Absent on a table edge. */
  columns?: { from: string; to: string; transformations: string[] };
  /** Of a column edge: the source chooses, groups or orders, and its value does not flow. */
  isIndirect?: true;
}

export interface StatedEdge extends Edge {
  /** The hashes of the lineage statements that state it. */
  statements: string[];
}

/** The table and column edges that a subject's lineage gives now, sorted. */
export function edgesOf(owner: Ref, { runs, stopped }: LineageInForce, rules: EdgeRules): StatedEdge[] {
  const isCurrent = (edge: Edge): boolean => stopped.size === 0 || !stopped.has(edgeKey(edge));
  const statedBy = (stated: Stated[], edges: Edge[]): StatedEdge[] => {
    const statements = stated.map(({ statement }) => statement.hash);
    return edges.filter((edge) => !isLoop(edge) && isCurrent(edge)).map((edge) => ({ ...edge, statements }));
  };
  const hasCurrentEnds = ({ from, to }: Edge): boolean =>
    isCurrent({ from, to: owner }) && isCurrent({ from: owner, to });

  const all = [...new Set(runs.flat())];
  const tableEdges =
    rules.processLayer && owner.type === 'job'
      ? all.flatMap((one) => statedBy([one], throughJob(owner, one)))
      : runs.flatMap((run) => statedBy(run, betweenDatasets(run).filter(hasCurrentEnds)));
  const columnEdges = all.flatMap((one) =>
    statedBy(
      [one],
      one.outputs.flatMap((output) => intoColumns(output, rules, isCurrent)),
    ),
  );
  return sortBy(groupBy([...tableEdges, ...columnEdges], edgeKey), ([key]) => key).map(([, copies]) => {
    const [{ from, to, columns }] = copies;
    if (copies.length === 1) return copies[0];
    const transformations = distinct(copies.flatMap((copy) => copy.columns?.transformations ?? []));
    return {
      from,
      to,
      columns: columns && { ...columns, transformations },
      isIndirect: copies.every(({ isIndirect }) => isIndirect) || undefined,
      statements: distinct(copies.flatMap((copy) => copy.statements)),
    };
  });
}

/** All that a statement says outright, whatever the rules show of it. */
export function linksOf(owner: Ref, stated: Stated): Edge[] {
  return [
    ...throughJob(owner, stated),
    ...stated.outputs.flatMap(({ dataset, sources = [] }) =>
      sources.map((source) => ({ from: source.dataset, to: dataset })),
    ),
    ...stated.outputs.flatMap((output) => intoColumns(output, { includeIndirect: true }, () => true)),
  ];
}

function throughJob(job: Ref, { inputs, outputs, statement }: Stated): Edge[] {
  return [
    ...inputs.map((input) => ({ from: input, to: job })),
    ...outputs.map(({ dataset }) => ({ from: job, to: dataset })),
    ...(statement.content.jobEdges ?? []),
  ];
}

/**
 * An output's sources come from the `lineage` facet, else from its column lineage, else they are all
 * the inputs of the run. Column lineage can miss an input, as `count(*)` does, so an input that no
 * output accounts for feeds them all.
 */
function betweenDatasets(run: Stated[]): Edge[] {
  const inputs = distinctBy(
    run.flatMap((one) => one.inputs),
    refKey,
  );
  const outputs = run.flatMap(({ outputs: own, statement }) =>
    own.map((output) => ({ ...output, explicit: statement.content.explicit })),
  );
  const sourcesOf = (stated: Output[]): Ref[] =>
    stated.flatMap(({ sources = [] }) => sources.map(({ dataset }) => dataset));
  const accounted = new Set(sourcesOf(outputs).map(refKey));
  const unaccounted = inputs.filter((input) => !accounted.has(refKey(input)));

  return [...groupBy(outputs, ({ dataset }) => refKey(dataset)).values()].flatMap((stated) => {
    const explicit = stated.filter((output) => output.explicit && output.sources);
    const fromColumns = sourcesOf(stated);
    const implied = fromColumns.length > 0 ? [...fromColumns, ...unaccounted] : inputs;
    return (explicit.length > 0 ? sourcesOf(explicit) : implied).map((from) => ({
      from,
      to: stated[0].dataset,
    }));
  });
}

function intoColumns(
  { dataset, sources = [], columnNames = [] }: Output,
  { includeIndirect, foldsRowUses }: Omit<EdgeRules, 'processLayer'>,
  isCurrent: (edge: Edge) => boolean,
): Edge[] {
  return sources.flatMap((source) =>
    source.columns
      .filter(({ indirect }) => includeIndirect || !indirect)
      .flatMap(({ from, to, indirect, transformations = [] }) => {
        const edgeTo = (target: string): Edge => ({
          from: source.dataset,
          to: dataset,
          columns: { from, to: target, transformations },
          isIndirect: indirect,
        });
        if (to !== undefined) return edgeTo(to);
        if (!foldsRowUses) return columnNames.map(edgeTo);
        const hasStopped = columnNames.length > 0 && !columnNames.some((name) => isCurrent(edgeTo(name)));
        return hasStopped ? [] : edgeTo(EVERY_COLUMN);
      }),
  );
}

export function edgeKey({ from, to, columns }: Edge): string {
  return JSON.stringify([refKey(from), refKey(to), columns?.from, columns?.to]);
}

export function isLoop({ from, to, columns }: Edge): boolean {
  return columns?.from === columns?.to && refKey(from) === refKey(to);
}
