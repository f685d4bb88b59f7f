/** The habits of Google's JSON that catch a careless client out. */
import { createHash } from 'node:crypto';
import { HttpError, type Request } from '../http/messages.js';

/** The sizes of a listing's first pages: a short one, then an empty one. */
const FIRST_PAGES = [2, 0];

const LISTING_PARAMETERS = ['filter', 'orderBy', 'parentJobId', 'minCreationTime', 'maxCreationTime'];

const digestOf = (text: string): Buffer => createHash('sha256').update(text).digest();

export function projectNumber(project: string): string {
  return String(100_000_000_000 + digestOf(project).readUInt32BE());
}

/** Leaves out false, empty text and empty lists. An empty object stays, and so does a label with no value. */
export function withoutDefaults(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutDefaults);
  if (typeof value !== 'object' || value === null) return value;
  const kept: Record<string, unknown> = {};
  for (const key in value) {
    const inner = (value as typeof kept)[key];
    if (!inner || (Array.isArray(inner) && inner.length === 0)) continue;
    kept[key] = typeof inner !== 'object' || /labels$/i.test(key) ? inner : withoutDefaults(inner);
  }
  return kept;
}

export interface Page<T> {
  items: T[];
  /** From 0. */
  index: number;
  nextPageToken?: string;
}

/** A token is good only for the request that it came from, with any page size. */
export function pageOf<T>(all: readonly T[], { path, query }: Request, maxPageSize: number): Page<T> {
  const asked = Number(query.get('pageSize') ?? query.get('maxResults') ?? 0);
  if (!Number.isInteger(asked) || asked < 0) throw new HttpError(400, 'The page size is not valid');
  const listing = digestOf([path, ...LISTING_PARAMETERS.map((name) => query.get(name))].join()).toString(
    'base64',
    0,
    8,
  );
  const [owner, index = 0, offset = 0] = query.get('pageToken')?.split(':') ?? [listing];
  if (owner !== listing) throw new HttpError(400, 'The page token belongs to another request');
  const end =
    Number(offset) + Math.min(asked || Infinity, maxPageSize, FIRST_PAGES[Number(index)] ?? Infinity);
  return {
    items: all.slice(Number(offset), end),
    index: Number(index),
    nextPageToken: end < all.length ? [listing, Number(index) + 1, end].join(':') : undefined,
  };
}

/** The fields to keep, by name. One with no fields of its own is kept whole. */
type Selection = Map<string, Selection>;

/** Applies the `fields` parameter of a partial response, in its form with brackets: `a,b(c,d)`. */
export function selectFields(reply: object, fields: string | null): object {
  const root: Selection = new Map();
  const open = [root];
  for (const [token, name = ''] of (fields ?? '').matchAll(/(\w+)\(?|\)/g)) {
    const inner: Selection = new Map();
    if (token === ')') open.pop();
    else open.at(-1)?.set(name, inner);
    if (token.endsWith('(')) open.push(inner);
  }
  if (open.length !== 1) throw new HttpError(400, 'Invalid field selection');
  return selected(reply, root) as object;
}

function selected(value: unknown, selection: Selection): unknown {
  if (selection.size === 0 || typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => selected(item, selection));
  const kept: Record<string, unknown> = {};
  for (const [name, inner] of selection) kept[name] = selected((value as typeof kept)[name], inner);
  return kept;
}
