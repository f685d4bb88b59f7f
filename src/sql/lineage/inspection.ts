/**
 * What a script needs of its tables. Lineage cannot tell that: a `*` gives edges from columns that the script can do
 * without, and a name that does not resolve gives none. `diff` asks for an inspection, and a crawl does not.
 */
import { getOrAdd } from '../../model/collections.js';
import type { Problems } from '../common/problems.js';
import type { ColumnRef, Field } from '../common/types.js';
import type { Alteration, Name } from '../syntax/ast.js';
import { asFields } from './coercion.js';
import type { Miss } from './fields.js';
import { membersOf } from './sources.js';
import type { Column, Value } from './values.js';

/** A name at one place in the SQL. */
export interface NameUse {
  name: string;
  /** The columns of real tables that the name stands for. It is empty for a value that the SQL has computed. */
  columns: ColumnRef[];
  miss?: Miss;
}

/** Something that BigQuery would refuse or, for `order`, that it would accept and get wrong. */
export interface Misfit {
  kind: 'columns' | 'order' | 'duplicate' | 'type';
  message: string;
  /** The name of the duplicate. */
  name?: string;
  /** The columns whose types do not fit. */
  columns?: ColumnRef[];
}

/** A call of something with a dotted name, as a routine of a dataset has. */
export interface RoutineCall {
  /** The `routineKey`. */
  key: string;
  /** How many arguments it is given and, if its definition is known, how many it takes. */
  given: number;
  taken?: number;
}

/** What a `*` passes on from a table whose columns are not all known. */
export interface Star {
  /** Absent if the columns come from something other than one real table. */
  table?: string;
  /** In lower case. */
  except: readonly string[];
}

/** The columns of a table, as far as they are known. With no stars they are all known. */
export interface Shape {
  fields: readonly Field[];
  stars: readonly Star[];
}

export class Inspection {
  /** By place and name, so that two inspections of the same SQL can be compared. */
  readonly names = new Map<string, NameUse>();
  readonly misfits: Misfit[] = [];
  readonly calls: RoutineCall[] = [];
  /** Of the tables, models and files that the script fills anew. */
  readonly shapes = new Map<string, Shape>();

  constructor(private readonly problems: Problems) {}

  noteName({ text, at }: Name, found: Value | Miss): void {
    const place = `${this.problems.placeOf(at)} ${text}`;
    const use = getOrAdd(this.names, place, (): NameUse => ({ name: text, columns: [] }));
    if (typeof found === 'string') use.miss = found;
    else use.columns = [...new Set([...use.columns, ...copiedColumns(found)])];
  }

  noteTypeMisfit(message: string, values: readonly Value[]): void {
    const columns = values.flatMap(copiedColumns);
    if (columns.length > 0) this.misfits.push({ kind: 'type', message, columns });
  }

  noteCreated(table: string, columns: readonly Column[]): void {
    const stars = columns.flatMap(({ value, rest }): Star | [] => {
      if (!rest) return [];
      const [source, other] = membersOf(value.copied);
      const isTable = source?.ref.column === '' && !other && !rest.only;
      return { table: isTable ? source.ref.table : undefined, except: [...rest.except] };
    });
    this.shapes.set(table, { fields: asFields(columns.filter(({ rest }) => !rest)) ?? [], stars });
  }

  /** Follows a column that is added, dropped or renamed in a table that the script has created. */
  noteAltered(table: string, alteration: Alteration): void {
    const shape = this.shapes.get(table);
    if (!shape) return;
    if (alteration.kind === 'add')
      this.shapes.set(table, { ...shape, fields: [...shape.fields, alteration.column] });
    if (alteration.kind !== 'drop' && alteration.kind !== 'rename') return;
    const key = alteration.name.toLowerCase();
    const renamed = alteration.kind === 'rename' ? [{ name: alteration.to }] : [];
    this.shapes.set(table, {
      fields: [...shape.fields.filter(({ name }) => name.toLowerCase() !== key), ...renamed],
      stars: shape.stars.map((star) => ({ ...star, except: [...star.except, key] })),
    });
  }
}

function copiedColumns({ copied }: Value): ColumnRef[] {
  return membersOf(copied).flatMap(({ ref }) => (ref.column === '' ? [] : ref));
}
