/** The sensitive tags that have reached a table's columns from upstream, as the catalog stores and shows them. */
import { z } from 'zod';
import { getOrAdd, groupBy, sortBy } from './collections.js';
import { Ref } from './ref.js';

/** A column can have any number of origins, so only the first of them by name are kept. */
export const MOST_ORIGINS = 10;

/** An OpenLineage export gives an inherited tag this prefix, so that no reader takes it for the column's own. */
export const INHERITED_TAG_PREFIX = 'tributary.inherited.';

export const InheritedTag = z.object({
  tag: z.string(),
  origins: z.array(
    z.object({
      dataset: Ref,
      column: z.string().optional().describe('Absent: the tag is on the whole table.'),
    }),
  ),
  hasMoreOrigins: z.literal(true).optional(),
  isIndirect: z
    .literal(true)
    .optional()
    .describe('Every path from an origin leads through the test of a CASE or an IF.'),
});
export type InheritedTag = z.infer<typeof InheritedTag>;

/** A condition gives every column of a table the same tag and origins, so these are stored once for all of them. */
export const InheritedByColumns = InheritedTag.extend({ columns: z.array(z.string()) });
export type InheritedByColumns = z.infer<typeof InheritedByColumns>;

export interface InheritedByColumn extends InheritedTag {
  column: string;
}

/** Equal tags give an equal result, in whatever order they come. */
export function storedForm(tags: readonly InheritedByColumn[]): InheritedByColumns[] {
  const alike = groupBy(tags, ({ tag, origins, hasMoreOrigins, isIndirect }) =>
    JSON.stringify([tag, origins, hasMoreOrigins, isIndirect]),
  );
  return sortBy(alike, ([key]) => key).map(([, group]) => {
    const [{ tag, origins, hasMoreOrigins, isIndirect }] = group;
    return { tag, origins, hasMoreOrigins, isIndirect, columns: group.map(({ column }) => column).sort() };
  });
}

export function byColumn(inherited: readonly InheritedByColumns[]): Map<string, InheritedTag[]> {
  const tags = new Map<string, InheritedTag[]>();
  for (const { columns, ...tag } of inherited)
    for (const column of columns) getOrAdd(tags, column, () => []).push(tag);
  return tags;
}

/** Such as `from shop.customers.email (bigquery), through a condition`. */
export function originsText({ origins, hasMoreOrigins, isIndirect }: InheritedTag): string {
  const names = origins.map(
    ({ dataset: { namespace, name }, column }) => `${name}${column ? `.${column}` : ''} (${namespace})`,
  );
  const more = hasMoreOrigins ? ' and more' : '';
  return `from ${names.join(', ')}${more}${isIndirect ? ', through a condition' : ''}`;
}
