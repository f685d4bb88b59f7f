/** The questions `impact` and `trace`, as the commands and the API take them. */
import { distinct } from '../collections.js';
import { matchesTag, taggedColumns } from '../sensitive.js';
import { byName, type LineageGraph, type Node } from './graph.js';
import { nodeNamed, startAt, UnclearQuestion } from './question.js';
import type { Direction } from './summary.js';
import { type Found, type Start, walk, walkColumns, walkTables } from './walk.js';

const DIRECTION_OF = { impact: 'down', trace: 'up' } as const satisfies Record<string, Direction>;
export type LineageQuestion = keyof typeof DIRECTION_OF;

export interface Asked {
  table?: string;
  column?: string;
  /** Starts at the columns that have this tag. */
  tag?: string;
  /** Leaves the columns out of the answer about a table. */
  tablesOnly?: boolean;
}

export interface Walk {
  starts: Start[];
  found: Iterable<Found>;
}

export function ask(
  graph: LineageGraph,
  question: LineageQuestion,
  { table, column, tag, tablesOnly }: Asked,
): Walk {
  const direction = DIRECTION_OF[question];
  const node = table === undefined ? undefined : nodeNamed(graph, table);
  if (tablesOnly && (column ?? tag) !== undefined)
    throw new UnclearQuestion(
      'The answer about a column or a tag consists of columns, so they cannot be left out.',
    );
  if (tag !== undefined) {
    if (column !== undefined) throw new UnclearQuestion('Give a column or a tag, and not both.');
    const starts = columnsTagged(graph, node ? [node] : graph.nodes.values(), tag);
    return { starts, found: walkColumns(graph, starts, direction, { valuesOnly: true }) };
  }
  if (!node)
    throw new UnclearQuestion(`Give ${question} a table${question === 'impact' ? ' or a tag' : ''}.`);
  const start = startAt(graph, node, column);
  return {
    starts: [start],
    found: tablesOnly ? walkTables(graph, node, direction) : walk(graph, start, direction),
  };
}

function columnsTagged(graph: LineageGraph, tables: Iterable<Node>, tag: string): Start[] {
  return [...tables]
    .filter(({ type, hasTags }) => type === 'dataset' && hasTags)
    .sort(byName)
    .flatMap((node): Start[] => {
      const { tags = [], columns = [] } = graph.detailOf(node) ?? {};
      // No column lineage starts at a table with no known column, but its readers must still be named.
      if (columns.length === 0) return tags.some((one) => matchesTag(tag, one)) ? [{ node }] : [];
      const tagged = taggedColumns({ tags, columns }, [tag]);
      return distinct(tagged.map(({ column }) => column)).map((column) => ({ node, column }));
    });
}
