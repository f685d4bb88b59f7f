/** The routes that every resource has: list, get, create, replace and delete. */
import { z } from 'zod';
import type { Behaviour } from '../controls/quirks.js';
import { HttpError, jsonBody, NO_CONTENT, type Request } from '../http/messages.js';
import { pageOf, pageShape, readListQuery, type SortOrder } from '../http/paging.js';
import { described, type Handler, type Routes } from '../http/router.js';
import type { Catalog } from '../store/catalog.js';
import type { Row, TableDefinition } from '../store/table.js';

export interface ApiContext {
  catalog: Catalog;
  maxPageSize: number;
  behaviour: Behaviour;
  /** Set by a fault: an upload or import discards each row that contains this text. */
  discardRows?: string;
}

export interface ReadableResource<Data> {
  path: string;
  table: TableDefinition<Data>;
  /** Its attributes, for the OpenAPI document. */
  shape: z.ZodObject;
  /** The columns that a list accepts as query parameters. */
  filters: string[];
  /** The attributes that a list sorts by, besides the uuid and the dates. */
  sortable: string[];
  /** Filters by what is no column. */
  tests?: Record<string, (data: Data, value: string) => boolean>;
  /** Query parameters that select no rows, and that `show` reads. */
  options?: string[];
  show(row: Row<Data>, context: ApiContext, request: Request): object;
}

export interface Resource<Data> extends ReadableResource<Data> {
  /** Stores the body of a POST or, given `existing`, of a PUT. A refusal leaves the catalog untouched. */
  write(body: unknown, context: ApiContext, existing?: Row<Data>): Row<Data>;
}

type Attributes = Record<string, unknown>;

export function crudRoutes<Data extends Attributes>(resource: Resource<Data>): Routes<ApiContext> {
  const written = { body: resource.shape, reply: shown(resource) };
  return {
    [resource.path]: {
      GET: listHandler(resource),
      POST: described({ ...written, status: 201 }, (request, context) => {
        const row = resource.write(writtenBody(request, context), context);
        return { status: 201, body: resource.show(row, context, request) };
      }),
    },
    [itemPath(resource)]: {
      GET: getHandler(resource),
      PUT: described({ ...written, status: 200 }, (request, context) => {
        const body = writtenBody(request, context);
        const row = addressedRow(resource.table, request, context.catalog);
        if (body instanceof Object && 'uuid' in body && (body.uuid ?? row.uuid) !== row.uuid) {
          throw new HttpError(400, 'The body and the path have different uuids');
        }
        return { status: 200, body: resource.show(resource.write(body, context, row), context, request) };
      }),
      DELETE: deleteHandler(resource),
    },
  };
}

export function writtenBody(request: Request, { behaviour }: ApiContext): unknown {
  const body = jsonBody(request);
  requireShortTexts(body, behaviour);
  return body;
}

export function itemPath({ path }: { path: string }): string {
  return `${path}/{uuid}`;
}

export function listHandler<Data extends Attributes>(resource: ReadableResource<Data>): Handler<ApiContext> {
  const accepted = [...resource.filters, ...Object.keys(resource.tests ?? {}), ...(resource.options ?? [])];
  const parameters = ['page', 'size', 'sort', ...accepted];
  const contract = { query: parameters, status: 200, reply: pageShape(shown(resource)) };
  return described(contract, (request, context) => {
    const { catalog, maxPageSize, behaviour } = context;
    const query = readListQuery(request.query, accepted, maxPageSize);
    const filters = behaviour.ignoreFilters ? [] : Object.entries(query.filters);
    const table = catalog.table(resource.table);
    const rows = table.listing(JSON.stringify([filters, query.sort]), () => {
      const found = table
        .where(Object.fromEntries(filters.filter(([name]) => resource.filters.includes(name))))
        .filter(({ data }) =>
          filters.every(([name, value]) => resource.tests?.[name]?.(data, value) ?? true),
        );
      // Sorting is stable, so the order applied last counts most.
      for (const order of query.sort.toReversed()) found.sort(comparator(order, resource.sortable));
      return found;
    });
    const show = (row: Row<Data>): object => {
      const whole = resource.show(row, context, request);
      return behaviour.abridgeListings ? abridged(whole) : whole;
    };
    return { status: 200, body: pageOf(rows, query, show) };
  });
}

function abridged(object: object): object {
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [key, Array.isArray(value) ? [] : value]),
  );
}

export function getHandler<Data>(resource: ReadableResource<Data>): Handler<ApiContext> {
  return described({ status: 200, reply: shown(resource) }, (request, context) => ({
    status: 200,
    body: resource.show(addressedRow(resource.table, request, context.catalog), context, request),
  }));
}

export function deleteHandler<Data>({ table }: ReadableResource<Data>): Handler<ApiContext> {
  return described({ status: NO_CONTENT.status }, (request, { catalog }) => {
    catalog.delete(table, addressedRow(table, request, catalog));
    return NO_CONTENT;
  });
}

function shown({ shape }: { shape: z.ZodObject }): z.ZodType {
  return shape.extend({ uuid: z.string() });
}

function addressedRow<Data>(table: TableDefinition<Data>, { params }: Request, catalog: Catalog): Row<Data> {
  const { uuid = '' } = params;
  const row = catalog.table(table).get(uuid);
  if (!row) throw new HttpError(404, `There is no ${table.label} ${uuid}`);
  return row;
}

type AnyRow = Row<Record<string, unknown>>;
type SortValue = string | number | null;

const ROW_PROPERTIES = new Map<string, (row: AnyRow) => SortValue>([
  ['uuid', (row) => row.uuid],
  ['creationDate', (row) => row.createdAt],
  ['modificationDate', (row) => row.modifiedAt],
]);

function comparator(
  { property, descending }: SortOrder,
  attributes: string[],
): (a: AnyRow, b: AnyRow) => number {
  const sortable = [...ROW_PROPERTIES.keys(), ...attributes];
  if (!sortable.includes(property)) {
    throw new HttpError(400, `Cannot sort by '${property}', only by ${sortable.join(', ')}`);
  }
  const valueOf = ROW_PROPERTIES.get(property) ?? ((row: AnyRow) => row.data[property] as SortValue);
  return (a, b) => compareNullsLast(valueOf(a), valueOf(b)) * (descending ? -1 : 1);
}

function compareNullsLast(a: SortValue, b: SortValue): number {
  if (a === b) return 0;
  return a === null || (b !== null && a > b) ? 1 : -1;
}

/** Fails as a database does whose columns are too short, if any text within the value is over the limit. */
export function requireShortTexts(value: unknown, behaviour: Behaviour, key = ''): void {
  const { maxTextLength, unlimitedTexts } = behaviour;
  if (maxTextLength === undefined || unlimitedTexts.includes(key)) return;
  if (typeof value === 'string' && [...value].length > maxTextLength)
    throw new HttpError(500, 'could not execute statement');
  if (value instanceof Object)
    for (const [inner, member] of Object.entries(value)) requireShortTexts(member, behaviour, inner);
}
