import type { Run } from '../../core/run-log.js';
import { linkTo, setTitle, type View } from '../ui/address.js';
import { type Child, h } from '../ui/dom.js';
import { pagedList } from '../ui/list.js';
import { heading, numeral, statusBadge, table, time } from '../ui/parts.js';
import { ask } from '../ui/source.js';

export function runsView(): View {
  setTitle('Runs');
  const list = pagedList({
    key: 'runs',
    title: 'Latest runs',
    filterLabel: 'Definition, status or code',
    whenEmpty: 'No run has finished yet.',
    load: (asked) => ask('runs', asked),
    render: ({ items }) => runsTable(items),
  });
  return { content: [heading('Runs', 'Each batch, crawl and window of a stream ends in one report.'), list] };
}

export function runsTable(runs: readonly Run[]): Child {
  return table(
    ['Run', 'Status', '~Gaps', '#Read', '#Rejected'],
    runs.map(({ key, definition, kind, dryRun, status, finishedAt, codes, events }) => [
      [
        h('a', { class: 'name', href: linkTo('report', { key }) }, `${definition}, ${kind}`),
        h('div', 'muted small', time(finishedAt), dryRun && ', dry run'),
      ],
      statusBadge(status),
      h(
        'div',
        'line',
        codes.map((code) => h('span', 'code plain', code)),
      ),
      numeral(events.read),
      h('span', events.rejected > 0 ? 'name' : 'muted', numeral(events.rejected)),
    ]),
  );
}
