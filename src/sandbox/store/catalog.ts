import { HttpError } from '../http/messages.js';
import { type Row, Table, type TableDefinition } from './table.js';

/** Everything that one tenant has stored. */
export class Catalog {
  readonly #tables = new Map<object, Table<unknown>>();

  table<Data>(definition: TableDefinition<Data>): Table<Data> {
    if (!this.#tables.has(definition)) this.#tables.set(definition, new Table(definition) as Table<unknown>);
    return this.#tables.get(definition) as Table<Data>;
  }

  /** Follows a reference in a request body. */
  resolve<Data>(definition: TableDefinition<Data>, { uuid }: { uuid: string }): Row<Data> {
    const row = this.table(definition).get(uuid);
    if (!row)
      throw new HttpError(400, `The body refers to the ${definition.label} ${uuid}, which does not exist`);
    return row;
  }

  /** Deletes a row and, in every table, whatever hangs on it. */
  delete<Data>(definition: TableDefinition<Data>, row: Row<Data>): void {
    this.table(definition).remove(row);
    for (const table of this.#tables.values()) {
      for (const dependent of table.referringTo(row.uuid)) this.delete(table.definition, dependent);
    }
  }
}
