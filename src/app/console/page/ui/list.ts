import { PAGE_SIZE, type Some } from '../../core/paging.js';
import { go, here, remember } from './address.js';
import { type Child, h } from './dom.js';
import { empty, numeral } from './parts.js';
import { Region } from './region.js';

interface List<Page> {
  /** The prefix of this list's parameters in the address. */
  key: string;
  title: string;
  /** A list without this label has no filter. */
  filterLabel?: string;
  /** A list without this text is hidden while it is empty. */
  whenEmpty?: string;
  /** Controls that stand beside the filter. */
  tools?: Child;
  /** Other parameters of the address that `load` reads. */
  follows?: string[];
  load: (asked: { q: string; from: string }) => Promise<Page>;
  render: (page: Page) => Child;
}

interface Listed extends Some<unknown> {
  /** False if the list has only been counted so far, and may be longer. */
  isTotalFinal?: boolean;
}

/** A list this short is read faster than it is filtered. */
const FEW = 5;

/** A card with a filter, and one page of any number of items. The filter and the page are kept in the address. */
export function pagedList<Page extends Listed>(list: List<Page>): HTMLElement {
  const { key, title, filterLabel, whenEmpty, tools, follows = [], load, render } = list;
  const [filterName, fromName] = [`${key}.q`, `${key}.from`];
  const count = h('span', 'count');
  const filter = h('input', {
    type: 'search',
    hidden: '',
    'data-key': filterName,
    placeholder: filterLabel,
    'aria-label': `${title}: ${filterLabel}`,
    input: () => {
      remember((all) => {
        all.delete(fromName);
        if (filter.value) all.set(filterName, filter.value);
        else all.delete(filterName);
      });
      Region.followAddress();
    },
  });

  const loadPage = async (): Promise<{ page: Page; from: number }> => {
    const { parameters } = here();
    const q = parameters.get(filterName) ?? '';
    const from = Math.max(0, Math.floor(Number(parameters.get(fromName))) || 0);
    if (filter.value !== q) filter.value = q;
    card.toggleAttribute('data-linked', parameters.has(filterName) || parameters.has(fromName));
    const page = await load({ q, from: String(from) });
    if (from === 0 || from < page.total) return { page, from };
    // The list has become shorter since the link was made, so its last page is shown.
    const last = Math.max(0, Math.ceil(page.total / PAGE_SIZE) - 1) * PAGE_SIZE;
    return { page: await load({ q, from: String(last) }), from: last };
  };

  const turnTo = (from: number): void => {
    go((all) => (from > 0 ? all.set(fromName, String(from)) : all.delete(fromName)));
    // The new page is read from its first row. The pager stays on the screen, because it is sticky.
    if (card.getBoundingClientRect().top < 0) card.scrollIntoView();
  };

  const card = h(
    'section',
    { class: 'card list', 'aria-label': title, 'data-list': key, tabindex: -1 },
    h('header', {}, h('h2', {}, title, count), h('div', 'tools', filterLabel && filter, tools)),
  );
  card.hidden = whenEmpty === undefined;
  const region = new Region(
    loadPage,
    ({ page, from }) => {
      const { items, total } = page;
      count.textContent = totalOf(page);
      card.hidden = whenEmpty === undefined && total === 0 && !filter.value;
      filter.hidden = total <= FEW && !filter.value && document.activeElement !== filter;
      return [
        items.length > 0 ? render(page) : empty(filter.value ? 'Nothing matches.' : whenEmpty),
        items.length < total && pager(key, from, page, turnTo),
      ];
    },
    [filterName, fromName, ...follows],
  );
  card.append(region.element);
  return card;
}

/** Scrolls to the list with this key, and takes the keyboard there too. */
export function showList(key: string): void {
  const list = document.querySelector<HTMLElement>(`[data-list="${key}"]`);
  list?.scrollIntoView();
  list?.focus({ preventScroll: true });
}

function totalOf({ total, isTotalFinal = true }: Listed): string {
  return `${isTotalFinal ? '' : 'at least '}${numeral(total)}`;
}

function pager(key: string, from: number, page: Listed, turnTo: (from: number) => void): Child {
  const { items, total } = page;
  // A button with the `disabled` attribute would lose the focus on the first and the last page.
  const step = (label: string, start: number, isPossible: boolean): Child =>
    h(
      'button',
      {
        class: 'button',
        'data-key': `${key}.${label}`,
        'aria-disabled': !isPossible,
        click: () => isPossible && turnTo(start),
      },
      label,
    );
  return h(
    'footer',
    'pager',
    h('span', 'muted', `${numeral(from + 1)}–${numeral(from + items.length)} of ${totalOf(page)}`),
    step('Previous', from - PAGE_SIZE, from > 0),
    step('Next', from + PAGE_SIZE, from + PAGE_SIZE < total),
  );
}
