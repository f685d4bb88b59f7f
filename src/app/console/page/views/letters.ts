import { setTitle, type View } from '../address.js';
import { h } from '../dom.js';
import { letterRow } from '../findings.js';
import { pagedList } from '../list.js';
import { heading, rows } from '../parts.js';
import { ask } from '../source.js';

export function lettersView(): View {
  setTitle('Dead letters');
  const list = pagedList({
    key: 'letters',
    title: 'Not sent again yet',
    filterLabel: 'Name, code or definition',
    whenEmpty: 'There is no dead letter.',
    load: (asked) => ask('letters', asked),
    render: ({ items, hasOlder }) => [
      rows(items, letterRow),
      hasOlder &&
        h(
          'footer',
          {},
          h('span', 'muted', 'For older ones, run ', h('code', {}, 'tributary dead-letters list')),
        ),
    ],
  });
  return {
    content: [
      heading('Dead letters', 'Records that were rejected, and are kept whole. Secrets are masked here.'),
      list,
    ],
  };
}
