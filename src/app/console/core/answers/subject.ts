import { namedOf } from '../../../../model/graph/graph.js';
import type { Dependency, DetailedColumn, LastActivity, Named } from '../../../../model/graph/summary.js';
import type { EventTime } from '../../../../model/time.js';
import type { Finding } from '../gap-log.js';
import type { Knowledge, Whereabouts } from '../knowledge.js';
import { type Mentions, mentionsIn } from '../mentions.js';
import { pageOf, type Some } from '../paging.js';
import { nodeIn, queryIn } from '../question.js';
import { matcherOf, mentionOf } from '../search.js';

export type SubjectPage = Named &
  Mentions & {
    description?: string;
    tags?: string[];
    table?: Named;
    whereabouts: Whereabouts[];
    hasDependencies: boolean;
  };

export type ListedColumn = DetailedColumn & { isGone?: boolean };

export async function subject(known: Knowledge, asked: URLSearchParams): Promise<SubjectPage> {
  const node = nodeIn(known, asked);
  const detail = known.graph.detailOf(node);
  const table = known.graph.nodes.get(detail?.table ?? '');
  const whereabouts = detail ? await known.whereabouts(node.id, detail) : [];
  const mentions = mentionOf(node.name);
  // A gap about a System does not name the table. It names the namespace, or for BigQuery the project.
  const systems = [node.namespace, `${node.namespace}://${node.name.split('.')[0]}`];
  const refused = whereabouts.flatMap(({ outcome, place }) =>
    outcome === 'refused' ? `System ${place?.system}` : [],
  );
  const concerns = ({ code, subject, message }: Finding): boolean =>
    mentions(subject) ||
    mentions(message) ||
    refused.includes(subject) ||
    (/SYSTEM|UNMAPPED/.test(code) && systems.includes(subject));
  return {
    ...namedOf(node),
    ...mentionsIn(known, concerns, mentions),
    description: detail?.description,
    tags: detail?.tags,
    table: table && namedOf(table),
    whereabouts,
    hasDependencies: detail?.dependencies !== undefined,
  };
}

export async function lastActivity(
  known: Knowledge,
  asked: URLSearchParams,
): Promise<LastActivity & { failingSince?: EventTime }> {
  const node = nodeIn(known, asked);
  return { ...(await known.lastActivity(node.id)), failingSince: known.graph.detailOf(node)?.failingSince };
}

export function dependencies(known: Knowledge, asked: URLSearchParams): Some<Dependency> {
  const matches = matcherOf(queryIn(asked));
  const all = known.graph.detailOf(nodeIn(known, asked))?.dependencies ?? [];
  const { items, total } = pageOf(
    all.filter(({ first, next }) => matches(first.name, next.name)),
    asked,
  );
  const linked = ({ name, id = '' }: Dependency['first']): Dependency['first'] =>
    known.graph.nodes.has(id) ? { name, id } : { name };
  return { items: items.map(({ first, next }) => ({ first: linked(first), next: linked(next) })), total };
}

export function columns(known: Knowledge, asked: URLSearchParams): Some<ListedColumn> {
  const matches = matcherOf(queryIn(asked));
  const node = nodeIn(known, asked);
  const gone = node.losses?.columns.map((name) => ({ name, isGone: true })) ?? [];
  const columns: ListedColumn[] = [...(known.graph.detailOf(node)?.columns ?? []), ...gone];
  return pageOf(
    columns.filter(({ name, tags = [], inheritedTags = [] }) =>
      matches(name, ...tags, ...inheritedTags.map(({ tag }) => tag)),
    ),
    asked,
  );
}
