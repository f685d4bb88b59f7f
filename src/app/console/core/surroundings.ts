/** Chooses a graph's nodes: a bounded walk from the focused node, and then those that the user has expanded. */
import type { Node } from './atlas.js';
import { type Direction, DIRECTIONS } from './shapes.js';

/** How many neighbours of one node are shown at first. */
const FAN = 6;
/** How many nodes on each side of the focus are shown at first. */
const SIDE = 20;
/** The neighbours that each request for more adds. */
const STEP = 10;
/** A larger graph can be neither laid out quickly nor read. */
export const MOST_NODES = 150;

export type More = [direction: Direction, id: string];

export interface Surroundings {
  /** The nodes to show, each with the number of its hidden neighbours on the side away from the focus. */
  shown: Map<Node, Record<Direction, number>>;
  isFull: boolean;
}

export function surroundingsOf(
  focus: Node,
  neighboursOf: (node: Node, direction: Direction) => Node[],
  hops: number,
  more: readonly More[],
): Surroundings {
  const sides = { up: new Set([focus]), down: new Set([focus]) };
  const all = new Map([[focus.id, focus]]);
  const reveal = (node: Node, direction: Direction, count: number): Node[] => {
    const next = neighboursOf(node, direction)
      .filter((one) => !sides[direction].has(one))
      .slice(0, Math.max(0, Math.min(count, MOST_NODES - all.size)));
    for (const one of next) {
      sides[direction].add(one);
      all.set(one.id, one);
    }
    return next;
  };

  for (const direction of DIRECTIONS) {
    const room = (): number => Math.min(FAN, SIDE + 1 - sides[direction].size);
    let frontier = [focus];
    for (let hop = 0; hop < hops; hop += 1)
      frontier = frontier.flatMap((node) => reveal(node, direction, room()));
  }
  for (const [direction, id] of more) {
    const node = all.get(id);
    const revealed = node ? reveal(node, direction, STEP) : [];
    // A job alone says little, so it comes with some of its tables.
    for (const job of revealed.filter(({ type }) => type === 'job'))
      reveal(job, direction, Math.ceil(FAN / revealed.length));
  }

  const unshown = (node: Node, direction: Direction): number =>
    sides[direction].has(node) ? neighboursOf(node, direction).filter(({ id }) => !all.has(id)).length : 0;
  return {
    shown: new Map(
      Array.from(all.values(), (node) => [node, { up: unshown(node, 'up'), down: unshown(node, 'down') }]),
    ),
    isFull: all.size >= MOST_NODES,
  };
}
