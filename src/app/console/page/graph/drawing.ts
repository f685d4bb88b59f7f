/** Puts the nodes in their places, above the edges, which are SVG. */
import { EVERY_COLUMN } from '../../../../model/columns.js';
import { DIRECTIONS, type Statement } from '../../../../model/graph/summary.js';
import type { Graph } from '../../core/graph.js';
import { type Child, h, svg } from '../ui/dom.js';
import { type Box, type Layout, stubEnds, stubId, stubsOf } from './layout.js';
import { nodeBox, type NodeControls, othersMark, rowKey, stub } from './nodes.js';

export interface Inspected {
  from: string;
  to: string;
  transformations?: string[];
  statedBy: Statement[];
}

export interface Controls extends Omit<NodeControls, 'light' | 'isFull'> {
  inspect: (edge: Inspected, line: Element) => void;
}

export function draw(graph: Graph, layout: Layout, controls: Controls): Child {
  const sides = stubsOf(graph);
  const lines = svg(
    'svg',
    {
      class: graph.column === undefined ? 'lines' : 'lines trace',
      width: layout.width,
      height: layout.height,
    },
    svg(
      'marker',
      {
        id: 'arrow',
        viewBox: '0 0 8 8',
        refX: 8,
        refY: 4,
        markerWidth: 7,
        markerHeight: 7,
        markerUnits: 'userSpaceOnUse',
        orient: 'auto',
      },
      svg('path', { d: 'M0 0L8 4L0 8z' }),
    ),
    sides.map(({ node, direction }) =>
      svg('path', { class: 'to-stub', d: layout.pathOf(...stubEnds(direction, node.id)) }),
    ),
    edges(graph, layout, controls),
  );
  const light = (key?: string): void => {
    for (const line of lines.querySelectorAll<SVGElement>('.column-edge'))
      line.classList.toggle('lit', key !== undefined && [line.dataset.from, line.dataset.to].includes(key));
  };
  const ofNodes = { ...controls, light, isFull: graph.isFull };
  const boxes = [
    ...graph.nodes.map((node) => ({
      box: layout.boxOf(node.id),
      element: nodeBox(node, layout.labelsOf(node.id), ofNodes),
      marks: DIRECTIONS.filter((one) => node.others[one] > 0).map((one) => othersMark(node, one, ofNodes)),
    })),
    ...sides.map(({ node, direction }) => ({
      box: layout.boxOf(stubId(direction, node.id)),
      element: stub(node, direction, ofNodes),
      marks: [],
    })),
  ];
  // In this order, the tab key goes from left to right. It reaches the edges last, because there are many.
  return [
    boxes
      .sort((a, b) => a.box.x + a.box.width / 2 - b.box.x - b.box.width / 2 || a.box.y - b.box.y)
      .map(placed),
    lines,
  ];
}

function placed({ box, element, marks }: { box: Box; element: HTMLElement; marks: Child }): HTMLElement {
  const place = h('div', 'placed', element, marks);
  Object.assign(place.style, { left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px` });
  return place;
}

function edges({ nodes, edges, columnEdges }: Graph, layout: Layout, { inspect }: Controls): Child {
  const titles = new Map(nodes.map(({ id, title }) => [id, title]));
  const titleOf = (id: string): string => titles.get(id) ?? '';
  const endOf = (id: string, column?: string): string => {
    if (column === undefined) return `other columns of ${titleOf(id)}`;
    return column === EVERY_COLUMN ? `the rows of ${titleOf(id)}` : `${titleOf(id)}.${column}`;
  };
  const line = (d: string, edge: Inspected, attributes: Record<string, string>): Child => {
    const label = `${edge.from} → ${edge.to}`;
    const group: SVGElement = svg(
      'g',
      {
        ...attributes,
        tabindex: 0,
        role: 'button',
        'aria-label': label,
        'data-key': label,
        focus: () => inspect(edge, group),
        click: () => inspect(edge, group),
      },
      svg('title', {}, label),
      svg('path', { class: 'reach', d }),
      svg('path', { class: 'stroke', d }),
    );
    return group;
  };
  return [
    edges.map(({ from, to, statedBy }) =>
      line(layout.pathOf(from, to), { from: titleOf(from), to: titleOf(to), statedBy }, { class: 'edge' }),
    ),
    columnEdges.map((edge) => {
      const { from, fromColumn, to, toColumn, transformations, isIndirect, statedBy } = edge;
      return line(
        layout.columnPathOf(edge),
        { from: endOf(from, fromColumn), to: endOf(to, toColumn), transformations, statedBy: [statedBy] },
        {
          class: isIndirect ? 'column-edge indirect' : 'column-edge',
          'data-from': rowKey(from, fromColumn),
          'data-to': rowKey(to, toColumn),
        },
      );
    }),
  ];
}
