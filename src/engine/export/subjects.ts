/** The current view of a subject as destinations get it, and its edges checked against their ends. */
import { distinctBy, getOrAdd } from '../../model/collections.js';
import { columnFinder } from '../../model/columns.js';
import type { CurrentColumn, CurrentEdge, CurrentView } from '../../model/current.js';
import { edgeKey, isLoop } from '../../model/edges.js';
import { type Ref, refKey } from '../../model/ref.js';
import { wasEverRemoved } from '../../model/standing.js';
import { bigQuerySql, ofKind } from '../../model/statement.js';
import { saidBy, type Subject } from '../../model/subject.js';
import type { Definition } from '../definition.js';
import { viewUnder } from '../view.js';
import type { End, ExportedEdge, ExportedEntity, SubjectView } from './destination.js';

/** In an export a job is what carries lineage, so it is shown whatever `processLayer` says. */
const WITH_JOBS = { processLayer: true };

/** Nothing if none of the definitions has ever had the subject. Its edges may still have ends that are gone. */
export function viewOf(subject: Subject, definitions: readonly Definition[]): SubjectView | undefined {
  const view = viewUnder(subject, definitions, WITH_JOBS);
  const { claims, table } = view;
  if (claims.length === 0) return undefined;
  const edges = exportedEdges(subject, definitions);
  const claimants = claims.map(({ definition }) => definition);
  const statements = saidBy(subject, claimants);
  const canLoseLineage = statements.some(
    ({ content }) =>
      ['removed', 'rebuilt'].includes(content.kind) ||
      (content.kind === 'lineage' && (content.declared ?? content.withdrawsExplicit)),
  );
  return {
    ref: subject.ref,
    entity: exportedEntity(subject, view),
    edges,
    table,
    mayHaveLostLineage: edges.length === 0 && canLoseLineage,
    hasStatedLineage: ofKind(statements, 'lineage').length > 0,
  };
}

export function claimsOf(subject: Subject, definitions: readonly Definition[]): CurrentView['claims'] {
  return viewUnder(subject, definitions, WITH_JOBS).claims;
}

export function endOf(subject: Subject, definitions: readonly Definition[]): End {
  const view = viewUnder(subject, definitions, WITH_JOBS);
  const entity = exportedEntity(subject, view);
  const gone = view.claims.filter(({ state }) => state === 'removed' || state === 'path');
  return {
    entity,
    table: view.table,
    goneFor: gone.map(({ definition }) => definition),
    removedColumns: entity?.goneColumns.map((name) => name.toLowerCase()) ?? [],
  };
}

/** An action that is a single query has `queryText` instead of `sql`. Destinations make no such difference. */
function exportedEntity({ statements }: Subject, view: CurrentView): ExportedEntity | undefined {
  const { entity: current, lastRun, lastWrite } = view;
  if (!current) return undefined;
  const { queryText, ...entity } = current;
  const query = queryText ? bigQuerySql(queryText) : undefined;
  return {
    ...entity,
    sql: entity.sql ?? query,
    hasReturned: wasEverRemoved(statements),
    activity: { lastRun, lastWrite },
  };
}

function exportedEdges(subject: Subject, definitions: readonly Definition[]): ExportedEdge[] {
  const keyOf = (edge: CurrentEdge): string => edge.definition + edgeKey(edge);
  const direct = viewUnder(subject, definitions, { processLayer: true, includeIndirect: false }).edges;
  const directKeys = new Set(direct.map(keyOf));
  const throughJob = subject.ref.type === 'job' ? direct.filter(({ columns }) => !columns) : [];
  const betweenDatasets = viewUnder(subject, definitions, { processLayer: false }).edges;
  return [...throughJob, ...betweenDatasets].map((edge) => ({
    definition: edge.definition,
    from: edge.from,
    to: edge.to,
    columns: edge.columns && { ...edge.columns, isIndirect: !directKeys.has(keyOf(edge)) },
  }));
}

/** Leaves out the edges that end at what was removed, and spells the columns of the rest as their `ends` do. */
export function withLiveEnds<View extends SubjectView>(view: View, ends: ReadonlyMap<string, End>): View {
  const live = view.edges.filter(({ definition, from, to, columns }) => {
    const isGone = (end: End | undefined, column: string | undefined): boolean =>
      end !== undefined &&
      (end.goneFor.includes(definition) || (column !== undefined && hasLostColumn(end, column)));
    return !isGone(ends.get(refKey(from)), columns?.from) && !isGone(ends.get(refKey(to)), columns?.to);
  });
  const endColumns = new EndColumns(ends);
  const edges = live.map((edge) => endColumns.respelled(edge)).filter((edge) => !isLoop(edge));
  const hasLost = edges.length === 0 && view.edges.length > 0;
  return { ...view, edges, mayHaveLostLineage: view.mayHaveLostLineage || hasLost };
}

function hasLostColumn({ removedColumns }: End, column: string): boolean {
  return removedColumns.includes(column.toLowerCase());
}

/** Looks up the columns that edges name among the columns of their ends. An end with no entity is ignored. */
export class EndColumns {
  private readonly finders = new Map<string, (column: string) => CurrentColumn | undefined>();

  /** `ends` are by `refKey`. */
  constructor(private readonly ends: ReadonlyMap<string, End>) {}

  /** A consumer joins lineage to a schema by exact names, while producers differ in case. */
  respelled(edge: ExportedEdge): ExportedEdge {
    const { columns } = edge;
    if (!columns) return edge;
    const from = this.columnOf(edge.from, columns.from)?.name ?? columns.from;
    const to = this.columnOf(edge.to, columns.to)?.name ?? columns.to;
    return { ...edge, columns: { ...columns, from, to } };
  }

  /** The ends that have yet to hear of a column which an edge names. */
  behind(edges: readonly ExportedEdge[]): Ref[] {
    const lacking = (ref: Ref, column: string): Ref[] => {
      const end = this.ends.get(refKey(ref));
      if (!end?.entity || this.columnOf(ref, column)) return [];
      return hasLostColumn(end, column) ? [] : [ref];
    };
    const refs = edges.flatMap(({ from, to, columns }) =>
      columns ? [...lacking(from, columns.from), ...lacking(to, columns.to)] : [],
    );
    return distinctBy(refs, refKey);
  }

  private columnOf(ref: Ref, column: string): CurrentColumn | undefined {
    const key = refKey(ref);
    return getOrAdd(this.finders, key, () => columnFinder(this.ends.get(key)?.entity?.columns ?? []))(column);
  }
}
