/** Chooses a graph's nodes: a bounded walk from the focused node, and then those that the user has expanded. */
import type { Node } from '../../../model/graph/graph.js';
import { type Direction, DIRECTIONS } from '../../../model/graph/summary.js';

/** How many neighbours of one node are shown at first. */
const FAN = 6;
/** How many nodes on each side of the focus are shown at first. */
const SIDE = 20;
/** The neighbours that each request for more adds. */
const STEP = 10;
/** A larger graph can be neither laid out quickly nor read. */
const MOST_NODES = 150;

export type More = [direction: Direction, id: string];

/** The numbers of a node's neighbours that are not shown. */
export interface Hidden {
  /** Those on the side away from the focus, where the focus's lineage goes on. */
  more: Record<Direction, number>;
  /** Those on the side towards the focus, such as the other inputs of a job that reads it. */
  others: Record<Direction, number>;
}

export function surroundingsOf(
  focus: Node,
  neighboursOf: (node: Node, direction: Direction) => Node[],
  hops: number,
  more: readonly More[],
): { shown: Map<Node, Hidden>; isFull: boolean } {
  const sides = { up: new Set([focus]), down: new Set([focus]) };
  const all = new Map([[focus.id, focus]]);
  const isHidden = ({ id }: Node): boolean => !all.has(id);
  const reveal = (candidates: Node[], direction: Direction, count: number): Node[] => {
    const next = candidates.slice(0, Math.max(0, Math.min(count, MOST_NODES - all.size)));
    for (const one of next) {
      sides[direction].add(one);
      all.set(one.id, one);
    }
    return next;
  };

  for (const direction of DIRECTIONS) {
    const side = sides[direction];
    let frontier = [focus];
    for (let hop = 0; hop < hops; hop += 1)
      frontier = frontier.flatMap((node) => {
        const next = neighboursOf(node, direction).filter((one) => !side.has(one));
        return reveal(next, direction, Math.min(FAN, SIDE + 1 - side.size));
      });
    // A job's only table takes no more room than a button that stands for it.
    for (const job of [...side].filter(({ type }) => type === 'job')) {
      const next = neighboursOf(job, direction);
      if (next.length === 1) reveal(next, direction, 1);
    }
  }
  for (const [direction, id] of more) {
    const hiddenOf = (node: Node): Node[] => neighboursOf(node, direction).filter(isHidden);
    const node = all.get(id);
    const revealed = node ? reveal(hiddenOf(node), direction, STEP) : [];
    // A job alone says little, so it comes with some of its tables.
    for (const job of revealed.filter(({ type }) => type === 'job'))
      reveal(hiddenOf(job), direction, Math.ceil(FAN / revealed.length));
  }

  const countHidden = (node: Node): Hidden => {
    const hidden = { more: { up: 0, down: 0 }, others: { up: 0, down: 0 } };
    for (const direction of DIRECTIONS) {
      const counts = sides[direction].has(node) ? hidden.more : hidden.others;
      counts[direction] = neighboursOf(node, direction).filter(isHidden).length;
    }
    return hidden;
  };
  return {
    shown: new Map(Array.from(all.values(), (node) => [node, countHidden(node)])),
    isFull: all.size >= MOST_NODES,
  };
}
