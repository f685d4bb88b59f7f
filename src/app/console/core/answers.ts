/** Every question that the page can ask. Each answer is bounded, however large the catalog. */
import type { Problem } from '../../../engine/problem.js';
import { groupBy } from '../../../model/collections.js';
import { matchesGlob } from '../../../model/glob.js';
import {
  byName,
  farEnd,
  isCurrent,
  linksOf,
  namedOf,
  neighboursOf,
  type Node,
  statementOf,
} from '../../../model/graph/graph.js';
import type { Dependency, LastActivity, Named, Statement } from '../../../model/graph/summary.js';
import type { Report } from '../../../model/report.js';
import type { Column } from '../../../model/statement.js';
import type { EventTime } from '../../../model/time.js';
import { type Graph, graphOf, type More } from './graph.js';
import type { Activity, DefinitionFacts, Knowledge, Letter, Whereabouts } from './knowledge.js';
import { firstOf, type Some } from './paging.js';
import type { Finding, Run, Write } from './run-log.js';
import { matcherOf, mentionOf, search } from './search.js';

export const PAGE_SIZE = 25;
const MENTIONS = 10;

export class NotFound extends Error {}

export interface Mentions {
  gaps: Some<Finding>;
  letters: Some<Letter>;
}

export interface Answers {
  state: { share: number; trouble?: string };
  overview: {
    tables: number;
    jobs: number;
    edges: number;
    failing: Some<Named>;
    letters?: { count: number; hasOlder: boolean };
    definitions: (DefinitionFacts & { lastRun?: Run })[];
    writes: Write[];
    gaps: Some<Finding>;
  };
  activity: Activity;
  problems: Some<Problem>;
  catalog: Some<Named>;
  mentions: Mentions & {
    runs: Run[];
    dryRuns: string[];
    ignores: (DefinitionFacts['ignores'][number] & { definition: string; isMatch: boolean })[];
  };
  subject: Named &
    Mentions & { description?: string; table?: Named; whereabouts: Whereabouts[]; hasDependencies: boolean };
  lastActivity: LastActivity & { failingSince?: EventTime };
  dependencies: Some<Dependency>;
  graph: Graph;
  columns: Some<Column & { isGone?: boolean }>;
  neighbours: Some<Named & { statedBy: Statement[] }>;
  runs: Some<Run>;
  report: Report;
  letters: Some<Letter> & { hasOlder: boolean };
}
export type Question = keyof Answers;

type Answering = {
  [Q in Question]: (known: Knowledge, asked: URLSearchParams) => Answers[Q] | Promise<Answers[Q]>;
};

