import type { ExportedEdge } from '../../engine/export/destination.js';
import { distinct, distinctBy, groupBy } from '../../model/collections.js';
import { edgeKey } from '../../model/edges.js';
import { type Ref, refKey } from '../../model/ref.js';
import type { JsonObject } from '../../model/json.js';
import { type Facets, nameOf } from './facets.js';

type Columns = NonNullable<ExportedEdge['columns']>;

/** The edges that one job or dataset states, in the standard's terms. */
export class Lineage {
  readonly inputs: Ref[];
  readonly outputs: Ref[];
  private readonly byTarget: Map<string, ExportedEdge[]>;
  /** Those that a job's inputs and outputs do not say. */
  private readonly ofOtherJobs: ExportedEdge[];

  constructor(owner: Ref, stated: readonly ExportedEdge[]) {
    const isOwner = (ref: Ref): boolean => refKey(ref) === refKey(owner);
    const isOtherJob = (ref: Ref): boolean => ref.type === 'job' && !isOwner(ref);
    const edges = Array.from(groupBy(stated, edgeKey).values(), united);
    const own = edges.filter(({ from, to }) => !isOtherJob(from) && !isOtherJob(to));
    const datasets = (refs: Ref[]): Ref[] =>
      distinctBy(refs, refKey).filter(({ type }) => type === 'dataset');
    this.inputs = datasets(own.map(({ from }) => from));
    this.outputs = datasets(own.map(({ to }) => to));
    this.ofOtherJobs = edges.filter(({ from, to }) => isOtherJob(from) || isOtherJob(to));
    this.byTarget = groupBy(
      [
        ...own.filter(({ from, to }) => from.type === 'dataset' && to.type === 'dataset'),
        ...this.ofOtherJobs,
      ],
      ({ to }) => refKey(to),
    );
  }

  columnsOf(output: Ref): Facets {
    const fields = this.fieldsOf(output, (edges) => ({ inputFields: edges }));
    return { columnLineage: fields && { fields } };
  }

  /**
   * The `lineage` facet of a dataset, or an entry of a job's. It outranks `columnLineage`, so it repeats
   * it, unless that would add a source which the table is known not to have.
   */
  sourcesOf(target: Ref): JsonObject {
    const tables = this.tablesInto(target);
    const allowed = new Set([target, ...tables].map(refKey));
    const fits = this.byTarget.get(refKey(target))?.every(({ from }) => allowed.has(refKey(from)));
    const entryOf = (edges: JsonObject[]): JsonObject => ({
      inputs: edges.map((edge) => ({ ...edge, type: 'DATASET' })),
    });
    return { inputs: tables.map(typed), fields: fits ? this.fieldsOf(target, entryOf) : undefined };
  }

  /** Few consumers read a job's `lineage` facet yet. It is sent only where "every input feeds the output" is not all. */
  ofJob(): Facets {
    const [output, ...otherOutputs] = this.outputs;
    const others = output ? this.inputs.filter((input) => refKey(input) !== refKey(output)) : [];
    const isPlain =
      otherOutputs.length === 0 && (!output || this.tablesInto(output).length === others.length);
    if (isPlain && this.ofOtherJobs.length === 0) return {};
    const targets = distinctBy([...this.outputs, ...this.ofOtherJobs.map(({ to }) => to)], refKey);
    return {
      lineage: { entries: targets.map((target) => ({ ...typed(target), ...this.sourcesOf(target) })) },
    };
  }

  private tablesInto(target: Ref): Ref[] {
    return (this.byTarget.get(refKey(target)) ?? []).flatMap(({ from, columns }) => (columns ? [] : from));
  }

  private fieldsOf(target: Ref, entryOf: (inputs: JsonObject[]) => JsonObject): JsonObject | undefined {
    const edges = (this.byTarget.get(refKey(target)) ?? []).flatMap(({ from, columns }) =>
      columns ? { from, columns } : [],
    );
    const entries = Array.from(
      groupBy(edges, ({ columns }) => columns.to),
      ([column, sources]): [string, JsonObject] => [
        column,
        entryOf(
          sources.map(({ from, columns }) => ({
            ...nameOf(from),
            field: columns.from,
            transformations: transformationsOf(columns),
          })),
        ),
      ],
    );
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }
}

/** Several definitions may state one edge. */
function united(copies: [ExportedEdge, ...ExportedEdge[]]): ExportedEdge {
  const [edge] = copies;
  if (!edge.columns || copies.length === 1) return edge;
  const transformations = distinct(copies.flatMap(({ columns }) => columns?.transformations ?? []));
  const isIndirect = copies.every(({ columns }) => columns?.isIndirect);
  return { ...edge, columns: { ...edge.columns, transformations, isIndirect } };
}

function typed(ref: Ref): JsonObject {
  return { ...nameOf(ref), type: ref.type.toUpperCase() };
}

/** The catalog keeps a transformation as one label, such as `DIRECT TRANSFORMATION MASKED`. */
function transformationsOf({ transformations, isIndirect }: Columns): JsonObject[] {
  return (transformations.length === 0 && isIndirect ? ['INDIRECT'] : transformations).map((label) => {
    const [type, ...rest] = label.replace(/ MASKED$/, '').split(' ');
    return { type, subtype: rest.join(' ') || undefined, masking: label.endsWith(' MASKED') };
  });
}
