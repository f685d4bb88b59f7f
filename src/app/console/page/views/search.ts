import { setTitle, type View } from '../ui/address.js';
import { h, refill } from '../ui/dom.js';
import { pagedList } from '../ui/list.js';
import { heading, rows, subjectRow, urlOf } from '../ui/parts.js';
import { ask } from '../ui/source.js';
import { whyMissing } from './missing.js';

const queryIn = (parameters: URLSearchParams): string => parameters.get('q')?.trim() ?? '';

export function searchView(parameters: URLSearchParams): View {
  let q = queryIn(parameters);
  const results = pagedList({
    key: 'results',
    title: 'Tables and jobs',
    whenEmpty: q
      ? 'No table or job of the catalog has this name.'
      : 'The catalog is empty. Tables appear once a live definition has read an event or a crawl.',
    follows: ['q'],
    load: ({ from }) => ask('catalog', { q, from }),
    render: ({ items }) =>
      rows(items, ({ path, ...one }) =>
        subjectRow(one, path && h('div', 'muted small', `Stored at ${urlOf(path)}`)),
      ),
  });
  if (!q) {
    setTitle('Catalog');
    return { content: [heading('Catalog', 'The best connected tables come first.'), results] };
  }

  // The list stays in place while the user types, so that it does not flicker.
  const title = h('div');
  const causes = h('div');
  const update = (next: URLSearchParams): boolean => {
    q = queryIn(next);
    if (!q) return false;
    setTitle(q);
    refill(title, heading(`Results for “${q}”`));
    refill(causes, whyMissing(q));
    return true;
  };
  update(parameters);
  return { content: [title, h('div', 'pair', results, causes)], update };
}
