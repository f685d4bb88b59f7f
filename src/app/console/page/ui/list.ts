import { PAGE_SIZE } from '../../core/answers.js';
import type { Some } from '../../core/paging.js';
import { here, remember } from './address.js';
import { type Child, h } from './dom.js';
import { empty, numeral } from './parts.js';
import { Region } from './region.js';

interface List<Page> {
  /** The prefix of this list's parameters in the address. */
  key: string;
  title: string;
  filterLabel: string;
  whenEmpty: string;
  load: (asked: { q: string; from: string }) => Promise<Page>;
  render: (page: Page) => Child;
}

/** A card with a filter, and one page of any number of items. */
export function pagedList<Page extends Some<unknown>>(list: List<Page>): HTMLElement {
  const { key, title, filterLabel, whenEmpty, load, render } = list;
  const { parameters } = here();
  let from = Math.max(0, Number(parameters.get(`${key}.from`)) || 0);
  const count = h('span', 'count');
  const filter = h('input', {
    type: 'search',
    'data-key': `${key}.q`,
    placeholder: filterLabel,
    'aria-label': `${title}: ${filterLabel}`,
    value: parameters.get(`${key}.q`) ?? '',
    input: () => turnTo(0),
  });
  const turnTo = (start: number): void => {
    from = Math.max(0, start);
    remember(`${key}.q`, filter.value);
    remember(`${key}.from`, from > 0 ? String(from) : '');
    void page.reload();
  };
  const step = (label: string, start: number, isPossible: boolean): Child =>
    h(
      'button',
      {
        class: 'button',
        'data-key': label,
        disabled: isPossible ? undefined : '',
        click: () => turnTo(start),
      },
      label,
    );

  const page = new Region(
    () => load({ q: filter.value, from: String(from) }),
    (answer) => {
      const { items, total } = answer;
      count.textContent = numeral(total);
      filter.hidden = total <= 5 && !filter.value && document.activeElement !== filter;
      const range =
        items.length > 0 && `${numeral(from + 1)}–${numeral(from + items.length)} of ${numeral(total)}`;
      return [
        items.length > 0 ? render(answer) : empty(filter.value || from > 0 ? 'Nothing matches.' : whenEmpty),
        items.length < total &&
          h(
            'footer',
            {},
            h('span', 'muted', range),
            step('Previous', from - PAGE_SIZE, from > 0),
            step('Next', from + PAGE_SIZE, from + PAGE_SIZE < total),
          ),
      ];
    },
  );
  return h(
    'section',
    { class: 'card', 'aria-label': title },
    h('header', {}, h('h2', {}, title, count), filter),
    page.element,
  );
}
