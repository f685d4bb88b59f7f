/** Nodes are HTML, so that they are links and buttons like any other. Edges are SVG beneath them. */
import type { Direction, Statement } from '../../../../model/graph/summary.js';
import type { Graph, GraphNode, Row } from '../../core/graph.js';
import { columnKey } from '../../core/trace.js';
import { linkTo } from '../ui/address.js';
import { type Child, h, icon, svg } from '../ui/dom.js';
import { counted, numeral, stateOf } from '../ui/parts.js';
import { type Box, jobLabel, type Layout, stubEnds, stubId, stubsOf } from './layout.js';

const CONTEXT_LENGTH = 25;

export interface Inspected {
  from: string;
  to: string;
  transformations?: string[];
  statedBy: Statement[];
}

export interface Controls {
  focus: string;
  isTrace: boolean;
  toggle: (id: string) => void;
  showMore: (direction: Direction, id: string) => void;
  inspect: (edge: Inspected, line: Element) => void;
}

export function draw(graph: Graph, layout: Layout, controls: Controls): Child {
  const sides = stubsOf(graph);
  const lines = svg(
    'svg',
    { class: `lines${controls.isTrace ? ' trace' : ''}`, width: layout.width, height: layout.height },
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
  const boxes = [
    ...graph.nodes.map((node) => ({
      box: layout.boxOf(node.id),
      element: node.type === 'job' ? job(node, controls) : table(node, controls, light),
    })),
    ...sides.map(({ node, direction }) => ({
      box: layout.boxOf(stubId(direction, node.id)),
      element: stub(node, direction, graph.isFull, controls),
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

function placed({ box, element }: { box: Box; element: HTMLElement }): HTMLElement {
  Object.assign(element.style, { left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px` });
  return element;
}

function edges({ nodes, edges, columnEdges }: Graph, layout: Layout, { inspect }: Controls): Child {
  const titles = new Map(nodes.map(({ id, title }) => [id, title]));
  const titleOf = (id: string): string => titles.get(id) ?? '';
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
      const { from, fromColumn, to, toColumn, transformations, statedBy } = edge;
      return line(
        layout.columnPathOf(edge),
        {
          from: `${titleOf(from)}.${fromColumn}`,
          to: `${titleOf(to)}.${toColumn}`,
          transformations,
          statedBy: [statedBy],
        },
        {
          class: 'column-edge',
          'data-from': columnKey(from, fromColumn),
          'data-to': columnKey(to, toColumn),
        },
      );
    }),
  ];
}

function frame(
  { id, type, isRemoved, isFailing }: GraphNode,
  { focus }: Controls,
  ...content: Child[]
): HTMLElement {
  return h(
    'div',
    ['node', type, id === focus && 'focus', isRemoved && 'removed', isFailing && 'failing']
      .filter(Boolean)
      .join(' '),
    content,
  );
}

function head(node: GraphNode, ...content: Child[]): Child {
  const { id, name, namespace } = node;
  const title = [name, namespace, stateOf(node)].filter(Boolean).join('\n');
  return h('a', { class: 'head', href: linkTo('subject', { id }), title, draggable: false }, content);
}

function job(node: GraphNode, controls: Controls): HTMLElement {
  return frame(node, controls, head(node, icon('job'), h('span', 'title', jobLabel(node))));
}

function table(node: GraphNode, controls: Controls, light: (key?: string) => void): HTMLElement {
  const { id, title, rows, columnCount, isOpen } = node;
  const row = ({ name: column, type, isTraced }: Row): Child => {
    const [on, off] = [(): void => light(columnKey(id, column)), (): void => light()];
    return h(
      'a',
      {
        class: isTraced ? 'row traced' : 'row',
        href: linkTo('subject', { id, column }),
        title: `Trace ${column}`,
        draggable: false,
        pointerenter: on,
        focus: on,
        pointerleave: off,
        blur: off,
      },
      h('span', 'title', column),
      h('span', 'type', type?.toLowerCase()),
    );
  };
  const isPart = rows.length > 0 && rows.length < columnCount;
  const foot = h(
    'button',
    {
      class: 'foot',
      'aria-expanded': isOpen,
      'aria-label': `Columns of ${title}`,
      'data-key': `open ${id}`,
      click: () => controls.toggle(id),
    },
    `${isPart ? `${rows.length} of ` : ''}${counted(columnCount, 'column')}`,
    icon('down'),
  );
  return frame(
    node,
    controls,
    head(node, icon('dataset'), h('span', 'title', title), h('span', 'context', contextOf(node))),
    rows.map(row),
    columnCount > 0 && foot,
  );
}

/** A node's subtitle: the kind of store, and the name before its title, cut to the last part if it is too long. */
function contextOf({ namespace, name, title }: GraphNode): string {
  const store = /^[\w+-]*/.exec(namespace)?.[0] ?? '';
  const rest = name.endsWith(title) ? name.slice(0, -title.length).replace(/[./]$/, '') : name;
  const shown = store.length + rest.length > CONTEXT_LENGTH ? rest.split(/[./]/).at(-1) : rest;
  return [store, shown].filter(Boolean).join(' · ');
}

function stub(
  { id, title, more }: GraphNode,
  direction: Direction,
  isFull: boolean,
  { showMore }: Controls,
): HTMLElement {
  const text = `${numeral(more[direction])} more`;
  const label = `${text} ${direction}stream of ${title}`;
  const click = (): void => showMore(direction, id);
  return h(
    'button',
    {
      class: 'node stub',
      'aria-label': label,
      'data-key': stubId(direction, id),
      disabled: isFull ? '' : undefined,
      click,
    },
    text,
  );
}
