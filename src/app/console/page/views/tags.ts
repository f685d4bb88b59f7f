import type { DetailedColumn, ShownInheritedTag } from '../../../../model/graph/summary.js';
import { linkTo } from '../ui/address.js';
import { type Child, h } from '../ui/dom.js';
import { badge } from '../ui/parts.js';

/** The tags of a table or a column: its own, and then each inherited one with its origins. */
export function tagList({
  tags = [],
  inheritedTags = [],
}: Pick<DetailedColumn, 'tags' | 'inheritedTags'>): Child {
  if (tags.length + inheritedTags.length === 0) return undefined;
  return h(
    'div',
    'tags',
    tags.map((tag) => badge(tag)),
    inheritedTags.map(inherited),
  );
}

function inherited({ tag, origins, hasMoreOrigins, isIndirect }: ShownInheritedTag): Child {
  const links = origins.map(({ id, name, column }, index) => [
    index > 0 && ', ',
    h(
      'a',
      { href: linkTo('subject', column ? { id, column } : { id }) },
      column ? `${name}.${column}` : name,
    ),
  ]);
  return h(
    'div',
    'inherited',
    badge(tag, 'warn'),
    ' inherited from ',
    links,
    hasMoreOrigins && ' and more',
    isIndirect && ', through a condition',
  );
}
