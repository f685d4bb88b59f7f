import { HttpError } from '../http/errors.js';
import { jsonBody, NO_CONTENT, type Request } from '../http/messages.js';
import { pageOf, readListQuery } from '../http/paging.js';
import { uuidInPath, type Routes } from '../http/router.js';
import type { Catalog } from '../store/catalog.js';
import type { Row, TableDefinition } from '../store/table.js';
import { comparator } from './sorting.js';

export interface ApiContext {
  catalog: Catalog;
  maxPageSize: number;
  /** Set by a fault: an upload discards each row that has a cell containing this text. */
  discardRows?: string;
}

export interface Resource<Data> {
  path: string;
  table: TableDefinition<Data>;
  /** The columns that a list accepts as query parameters. */
  filters: string[];
  /** The attributes that a list sorts by, besides the uuid and the dates. */
  sortable: string[];
  /** Stores the body of a POST or, given `existing`, of a PUT. A refusal leaves the catalog untouched. */
  write(body: unknown, catalog: Catalog, existing?: Row<Data>): Row<Data>;
  show(row: Row<Data>, catalog: Catalog): object;
}

export function crudRoutes<Data extends Record<string, unknown>>(
  resource: Resource<Data>,
): Routes<ApiContext> {
  function addressedRow({ path }: Request, catalog: Catalog): Row<Data> {
    const uuid = uuidInPath(path);
    const row = catalog.table(resource.table).get(uuid);
    if (!row) throw new HttpError(404, `There is no ${resource.table.label} ${uuid}`);
    return row;
  }

  return {
    [resource.path]: {
      GET(request, { catalog, maxPageSize }) {
        const query = readListQuery(request.query, resource.filters, maxPageSize);
        const rows = catalog.table(resource.table).where(query.filters);
        // Sorting is stable, so the order applied last counts most.
        for (const order of query.sort.toReversed()) rows.sort(comparator(order, resource.sortable));
        return { status: 200, body: pageOf(rows, query, (row) => resource.show(row, catalog)) };
      },
      POST(request, { catalog }) {
        return { status: 201, body: resource.show(resource.write(jsonBody(request), catalog), catalog) };
      },
    },
    [`${resource.path}/{uuid}`]: {
      GET(request, { catalog }) {
        return { status: 200, body: resource.show(addressedRow(request, catalog), catalog) };
      },
      PUT(request, { catalog }) {
        const body = jsonBody(request);
        const row = addressedRow(request, catalog);
        if (body instanceof Object && 'uuid' in body && (body.uuid ?? row.uuid) !== row.uuid) {
          throw new HttpError(400, 'The body and the path have different uuids');
        }
        return { status: 200, body: resource.show(resource.write(body, catalog, row), catalog) };
      },
      DELETE(request, { catalog }) {
        catalog.delete(resource.table, addressedRow(request, catalog));
        return NO_CONTENT;
      },
    },
  };
}
