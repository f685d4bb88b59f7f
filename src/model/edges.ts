import { distinct, distinctBy, groupBy, sortBy } from './collections.js';
import { type Ref, refKey } from './ref.js';
import { type InForce, type LineageReplacement, runsInForce } from './runs-in-force.js';
import type { Output, Statement } from './statement.js';

export interface EdgeRules {
  lineageReplacement: LineageReplacement;
  includeIndirect: boolean;
  processLayer: boolean;
}

export interface Edge {
  from: Ref;
  to: Ref;
  /** Absent on a table edge. */
  columns?: { from: string; to: string; transformations: string[] };
}

type StatedOutput = Output & { explicit: boolean };

/** The table and column edges that a subject's lineage gives now, sorted, with paths turned into tables. */
export function edgesOf(
  owner: Ref,
  statements: readonly Statement[],
  tablesByPath: ReadonlyMap<string, Ref>,
  rules: EdgeRules,
): Edge[] {
  const runs = runsInForce(statements, rules.lineageReplacement);
  const stated = distinctBy(runs.flat(), ({ hash }) => hash);
  const tableEdges =
    rules.processLayer && owner.type === 'job'
      ? stated.flatMap((one) => throughJob(owner, one))
      : runs.flatMap(betweenDatasets);
  const columnEdges = stated
    .flatMap(outputsOf)
    .flatMap((output) => intoColumns(output, rules.includeIndirect));

  const actual = (ref: Ref): Ref => tablesByPath.get(refKey(ref)) ?? ref;
  const edges = [...tableEdges, ...columnEdges]
    .map((edge) => ({ ...edge, from: actual(edge.from), to: actual(edge.to) }))
    .filter((edge) => !isLoop(edge));
  return sortBy(groupBy(edges, edgeKey), ([key]) => key).map(([, copies]) => {
    const [{ from, to, columns }] = copies;
    const transformations = distinct(copies.flatMap((copy) => copy.columns?.transformations ?? []));
    return { from, to, columns: columns && { ...columns, transformations } };
  });
}

function throughJob(job: Ref, { content }: InForce): Edge[] {
  return [
    ...content.inputs.map((input) => ({ from: input, to: job })),
    ...content.outputs.map(({ dataset }) => ({ from: job, to: dataset })),
    ...(content.jobEdges ?? []),
  ];
}

/**
 * An output's sources come from the `lineage` facet, else from its column lineage, else they are all
 * the inputs of the run. Column lineage can miss an input, as `count(*)` does, so an input that no
 * output accounts for feeds them all.
 */
function betweenDatasets(run: InForce[]): Edge[] {
  const inputs = distinctBy(
    run.flatMap(({ content }) => content.inputs),
    refKey,
  );
  const outputs = run.flatMap(outputsOf);
  const sourcesOf = (stated: StatedOutput[]): Ref[] =>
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

function outputsOf({ content, withdrawn }: InForce): StatedOutput[] {
  return content.outputs.map((output) => ({
    ...(withdrawn.includes(refKey(output.dataset)) ? { dataset: output.dataset } : output),
    explicit: content.explicit === true,
  }));
}

function intoColumns({ dataset, sources = [], columnNames = [] }: Output, includeIndirect: boolean): Edge[] {
  return sources.flatMap((source) =>
    source.columns
      .filter(({ indirect }) => includeIndirect || !indirect)
      .flatMap(({ from, to, transformations = [] }) =>
        (to === undefined ? columnNames : [to]).map((target) => ({
          from: source.dataset,
          to: dataset,
          columns: { from, to: target, transformations },
        })),
      ),
  );
}

export function edgeKey({ from, to, columns }: Edge): string {
  return JSON.stringify([refKey(from), refKey(to), columns?.from, columns?.to]);
}

export function isLoop({ from, to, columns }: Edge): boolean {
  return columns?.from === columns?.to && refKey(from) === refKey(to);
}
