/** Chooses the columns that the graph shows of each table. What it leaves out, it counts. */
import { getOrAdd } from '../../../model/collections.js';
import { EVERY_COLUMN } from '../../../model/columns.js';
import { ColumnTree } from '../../../model/graph/column-paths.js';
import type { LineageGraph } from '../../../model/graph/graph.js';
import type { Reached } from '../../../model/graph/walk.js';
import type { Column } from '../../../model/statement.js';

const FIRST_ROWS = 16;
/** The rows that each request for more adds. */
const STEP = 50;
/** A filter bears on every column after it. If a trace reaches more of a table's columns that way, they are folded. */
const MOST_INDIRECT_ROWS = 2;

type Kind = Reached['kind'];

export interface Row extends Pick<Column, 'name' | 'type'> {
  /** How the trace reaches the column. Absent if it does not. */
  traced?: Kind;
}

export interface Rows {
  columnCount: number;
  rows: Row[];
  /** The columns that have no row. Of a trace it counts only the traced ones, if any of those is left out. */
  folded?: { count: number; traced?: Kind };
}

export interface RowsQuestion {
  isOpen: boolean;
  isTrace: boolean;
  /** How often the user has asked for more rows. */
  steps: number;
  /** The column at which a trace starts. */
  pinned?: string;
}

/** The columns of the tables in one drawing, and which of them have edges. */
export class Tables {
  private readonly trees = new Map<string, ColumnTree>();
  private readonly linked = new Map<string, Map<string, Kind>>();

  constructor(private readonly graph: LineageGraph) {}

  /** The column that is or holds a path, as its table spells it. */
  columnOf(table: string, path: string): string {
    const tree = this.treeOf(table);
    return tree.columnOf(tree.spell(path));
  }

  link(table: string, column: string, kind: Kind): void {
    const kinds = getOrAdd(this.linked, table, () => new Map<string, Kind>());
    if (column !== EVERY_COLUMN && kinds.get(column) !== 'DIRECT') kinds.set(column, kind);
  }

  rowsOf(table: string, { isOpen, isTrace, steps, pinned }: RowsQuestion): Rows {
    const tree = this.treeOf(table);
    const kinds = new Map(this.linked.get(table));
    if (pinned !== undefined && tree.has(pinned)) kinds.set(pinned, 'DIRECT');
    const unlisted = [...kinds.keys()].filter((name) => !tree.has(name)).map((name): Column => ({ name }));
    const columns = [...tree.columns, ...unlisted];
    const ofKind = (kind?: Kind): Column[] => columns.filter(({ name }) => kinds.get(name) === kind);

    const [direct, indirect] = [ofKind('DIRECT'), ofKind('INDIRECT')];
    const foldsIndirect = !isOpen && steps === 0 && indirect.length > MOST_INDIRECT_ROWS;
    const wanted = new Set([
      ...columns.filter(({ name }) => name === pinned),
      ...direct,
      ...(foldsIndirect ? [] : indirect),
      ...(isOpen ? ofKind() : []),
    ]);
    const chosen = new Set([...wanted].slice(0, FIRST_ROWS + steps * STEP));

    const hidden = (some: Column[]): number => some.filter((one) => !chosen.has(one)).length;
    const hiddenTraced = isTrace ? hidden([...direct, ...indirect]) : 0;
    const count = hiddenTraced || (isOpen ? hidden(columns) : 0);
    const traced = hiddenTraced === 0 ? undefined : hidden(direct) > 0 ? 'DIRECT' : 'INDIRECT';
    return {
      columnCount: columns.length,
      rows: columns
        .filter((one) => chosen.has(one))
        .map(({ name, type }) => ({ name, type, traced: isTrace ? kinds.get(name) : undefined })),
      folded: count > 0 ? { count, traced } : undefined,
    };
  }

  private treeOf(table: string): ColumnTree {
    return getOrAdd(this.trees, table, () => {
      const node = this.graph.nodes.get(table);
      return new ColumnTree((node && this.graph.detailOf(node)?.columns) ?? []);
    });
  }
}
