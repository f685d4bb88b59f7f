import type { CurrentReads } from '../../../../model/reads.js';
import { PAGE_SIZE } from '../../core/paging.js';
import { matcherOf } from '../../core/search.js';
import { type Child, h } from '../ui/dom.js';
import { pagedList } from '../ui/list.js';
import { counted, numeral, table, time } from '../ui/parts.js';
import { region } from '../ui/region.js';
import { ask } from '../ui/source.js';

/** How much queries read a table and its columns, from BigQuery's job history. It is empty if no read is known. */
export function readsCards(id: string): Child {
  return region(
    async () => (await ask('lastActivity', { id })).reads ?? null,
    (reads) => reads && h('div', 'stack', summary(reads), reads.columns.length > 0 && columnsRead(reads)),
  );
}

function summary({
  count,
  lastReadAt,
  since,
  serviceAccounts,
  people,
  withUnknownColumns,
}: CurrentReads): Child {
  const firstDay = new Date(since / 1000).toISOString().slice(0, 10);
  const unknown = withUnknownColumns > 0 ? `, ${numeral(withUnknownColumns)} with unknown columns` : '';
  const readers =
    people > 0
      ? [...serviceAccounts, `up to ${numeral(people)} ${people === 1 ? 'person' : 'people'} a day`]
      : serviceAccounts;
  return h(
    'section',
    { class: 'card last-activity', 'aria-label': 'Last read' },
    h(
      'div',
      'line',
      h('h2', {}, 'Last read'),
      time(lastReadAt / 1000),
      h('span', 'muted', `${counted(count, 'read')} since ${firstDay}${unknown}`),
      readers.length > 0 && h('span', 'aside muted', `By ${readers.join(', ')}`),
    ),
  );
}

function columnsRead({ columns }: CurrentReads): Child {
  return pagedList({
    key: 'reads',
    title: 'Reads by column',
    filterLabel: 'Filter by name',
    whenEmpty: 'No query has named a column.',
    load: ({ q, from }) => {
      const matches = matcherOf(q);
      const found = columns.filter(({ name }) => matches(name));
      return Promise.resolve({
        items: found.slice(Number(from), Number(from) + PAGE_SIZE),
        total: found.length,
      });
    },
    render: ({ items }) =>
      table(
        ['Name', '#Reads', 'Last read'],
        items.map(({ name, count, lastReadAt }) => [name, numeral(count), time(lastReadAt / 1000)]),
      ),
  });
}
