/** The current view of a subject, reduced to what the lineage graph holds. */
import { lastRunOf } from '../activity.js';
import { getOrAdd } from '../collections.js';
import { type CurrentEntity, type CurrentView, currentView, type ViewRules } from '../current.js';
import type { Dependencies, JobName } from '../dependencies.js';
import type { StatedEdge } from '../edges.js';
import { excerpt } from '../gaps.js';
import { locate } from '../names/locate.js';
import { producersOf } from '../producers.js';
import { type Ref, subjectId } from '../ref.js';
import { wasRemovedByDrop } from '../removal.js';
import { tablesOf } from '../results.js';
import { tagsOf } from '../sensitive.js';
import { wasEverClaimed } from '../standing.js';
import { ofKind, oldestFirst, type SqlAnalysis } from '../statement.js';
import { definitionsOf, saidBy, type Subject } from '../subject.js';
import { partsOf } from '../names/bigquery.js';
import { LineageGraph } from './graph.js';
import type { Claim, Dependency, Detail, LastActivity, Named, Origin, Summary } from './summary.js';

const LONGEST_DESCRIPTION = 1000;
const LONGEST_COLUMN_NOTE = 200;

/** The graph has every job and every use of a column, whatever the rules leave out of Blindata. */
const WHOLE_LINEAGE = {
  processLayer: true,
  includeJobsWithoutDatasets: true,
  includeIndirect: true,
  foldsRowUses: true,
};

const LOST: Claim['state'][] = ['gone', 'removed', 'failed'];

export function graphOf(subjects: Iterable<Subject>, definitions: readonly ViewRules[]): LineageGraph {
  const graph = new LineageGraph();
  for (const subject of subjects) graph.put(summaryOf(subject, definitions));
  return graph;
}

export function summaryOf(subject: Subject, definitions: readonly ViewRules[]): Summary {
  const { ref } = subject;
  if (ref.type === 'check') return summaryOfCheck(subject, definitions);
  const { claims: configured, table, reads } = currentView(subject, definitions);
  const claims = definitionsOf(subject)
    .filter((name) => wasEverClaimed(subject, name))
    .map((name): Claim => ({ definition: name, state: claimState(subject, name, configured) }));
  const entity = wholeView(subject, definitions).entity ?? unconfiguredEntity(subject, claims);

  const ends = new Numbered<Ref>();
  const origins = new Numbered<Origin>();
  const links: Summary['links'] = [];
  const columnLinks: Detail['columnLinks'] = [];
  const edges = definitions.flatMap((definition) => statedEdges(subject, definition));
  for (const [edge, stated] of edges) {
    const [from, to, origin] = [ends.numberOf(edge.from), ends.numberOf(edge.to), origins.numberOf(stated)];
    const { columns: pair } = edge;
    if (!pair) links.push([from, to, origin]);
    else if (edge.isIndirect)
      columnLinks.push([from, pair.from, to, pair.to, origin, pair.transformations, 1]);
    else columnLinks.push([from, pair.from, to, pair.to, origin, pair.transformations]);
  }
  const analysis = analysisOf(
    subject,
    edges.flatMap(([edge]) => (edge.columns ? [] : edge.statements)),
  );
  const tests = analysis?.tests?.map(({ dataset, columns }): [number, string[]] => [
    ends.numberOf(dataset),
    columns,
  ]);
  const namedEnds = ends.items.map((end) => nameOf(end));
  const losses = {
    definitions: claims.filter(({ state }) => LOST.includes(state)).map(({ definition }) => definition),
    columns: entity?.goneColumns ?? [],
  };
  const isRemoved = (claims.length > 0 && losses.definitions.length === claims.length) || undefined;
  return {
    named: {
      ...nameOf(ref, entity?.spelling),
      isRemoved,
      isGone: (isRemoved && claims.some(({ state }) => state === 'gone')) || undefined,
      isFailing: entity?.failingSince !== undefined || undefined,
    },
    losses: losses.definitions.length + losses.columns.length > 0 ? losses : undefined,
    ends: namedEnds,
    links,
    detail: {
      ref,
      description: cut(entity?.description, LONGEST_DESCRIPTION),
      owners: unlessEmpty(entity?.owners),
      tags: unlessEmpty(entity && tagsOf(entity)),
      columns: (entity?.columns ?? []).map((column) => ({
        name: column.name,
        type: cut(column.type, LONGEST_COLUMN_NOTE),
        description: cut(column.description, LONGEST_COLUMN_NOTE),
        isFromLineage: column.position === undefined || undefined,
        tags: unlessEmpty(tagsOf(column)),
        inheritedTags: column.inheritedTags?.map(({ origins: all, ...tag }) => ({
          ...tag,
          origins: all.map((one) => ({
            id: subjectId(one.dataset),
            name: one.dataset.name,
            column: one.column,
          })),
        })),
      })),
      application:
        entity?.jobType?.integration?.toUpperCase() === 'SPARK' ? ref.name.split('.', 1)[0] : undefined,
      reads,
      isTest: entity?.jobType?.jobType?.toUpperCase() === 'TEST' || undefined,
      analysis: analysis && { problem: analysis.problem, tests },
      failingSince: entity?.failingSince,
      dependencies: entity?.dependencies && dependenciesOf(ref, entity.dependencies),
      claims,
      table: table && subjectId(table),
      ends: namedEnds.map(({ id }) => id),
      origins: origins.items,
      columnLinks,
    },
  };
}