export const ANSWERS: Answering = {
  state: ({ live }) => live?.reading() ?? { share: 1 },

  overview: ({ graph, runs, definitions, live }) => {
    const counts = { tables: 0, jobs: 0, edges: 0 };
    for (const { type, isRemoved, states } of graph.nodes.values()) {
      if (!isRemoved) counts[type === 'job' ? 'jobs' : 'tables'] += 1;
      counts.edges += states.filter(isCurrent).length;
    }
    const failing = [...graph.nodes.values()].filter(({ isFailing }) => isFailing);
    return {
      ...counts,
      failing: firstOf(failing.sort(byName).map(namedOf), MENTIONS),
      letters: live && { count: live.letters().length, hasOlder: live.hasOlderLetters() },
      definitions: definitions.map((one) => ({ ...one, lastRun: runs.lastOf(one.name) })),
      writes: [...runs.lastWrites.values()],
      gaps: firstOf(runs.findings(), 5),
    };
  },

  activity: ({ live }) => live?.activity() ?? { stages: [], openRuns: [] },

  problems: async ({ live }) => firstOf((await live?.problems()) ?? [], PAGE_SIZE),

  catalog: ({ graph }, asked) => search(graph, queryIn(asked), PAGE_SIZE),

  mentions: (known, asked) => {
    const query = queryIn(asked);
    const matches = matcherOf(query);
    const ignores = known.definitions.flatMap(({ name, ignores }) =>
      ignores.map((rule) => ({
        ...rule,
        definition: name,
        isMatch: matchesGlob(rule.pattern.toLowerCase(), query.toLowerCase()),
      })),
    );
    return {
      ...mentionsIn(known, ({ code, subject, message }) => matches(code, subject, message), matches),
      runs: known.runs
        .latest()
        .filter(({ id }) => id === query)
        .slice(0, MENTIONS),
      dryRuns: known.definitions.filter(({ isDryRun }) => isDryRun).map(({ name }) => name),
      ignores,
    };
  },

  subject: async (known, asked) => {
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
      table: table && namedOf(table),
      whereabouts,
      hasDependencies: detail?.dependencies !== undefined,
    };
  },

  lastActivity: async (known, asked) => {
    const node = nodeIn(known, asked);
    return { ...(await known.lastActivity(node.id)), failingSince: known.graph.detailOf(node)?.failingSince };
  },

  dependencies: (known, asked) => {
    const matches = matcherOf(queryIn(asked));
    const all = known.graph.detailOf(nodeIn(known, asked))?.dependencies ?? [];
    const { items, total } = pageOf(
      all.filter(({ first, next }) => matches(first.name, next.name)),
      asked,
    );
    const linked = ({ name, id = '' }: Dependency['first']): Dependency['first'] =>
      known.graph.nodes.has(id) ? { name, id } : { name };
    return { items: items.map(({ first, next }) => ({ first: linked(first), next: linked(next) })), total };
  },

  graph: (known, asked) =>
    graphOf(known.graph, nodeIn(known, asked), {
      more: asked.getAll('more').flatMap(moreIn),
      open: asked.getAll('open'),
      column: asked.get('column') ?? undefined,
    }),

  columns: (known, asked) => {
    const matches = matcherOf(queryIn(asked));
    const node = nodeIn(known, asked);
    const gone = node.losses?.columns.map((name) => ({ name, isGone: true })) ?? [];
    const columns = [...(known.graph.detailOf(node)?.columns ?? []), ...gone];
    return pageOf(
      columns.filter(({ name }) => matches(name)),
      asked,
    );
  },

  neighbours: (known, asked) => {
    const node = nodeIn(known, asked);
    const direction = asked.get('direction') === 'up' ? 'up' : 'down';
    const matches = matcherOf(queryIn(asked));
    const links = groupBy(linksOf(node, direction), (link) => farEnd(link, direction));
    const { items, total } = pageOf(
      neighboursOf(node, direction).filter(({ name, namespace }) => matches(name, namespace)),
      asked,
    );
    return {
      items: items.map((one) => ({ ...namedOf(one), statedBy: links.get(one)?.map(statementOf) ?? [] })),
      total,
    };
  },

  runs: ({ runs }, asked) => {
    const matches = matcherOf(queryIn(asked));
    return pageOf(
      runs
        .latest()
        .filter(({ id, definition, kind, status, codes }) => matches(id, definition, kind, status, ...codes)),
      asked,
    );
  },

  report: async (known, asked) => {
    const report = await known.report(asked.get('key') ?? '');
    if (!report) throw new NotFound('There is no such report. Its topic may no longer hold it.');
    return report;
  },

  letters: ({ live }, asked) => ({
    ...pageOf(lettersIn(live, matcherOf(queryIn(asked))), asked),
    hasOlder: live?.hasOlderLetters() ?? false,
  }),
};

function queryIn(asked: URLSearchParams): string {
  return asked.get('q')?.trim() ?? '';
}

function nodeIn({ graph }: Knowledge, asked: URLSearchParams): Node {
  const node = graph.nodes.get(asked.get('id') ?? '');
  if (!node) throw new NotFound('The catalog has no such table or job.');
  return node;
}

/** Parses a request for more neighbours: `up.<id>` or `down.<id>`. */
function moreIn(text: string): More[] {
  const [direction, id = ''] = text.split('.');
  return direction === 'up' || direction === 'down' ? [[direction, id]] : [];
}

function pageOf<T>(all: readonly T[], asked: URLSearchParams): Some<T> {
  const from = Math.max(0, Number(asked.get('from')) || 0);
  return { items: all.slice(from, from + PAGE_SIZE), total: all.length };
}

function lettersIn(live: Knowledge['live'], matches: (text: string) => boolean): Letter[] {
  return (live?.letters() ?? []).filter(({ text }) => matches(text)).map(({ letter }) => letter);
}

function mentionsIn(
  { runs, live }: Knowledge,
  concerns: (gap: Finding) => boolean,
  matches: (text: string) => boolean,
): Mentions {
  return {
    gaps: firstOf(runs.findings().filter(concerns), MENTIONS),
    letters: firstOf(lettersIn(live, matches), MENTIONS),
  };
}
