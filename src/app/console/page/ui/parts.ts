/** The pieces that several views are made of. */
import type { Named, Statement } from '../../../../model/graph/summary.js';
import type { Report } from '../../../../model/report.js';
import type { Some } from '../../core/paging.js';
import { linkTo } from './address.js';
import { type Child, h, icon } from './dom.js';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

const STATUSES: Record<Report['status'], [string, Tone]> = {
  SUCCESS: ['Success', 'good'],
  WARNING: ['Warning', 'warn'],
  ERROR: ['Error', 'bad'],
};

export const TYPE_NAMES: Record<Named['type'], string> = { dataset: 'Table', job: 'Job', check: 'Check' };

export function numeral(count: number): string {
  return count.toLocaleString('en');
}

export function counted(count: number, noun: string): string {
  return `${numeral(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function badge(text: string, tone: Tone = 'plain'): Child {
  return h('span', `badge ${tone}`, text);
}

export function statusBadge(status: Report['status']): Child {
  return badge(...STATUSES[status]);
}

export function time(at: string | number): Child {
  const date = new Date(at);
  if (Number.isNaN(date.getTime())) return 'at an unknown time';
  const exact = date.toISOString();
  return h(
    'time',
    { datetime: exact, title: exact },
    date.toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' }),
  );
}

export function heading(title: Child, ...below: Child[]): Child {
  return h('header', 'heading', h('h1', {}, title), below.length > 0 && h('p', 'muted', below));
}

export function card(title: Child, ...content: Child[]): HTMLElement {
  return h('section', 'card', h('header', {}, h('h2', {}, title)), content);
}

/** A card of the first items, or nothing if there is none. */
export function someCard<T>(title: string, { items, total }: Some<T>, render: (item: T) => Child): Child {
  return (
    total > 0 &&
    card(
      [title, h('span', 'count', numeral(total))],
      rows(items, render),
      total > items.length &&
        h('footer', {}, h('span', 'muted', `The first ${items.length} of ${numeral(total)}`)),
    )
  );
}

export function rows<T>(items: readonly T[], render: (item: T) => Child): Child {
  return h(
    'ul',
    'rows',
    items.map((item) => h('li', {}, render(item))),
  );
}

export function empty(text: Child): Child {
  return h('div', 'empty', h('p', {}, text));
}

/** A heading that starts with `#` marks a column of numbers; `~` marks one that a narrow screen hides. */
export function table(heads: readonly string[], cells: readonly Child[][]): Child {
  const classOf = (column: number): string =>
    ({ '#': 'number', '~': 'optional' })[heads[column]?.[0] ?? ''] ?? '';
  const head = heads.map((text, column) =>
    h('th', { class: classOf(column), scope: 'col' }, text.replace(/^[#~]/, '')),
  );
  const body = cells.map((row) =>
    h(
      'tr',
      {},
      row.map((cell, column) => h('td', classOf(column), cell)),
    ),
  );
  return h('div', 'scrolls', h('table', {}, h('thead', {}, h('tr', {}, head)), h('tbody', {}, body)));
}

export function subjectLink({ id, name }: Named): Child {
  return h('a', { href: linkTo('subject', { id }) }, name);
}

/** A long name wraps after a dot or a slash, and not within a word. */
export function breakable(text: string): Child {
  return text.split(/(?<=[./])/).map((part) => [part, h('wbr')]);
}

/** A name whose last part stands out, because the names in a list mostly begin alike. */
export function qualifiedName(name: string): Child {
  const last = name.lastIndexOf(name.includes('/') ? '/' : '.', name.length - 2) + 1;
  return [h('span', 'qualifier', breakable(name.slice(0, last))), name.slice(last)];
}

export function urlOf({ namespace, name }: Named): string {
  return `${namespace}${namespace.includes('://') ? '' : ':'}/${name.replace(/^\//, '')}`;
}

/** What is wrong with a table or job, if anything. */
export function stateOf({ isGone, isRemoved, isFailing }: Named): string | undefined {
  if (isRemoved) return isGone ? 'Gone' : 'Removed';
  return isFailing ? 'Failing' : undefined;
}

export function stateBadge(named: Named): Child {
  const state = stateOf(named);
  return state && badge(state, 'bad');
}

export function subjectRow(named: Named, ...below: Child[]): Child {
  const link = h('a', { href: linkTo('subject', { id: named.id }) }, qualifiedName(named.name));
  return typedRow(named.type, [link, stateBadge(named)], named.namespace, below);
}

export function typedRow(type: Named['type'], name: Child, namespace: string, below: Child): Child {
  return h(
    'div',
    `subject ${type}`,
    h('span', { class: 'mark', title: TYPE_NAMES[type] }, icon(type)),
    h('div', {}, h('div', 'name', name), h('div', 'muted', namespace), below),
  );
}

/** Who stated an edge. The job is left out if it is one of `obvious`. */
export function statedBy({ definition, owner, producers }: Statement, obvious: string[] = []): Child {
  const pair = (term: string, value: Child): Child => [h('dt', {}, term), h('dd', {}, value)];
  const named = producers.map((producer) => h('div', {}, producer));
  const unnamed = owner.namespace.startsWith('dataform://')
    ? 'Dataform crawl'
    : h('span', 'muted', 'Not recorded');
  return h(
    'dl',
    'stated',
    !obvious.includes(owner.id) && pair(owner.type === 'job' ? 'Job' : 'Dataset', subjectLink(owner)),
    pair('Producer', named.length > 0 ? named : unnamed),
    pair('Definition', definition),
  );
}