function summaryOfCheck(subject: Subject, definitions: readonly ViewRules[]): Summary {
  const statements = saidBy(
    subject,
    definitions.map(({ definition }) => definition),
  );
  const stated = [...oldestFirst(ofKind(statements, 'result')), ...oldestFirst(ofKind(statements, 'check'))];
  const { check, definition = '' } = stated.at(-1)?.content ?? {};
  const { ref } = subject;
  const name = check?.name ?? ref.name;
  return {
    named: { ...ref, id: subjectId(ref), name, title: name },
    tested:
      check && !check.retired
        ? {
            tables: tablesOf(check).map(subjectId),
            column: check.column,
            action: check.assertion && subjectId({ ...ref, type: 'job' }),
            isMetric: check.isMetric,
          }
        : undefined,
    ends: [],
    links: [],
    detail: {
      ref,
      columns: [],
      claims: [{ definition, state: 'stands' }],
      ends: [],
      origins: [],
      columnLinks: [],
    },
  };
}

/** What the analysis of SQL says in the newest of these lineage statements that has any. */
function analysisOf({ statements }: Subject, hashes: readonly string[]): SqlAnalysis | undefined {
  const inForce = new Set(hashes);
  return oldestFirst(ofKind(statements, 'lineage')).findLast(
    ({ hash, content }) => content.analysis && inForce.has(hash),
  )?.content.analysis;
}

export function lastActivityOf(subject: Subject, definitions: readonly ViewRules[]): LastActivity {
  if (subject.ref.type === 'check') return { lastRun: lastRunOf(subject) };
  const { lastRun, lastWrite, reads } = wholeView(subject, definitions);
  return { lastRun, lastWrite, reads };
}

function wholeView(subject: Subject, definitions: readonly ViewRules[]): CurrentView {
  return currentView(
    subject,
    definitions.map((rules) => ({ ...rules, ...WHOLE_LINEAGE })),
  );
}

function claimState(subject: Subject, definition: string, configured: CurrentView['claims']): Claim['state'] {
  const state = configured.find((claim) => claim.definition === definition)?.state ?? 'unconfigured';
  if (state === 'removed' && wasRemovedByDrop(subject, definition)) return 'gone';
  return state === 'hidden' && subject.ref.type === 'dataset' ? 'failed' : state;
}

function dependenciesOf(
  job: Ref,
  { upstream, downstream, taskOrder }: Dependencies,
): Dependency[] | undefined {
  const task = ({ namespace, name }: JobName): Dependency['first'] => ({
    name,
    id: subjectId({ type: 'job', namespace, name }),
  });
  // Airflow names the job of a task after the DAG and the task's id.
  const ofDag = (taskId: string): Dependency['first'] => ({
    ...task({ ...job, name: `${job.name}.${taskId}` }),
    name: taskId,
  });
  const all = [
    ...upstream.map((other) => ({ first: task(other), next: task(job) })),
    ...downstream.map((other) => ({ first: task(job), next: task(other) })),
    ...taskOrder.map(({ from, to }) => ({ first: ofDag(from), next: ofDag(to) })),
  ];
  return all.length > 0 ? all : undefined;
}

function nameOf(ref: Ref, name = ref.name): Named {
  const { type, namespace } = ref;
  const id = subjectId(ref);
  if (type === 'dataset') return { id, type, namespace, name, title: locate(ref, name).name };
  const title = namespace.startsWith('dataform://') ? partsOf(name).name : name;
  return { id, type: 'job', namespace, name, title: title || name };
}

/** A definition that has left the configuration has no rules, so what it said is shown with nothing removed. */
function unconfiguredEntity(subject: Subject, claims: readonly Claim[]): CurrentEntity | undefined {
  const rules = {
    ...WHOLE_LINEAGE,
    lineageReplacement: 'NONE',
  } as const;
  const unconfigured = claims.filter(({ state }) => state === 'unconfigured');
  return currentView(
    subject,
    unconfigured.map(({ definition }) => ({ ...rules, definition })),
  ).entity;
}

/** The definition's current edges, each with the producers that stated it. */
function statedEdges(subject: Subject, rules: ViewRules): [StatedEdge, Origin][] {
  const { edges } = wholeView(subject, [rules]);
  const producers = producersOf(saidBy(subject, [rules.definition]));
  return edges.map((edge) => {
    const names = new Set(edge.statements.flatMap((hash) => producers.get(hash) ?? []));
    return [edge, { definition: rules.definition, producers: [...names] }];
  });
}

function unlessEmpty(texts: string[] | undefined): string[] | undefined {
  return texts?.length ? texts : undefined;
}

function cut(text: string | null | undefined, length: number): string | undefined {
  return text && text.length > length ? excerpt(text, length) : text || undefined;
}

/** Gives equal values one number. */
class Numbered<T> {
  readonly items: T[] = [];
  private readonly numbers = new Map<string, number>();

  numberOf(item: T): number {
    return getOrAdd(this.numbers, JSON.stringify(item), () => this.items.push(item) - 1);
  }
}
