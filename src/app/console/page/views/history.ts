import type { ChangeItem, Mentioned } from '../../../../model/history/answer.js';
import { linkTo } from '../ui/address.js';
import { type Child, h } from '../ui/dom.js';
import { pagedList } from '../ui/list.js';
import { table, time } from '../ui/parts.js';
import { region } from '../ui/region.js';
import { ask } from '../ui/source.js';

/** What changed in a table's columns and lineage, and when. */
export function historyCard(id: string): Child {
  const card = pagedList({
    key: 'history',
    title: 'History',
    filterLabel: 'Filter by column, table or job',
    whenEmpty: 'No change is known.',
    load: (asked) => ask('history', { id, ...asked }),
    render: ({ items }) =>
      table(
        ['When', 'Change', 'Job'],
        items.map((item) => [time(item.at), summaryOf(item), item.job && link(item.job)]),
      ),
  });
  card.append(
    region(
      async () => (await ask('history', { id })).limits,
      (limits) => limits.length > 0 && h('footer', {}, h('span', 'muted', limits.join(' '))),
    ),
  );
  return card;
}

/** The name of a source is a link to it. */
function summaryOf({ summary, source }: ChangeItem): Child {
  if (!source) return summary;
  const start = summary.indexOf(` from ${source.name}`) + ' from '.length;
  return [summary.slice(0, start), link(source), summary.slice(start + source.name.length)];
}

function link({ id, namespace, name }: Mentioned): Child {
  return h('a', { href: linkTo('subject', { id }), title: namespace }, name);
}
