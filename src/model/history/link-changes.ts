/** When each link that a job states came and went. A view's lineage is stated by the view, which counts as a job here. */
import { getOrAdd } from '../collections.js';
import { currentView, type ViewRules } from '../current.js';
import { type Ref, refKey } from '../ref.js';
import type { Subject } from '../subject.js';
import type { EventTime } from '../time.js';
import type { Change } from './change.js';
import { type Moment, momentsOf, subjectAfter } from './moments.js';
import { forgottenUntilOf } from './remember.js';

/** What a job is to one table. */
export interface Link extends Pick<Change, 'field' | 'source' | 'sourceField' | 'definition'> {
  table: Ref;
  kind: 'WRITER' | 'READER' | 'SOURCE' | 'COLUMN_SOURCE';
}

export interface LinkChange extends Link {
  /** Equal for the links that several jobs can state. */
  key: string;
  at: EventTime;
  isAdded: boolean;
  job: Ref;
  /** It is from before the job's history begins, and tells only what the later changes start from. */
  isForgotten: boolean;
}

export function linkChangesOf(job: Subject, rules: readonly ViewRules[]): LinkChange[] {
  if (!statesLineage(job)) return [];
  const until = forgottenUntilOf(job);
  const moments = momentsOf(job);
  const stated = new Map<Moment, Map<string, Link>>();
  const statedAt = (moment: Moment): Map<string, Link> =>
    getOrAdd(stated, moment, () => linksOf(subjectAfter(job, moment.steps), rules));

  /** A link that has stopped is known as such only days later. It went with the first completed run that lacked it. */
  const wentAt = (key: string, moment: Moment): EventTime => {
    if (moment.isTurn && replaces(moment)) return moment.at;
    const earlier = moments.slice(0, moments.indexOf(moment) + 1);
    const lacking = earlier.slice(earlier.findLastIndex((one) => statedAt(one).has(key)) + 1);
    return (lacking.find(({ steps }) => steps.some(({ isFinished }) => isFinished)) ?? moment).at;
  };

  const changes: LinkChange[] = [];
  const note = (key: string, link: Link, at: EventTime, isAdded: boolean): void => {
    const isForgotten = at <= until;
    changes.push({ ...link, key, at: isForgotten ? -Infinity : at, isAdded, job: job.ref, isForgotten });
  };
  let before = new Map<string, Link>();
  for (const moment of moments) {
    const after = linksOf(moment.subject(), rules);
    for (const [key, link] of before) if (!after.has(key)) note(key, link, wentAt(key, moment), false);
    for (const [key, link] of after) if (!before.has(key)) note(key, link, moment.at, true);
    before = after;
  }
  return changes;
}

function statesLineage({ statements, past }: Subject): boolean {
  return [...statements, ...(past?.statements ?? [])].some(({ content }) => content?.kind === 'lineage');
}

function replaces({ steps }: Moment): boolean {
  return steps.some(
    ({ seen, isRemoval }) =>
      isRemoval ||
      seen.some(
        ({ statement: { content } }) =>
          content.kind === 'lineage' &&
          (content.declared ?? content.outputs.some(({ rewritten }) => rewritten)),
      ),
  );
}

/** The job's current links, by their keys. */
function linksOf(job: Subject, rules: readonly ViewRules[]): Map<string, Link> {
  const edgesWith = (processLayer: boolean): ReturnType<typeof currentView>['edges'] =>
    currentView(
      job,
      rules.map((one) => ({ ...one, processLayer })),
    ).edges;
  const isJob = (end: Ref): boolean => refKey(end) === refKey(job.ref);
  const links: Link[] = [];
  for (const { from, to, columns, definition } of edgesWith(true)) {
    if (columns) continue;
    if (from.type === 'dataset' && isJob(to)) links.push({ table: from, kind: 'READER', definition });
    if (to.type === 'dataset' && isJob(from)) links.push({ table: to, kind: 'WRITER', definition });
  }
  for (const { from: source, to: table, columns, definition } of edgesWith(false)) {
    const kind = columns ? 'COLUMN_SOURCE' : 'SOURCE';
    links.push({ table, kind, source, field: columns?.to, sourceField: columns?.from, definition });
  }
  return new Map(links.map((link) => [keyOf(link, job.ref), link]));
}

function keyOf({ table, kind, source, field, sourceField }: Link, job: Ref): string {
  return JSON.stringify(
    [table, kind, source ?? job, field?.toLowerCase(), sourceField?.toLowerCase()].map((part) =>
      typeof part === 'object' ? refKey(part) : part,
    ),
  );
}
