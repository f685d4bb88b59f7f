/** The current view of a subject, reduced to what the lineage graph holds. */
import { getOrAdd } from '../collections.js';
import { type CurrentEntity, type CurrentView, currentView, type ViewRules } from '../current.js';
import type { Dependencies, JobName } from '../dependencies.js';
import type { Edge } from '../edges.js';
import { excerpt } from '../gaps.js';
import { locate } from '../names/locate.js';
import { producersOf } from '../producers.js';
import { type Ref, subjectId } from '../ref.js';
import { wasRemovedByDrop } from '../removal.js';
import { wasEverClaimed } from '../standing.js';
import { definitionsOf, saidBy, type Subject } from '../subject.js';
import { partsOf } from '../names/bigquery.js';
import type { Claim, Dependency, Detail, LastActivity, Named, Origin, Summary } from './summary.js';

const LONGEST_DESCRIPTION = 1000;
const LONGEST_COLUMN_NOTE = 200;

/** The console shows every job, and lineage through it, because people look for the job. */
const EVERY_JOB = { processLayer: true, includeJobsWithoutDatasets: true };

const LOST: Claim['state'][] = ['gone', 'removed', 'failed'];

/** Nothing for a check, which is no part of the graph. */
export function summaryOf(subject: Subject, definitions: readonly ViewRules[]): Summary | undefined {
  const { ref } = subject;
  if (ref.type === 'check') return undefined;
  const { claims: configured, table } = currentView(subject, definitions);
  const claims = definitionsOf(subject)
    .filter((name) => wasEverClaimed(subject, name))
    .map((name): Claim => ({ definition: name, state: claimState(subject, name, configured) }));
  const entity = viewWithEveryJob(subject, definitions).entity ?? unconfiguredEntity(subject, claims);

  const ends = new Numbered<Ref>();
  const origins = new Numbered<Origin>();
  const links: Summary['links'] = [];
  const columnLinks: Detail['columnLinks'] = [];
  for (const [edge, stated] of definitions.flatMap((definition) => statedEdges(subject, definition))) {
    const [from, to, origin] = [ends.numberOf(edge.from), ends.numberOf(edge.to), origins.numberOf(stated)];
    const { columns: pair } = edge;
    if (!pair) links.push([from, to, origin]);
    // A column does not feed itself by being spelled in two ways.
    else if (from !== to || pair.from.toLowerCase() !== pair.to.toLowerCase())
      columnLinks.push([from, pair.from, to, pair.to, origin, pair.transformations]);
  }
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
      columns: (entity?.columns ?? []).map(({ name, type, description }) => ({
        name,
        type: cut(type, LONGEST_COLUMN_NOTE),
        description: cut(description, LONGEST_COLUMN_NOTE),
      })),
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

export function lastActivityOf(subject: Subject, definitions: readonly ViewRules[]): LastActivity {
  const { lastRun, lastWrite, reads } = viewWithEveryJob(subject, definitions);
  return { lastRun, lastWrite, reads };
}

function viewWithEveryJob(subject: Subject, definitions: readonly ViewRules[]): CurrentView {
  return currentView(
    subject,
    definitions.map((rules) => ({ ...rules, ...EVERY_JOB })),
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
    ...EVERY_JOB,
    lineageReplacement: 'NONE',
    includeIndirect: false,
  } as const;
  const unconfigured = claims.filter(({ state }) => state === 'unconfigured');
  return currentView(
    subject,
    unconfigured.map(({ definition }) => ({ ...rules, definition })),
  ).entity;
}

/** The definition's current edges, each with the producers that stated it. */
function statedEdges(subject: Subject, rules: ViewRules): [Edge, Origin][] {
  const { edges } = viewWithEveryJob(subject, [rules]);
  const producers = producersOf(saidBy(subject, [rules.definition]));
  return edges.map((edge) => {
    const names = new Set(edge.statements.flatMap((hash) => producers.get(hash) ?? []));
    return [edge, { definition: rules.definition, producers: [...names] }];
  });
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
