import type { Direction } from '../../../../model/graph/summary.js';
import type { Graph } from '../../core/graph.js';
import { type Child, h, icon } from '../ui/dom.js';
import { showList } from '../ui/list.js';

/** The footer of the graph: what it leaves out, and what its marks mean. */
export function legendOf(graph: Graph): Child {
  const { nodes, columnEdges } = graph;
  const warning = warningOf(graph);
  const entry = (mark: Child, text: string): Child => h('span', 'entry', mark, text);
  return [
    warning ? h('strong', 'warning', warning) : h('span', {}, hintOf(graph)),
    h('span', 'on-touch', 'Move and zoom with two fingers.'),
    columnEdges.some(({ isIndirect }) => isIndirect) && entry(h('span', 'dashes'), 'Filter or join'),
    nodes.some(({ unknown }) => unknown) && entry(icon('unknown'), 'Column lineage unknown'),
    nodes.some(({ checkCount }) => checkCount > 0) && entry(icon('check'), 'Checks'),
    nodes.some(({ others }) => others.up + others.down > 0) &&
      entry(h('span', 'others', '+'), 'Other inputs or readers'),
    h('span', 'tools', listButton('up'), listButton('down')),
  ];
}

function listButton(direction: Direction): Child {
  const attributes = { class: 'button', 'data-key': `list ${direction}`, click: () => showList(direction) };
  return h('button', attributes, `All ${direction}stream`);
}

function warningOf({ isFull, isCut }: Graph): string | undefined {
  const reasons = [isFull && 'The graph is full.', isCut && 'There are more edges than can be drawn.'];
  return isFull || isCut
    ? `${reasons.filter(Boolean).join(' ')} The lists below have everything.`
    : undefined;
}

function hintOf({ nodes, edges, columnEdges, column, hasIndirect }: Graph): string {
  if (column !== undefined && columnEdges.length === 0 && !nodes.some(({ folded }) => folded?.traced))
    return hasIndirect
      ? 'Its only lineage is through filters and joins.'
      : 'No producer has stated lineage for this column.';
  if (edges.length === 0) return 'No lineage that counts now names it.';
  const isPartlyOpen = column === undefined && nodes.some(({ isOpen }) => isOpen);
  return isPartlyOpen
    ? 'Column edges are drawn between open tables. Choose a column to trace all of its lineage.'
    : 'Choose an edge to see who stated it, or a column to trace it.';
}
