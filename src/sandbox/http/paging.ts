import { z } from 'zod';
import { HttpError, validate } from './messages.js';

const DEFAULT_PAGE_SIZE = 20;

export interface SortOrder {
  property: string;
  descending: boolean;
}

export interface ListQuery {
  page: number;
  size: number;
  sort: SortOrder[];
  filters: Record<string, string>;
}

const parameters = z
  .object({
    page: z.coerce.number().int().min(0).default(0),
    size: z.coerce.number().int().min(1).default(DEFAULT_PAGE_SIZE),
  })
  .catchall(z.string());

/** Spring would skip a parameter it does not know. Refusing it exposes a misspelt filter. */
export function readListQuery(query: URLSearchParams, filterNames: string[], maxPageSize: number): ListQuery {
  const sort: SortOrder[] = [];
  const given: Record<string, string> = {};
  for (const [name, value] of query) {
    if (value === '') continue;
    if (name === 'sort') sort.push(readSortOrder(value));
    else if (!['page', 'size', ...filterNames].includes(name)) refuse(`Unknown query parameter '${name}'`);
    else if (name in given) refuse(`The query parameter '${name}' takes one value`);
    else given[name] = value;
  }
  const { page, size, ...filters } = validate(parameters, given);
  return { page, size: Math.min(size, maxPageSize), sort, filters };
}

function readSortOrder(text: string): SortOrder {
  const [, property, direction] = /^(\w+)(?:,(asc|desc))?$/i.exec(text) ?? [];
  if (!property) refuse(`Cannot sort by '${text}': expected property,ASC or property,DESC`);
  return { property, descending: direction?.toUpperCase() === 'DESC' };
}

function refuse(message: string): never {
  throw new HttpError(400, message);
}

export function pageShape(item: z.ZodType): z.ZodType {
  return z.looseObject({
    content: z.array(item),
    number: z.int(),
    totalElements: z.int(),
    last: z.boolean(),
  });
}

export function pageOf<Item>(items: readonly Item[], query: ListQuery, show: (item: Item) => object): object {
  const { page, size } = query;
  const offset = page * size;
  const content = items.slice(offset, offset + size).map(show);
  const sorted = query.sort.length > 0;
  const sort = { sorted, unsorted: !sorted, empty: !sorted };
  return {
    content,
    number: page,
    size,
    totalElements: items.length,
    totalPages: Math.ceil(items.length / size),
    numberOfElements: content.length,
    first: page === 0,
    last: offset + size >= items.length,
    pageable: { pageNumber: page, pageSize: size, offset, paged: true, unpaged: false, sort },
    sort,
  };
}
