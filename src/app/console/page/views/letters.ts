import { setTitle, type View } from '../ui/address.js';
import { h } from '../ui/dom.js';
import { letterRow } from '../ui/findings.js';
import { pagedList } from '../ui/list.js';
import { heading, rows } from '../ui/parts.js';
import { ask } from '../ui/source.js';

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
