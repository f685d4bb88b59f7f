import { compareText, getOrAdd } from '../collections.js';
import type {
  ColumnEdge,
  Detail,
  Direction,
  Losses,
  Named,
  Origin,
  Statement,
  Summary,
  Tested,
} from './summary.js';

export interface Link {
  from: Node;
  to: Node;
  owner: Node;
  origin: Origin;
}

export interface Node extends Named {
  losses?: Losses;
  /** If the node is a storage path, the id of the table that it holds. */
  table?: string;
  /** Whether the table or one of its columns has a tag of its own. */
  hasTags?: boolean;
  /** These include the links to what is gone. `linksOf` leaves those out. */
  up: Link[];
  down: Link[];
  /** The links that this node's own lineage states. */
  states: Link[];
  /** The node's packed `Detail`. Absent while the node is known only from the lineage of others. */
  packed?: string;
}

export interface CheckNode extends Node {
  tested: Tested;
}

/** Details are most of the catalog and seldom read, so they are kept as text. */
export interface Packing {
  pack: (json: string) => string;
  unpack: (packed: string) => string;
}

const NO_LINKS: Link[] = [];

const AS_IT_IS: Packing = { pack: (json) => json, unpack: (packed) => packed };

/** All tables and jobs, the edges between them, and the checks of each table. */
export class LineageGraph {
  /** The tables and jobs, by id. */
  readonly nodes = new Map<string, Node>();
  private readonly checks = new Map<string, CheckNode>();
  private readonly checksByTable = new Map<string, CheckNode[]>();
  /** These two maps intern values that many nodes and links share, to save memory. */
  private readonly namespaces = new Map<string, string>();
  private readonly origins = new Map<string, Origin>();

  constructor(private readonly packing = AS_IT_IS) {}

  /** Replaces all that an earlier summary of the subject said. */
  put(summary: Summary): void {
    const { named, losses, ends, links, detail } = summary;
    if (named.type === 'check') return this.putCheck(summary);
    const owner = this.nodeOf(named);
    owner.name = named.name;
    owner.title = named.title;
    owner.isRemoved = named.isRemoved;
    owner.isGone = named.isGone;
    owner.isFailing = named.isFailing;
    owner.losses = losses;
    owner.table = detail.table;
    owner.hasTags = [detail, ...detail.columns].some(({ tags }) => tags);
    owner.packed = this.packing.pack(JSON.stringify(detail));

    const isOthers = (link: Link): boolean => link.owner !== owner;
    for (const end of new Set(owner.states.map(({ from }) => from))) end.down = end.down.filter(isOthers);
    for (const end of new Set(owner.states.map(({ to }) => to))) end.up = end.up.filter(isOthers);

    const nodes = ends.map((end) => this.nodeOf(end));
    const origins = detail.origins.map((one) => getOrAdd(this.origins, JSON.stringify(one), () => one));
    owner.states = links.map(([from, to, origin]) => ({
      from: nodes[from] as Node,
      to: nodes[to] as Node,
      owner,
      origin: origins[origin] as Origin,
    }));
    for (const link of owner.states) {
      link.from.down = appended(link.from.down, link);
      link.to.up = appended(link.to.up, link);
    }
  }

  checksOf(table: Node): CheckNode[] {
    return (table.isRemoved ? undefined : this.checksByTable.get(table.id)) ?? [];
  }

  /** The tables of a check. */
  testedBy({ id }: Node): Node[] {
    return this.checks.get(id)?.tested.tables.flatMap((table) => this.nodes.get(table) ?? []) ?? [];
  }

  detailOf({ packed }: Node): Detail | undefined {
    return packed === undefined ? undefined : (JSON.parse(this.packing.unpack(packed)) as Detail);
  }

  /** The column edges that a node's lineage states, apart from those that end at a table or column that is gone. */
  columnEdgesOf(owner: Node, detail = this.detailOf(owner)): ColumnEdge[] {
    const { ends = [], origins = [], columnLinks = [] } = detail ?? {};
    const statements = origins.map((origin) => statementOf({ owner, origin }));
    const edges = columnLinks.map(
      ([from, fromColumn, to, toColumn, origin, transformations, isIndirect]) => ({
        from: ends[from] as string,
        fromColumn,
        to: ends[to] as string,
        toColumn,
        transformations,
        isIndirect: isIndirect !== undefined,
        statedBy: statements[origin] as Statement,
      }),
    );
    return edges.filter(
      ({ from, fromColumn, to, toColumn, statedBy: { definition } }) =>
        // A column does not feed itself by being spelled in two ways.
        (from !== to || fromColumn.toLowerCase() !== toColumn.toLowerCase()) &&
        !hasLost(this.nodes.get(from), definition, fromColumn) &&
        !hasLost(this.nodes.get(to), definition, toColumn),
    );
  }

  private putCheck({ named, tested, detail }: Summary): void {
    const earlier = this.checks.get(named.id);
    for (const table of earlier?.tested.tables ?? [])
      this.checksByTable.set(table, this.checksByTable.get(table)?.filter((one) => one !== earlier) ?? []);
    this.checks.delete(named.id);
    if (!tested) return;
    const check = {
      ...named,
      tested,
      up: NO_LINKS,
      down: NO_LINKS,
      states: NO_LINKS,
      packed: this.packing.pack(JSON.stringify(detail)),
    };
    this.checks.set(named.id, check);
    for (const table of tested.tables) getOrAdd(this.checksByTable, table, () => []).push(check);
  }

  private nodeOf({ id, type, namespace: text, name, title }: Named): Node {
    return getOrAdd(this.nodes, id, () => {
      const namespace = getOrAdd(this.namespaces, text, () => text);
      return {
        id,
        type,
        namespace,
        name,
        title,
        isRemoved: undefined,
        isGone: undefined,
        isFailing: undefined,
        losses: undefined,
        table: undefined,
        hasTags: undefined,
        up: [],
        down: [],
        states: [],
        packed: undefined,
      };
    });
  }
}

/** The first `push` onto an array reserves room for 17 items, and most nodes have only one or two links. */
function appended(links: Link[], link: Link): Link[] {
  if (links.length < 8) return links.concat(link);
  links.push(link);
  return links;
}

export function namedOf({ id, type, namespace, name, title, isRemoved, isGone, isFailing }: Named): Named {
  return { id, type, namespace, name, title, isRemoved, isGone, isFailing };
}

function hasLost(node: Node | undefined, definition: string, column?: string): boolean {
  if (!node?.losses) return false;
  const { definitions, columns } = node.losses;
  return (
    definitions.includes(definition) || columns.some((name) => name.toLowerCase() === column?.toLowerCase())
  );
}

/** Whether both ends of the link still exist. */
export function isCurrent({ from, to, origin: { definition } }: Link): boolean {
  return !hasLost(from, definition) && !hasLost(to, definition);
}

export function linksOf(node: Node, direction: Direction): Link[] {
  return node[direction].filter(isCurrent);
}

export function statementOf({ owner, origin }: Pick<Link, 'owner' | 'origin'>): Statement {
  return { ...origin, owner: namedOf(owner) };
}

export function farEnd(link: Link, direction: Direction): Node {
  return direction === 'up' ? link.from : link.to;
}

export function byName(a: Named, b: Named): number {
  return compareText(a.name, b.name) || compareText(a.namespace, b.namespace);
}

export function neighboursOf(node: Node, direction: Direction): Node[] {
  return [...new Set(linksOf(node, direction).map((link) => farEnd(link, direction)))].sort(byName);
}
