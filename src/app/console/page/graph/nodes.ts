/** The boxes of a graph. They are HTML, so that they are links and buttons like any other. */
import type { Direction } from '../../../../model/graph/summary.js';
import type { GraphNode } from '../../core/graph.js';
import type { Row } from '../../core/rows.js';
import { linkTo } from '../ui/address.js';
import { type Child, h, icon } from '../ui/dom.js';
import { showList } from '../ui/list.js';
import { counted, numeral, stateOf } from '../ui/parts.js';
import type { Labels } from './labels.js';
import { stubId } from './layout.js';

export interface NodeControls {
  focus: string;
  /** A full graph cannot grow, so its buttons for more lead to the node's lists. */
  isFull: boolean;
  toggle: (id: string) => void;
  showMore: (direction: Direction, id: string) => void;
  showMoreRows: (id: string) => void;
  /** Lights the edges of a row, or of none. */
  light: (key?: string) => void;
}

/** `column` is absent for the row of the folded columns. */
export function rowKey(table: string, column?: string): string {
  return column === undefined ? table : `${table} ${column}`;
}

export function nodeBox(node: GraphNode, labels: Labels, controls: NodeControls): HTMLElement {
  const { id, type, name, namespace, isRemoved, isFailing, unknown, checkCount } = node;
  const checks = checkCount > 0 && counted(checkCount, 'check');
  const title = [name, namespace, stateOf(node), checks, unknown].filter(Boolean).join('\n');
  const states = { focus: id === controls.focus, removed: isRemoved, failing: isFailing, unknown };
  return h(
    'div',
    ['node', type, ...Object.entries(states).flatMap(([state, holds]) => (holds ? state : []))].join(' '),
    h(
      'a',
      { class: 'head', href: linkTo('subject', { id }), title, draggable: false },
      icon(unknown ? 'unknown' : type),
      h('span', 'title', labels.title),
      type === 'dataset' &&
        h(
          'span',
          'context',
          labels.context,
          checks &&
            h(
              'span',
              { class: 'checks', role: 'img', 'aria-label': checks },
              icon('check'),
              numeral(checkCount),
            ),
        ),
    ),
    node.rows.map((row) => columnRow(id, row, labels, controls)),
    foldedRow(node, controls),
    node.columnCount > 0 && foot(node, controls),
  );
}

function lighting(key: string, { light }: NodeControls): Record<string, () => void> {
  const [on, off] = [(): void => light(key), (): void => light()];
  return { pointerenter: on, focus: on, pointerleave: off, blur: off };
}

function rowClass(traced: Row['traced']): string {
  return traced ? `row traced ${traced.toLowerCase()}` : 'row';
}

function columnRow(id: string, { name, type, traced }: Row, labels: Labels, controls: NodeControls): Child {
  return h(
    'a',
    {
      class: rowClass(traced),
      href: linkTo('subject', { id, column: name }),
      title: `Trace ${name}`,
      draggable: false,
      ...lighting(rowKey(id, name), controls),
    },
    h('span', 'title', labels.rows.get(name)),
    h('span', 'type', type?.toLowerCase()),
  );
}

function foldedRow({ id, title, folded }: GraphNode, controls: NodeControls): Child {
  if (!folded) return undefined;
  const { count, traced } = folded;
  const which = { DIRECT: 'more in this trace', INDIRECT: 'by filter or join' };
  const text = `${numeral(count)} ${traced ? which[traced] : 'more'}`;
  return h(
    'button',
    {
      class: `${rowClass(traced)} folded`,
      'aria-label': `${text}: show these columns of ${title}`,
      'data-key': `rows ${id}`,
      click: () => controls.showMoreRows(id),
      ...lighting(rowKey(id), controls),
    },
    text,
    icon('plus'),
  );
}

function foot({ id, title, rows, folded, columnCount, isOpen }: GraphNode, { toggle }: NodeControls): Child {
  const isPart = (rows.length > 0 || folded) && rows.length < columnCount;
  return h(
    'button',
    {
      class: 'foot',
      'aria-expanded': isOpen,
      'aria-label': `Columns of ${title}`,
      'data-key': `open ${id}`,
      click: () => toggle(id),
    },
    `${isPart ? `${numeral(rows.length)} of ` : ''}${counted(columnCount, 'column')}`,
    icon('down'),
  );
}

/** Stands for the hidden neighbours with which the focus's lineage goes on. */
export function stub(node: GraphNode, direction: Direction, controls: NodeControls): HTMLElement {
  const count = node.more[direction];
  return expander(node, direction, count, controls, 'node stub', `${numeral(count)} more`);
}

/** Stands for the hidden neighbours that are no part of the focus's lineage. It is small, as most nodes have some. */
export function othersMark(node: GraphNode, direction: Direction, controls: NodeControls): HTMLElement {
  const count = node.others[direction];
  return expander(node, direction, count, controls, `others ${direction}`, `+${numeral(count)}`);
}

function expander(
  { id, title }: GraphNode,
  direction: Direction,
  count: number,
  { focus, isFull, showMore }: NodeControls,
  className: string,
  text: string,
): HTMLElement {
  const label = `${numeral(count)} more ${direction}stream of ${title}`;
  const attributes = {
    class: className,
    title: label,
    'aria-label': label,
    'data-key': stubId(direction, id),
  };
  if (!isFull) return h('button', { ...attributes, click: () => showMore(direction, id) }, text);
  if (id === focus) return h('button', { ...attributes, click: () => showList(direction) }, text);
  const href = linkTo('subject', { id, [`${direction}.from`]: '0' });
  return h('a', { ...attributes, href, draggable: false }, text);
}
