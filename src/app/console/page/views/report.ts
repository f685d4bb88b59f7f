import { groupBy } from '../../../../model/collections.js';
import type { CrawlReport } from '../../../../model/crawl.js';
import type { Removal } from '../../../../model/removal.js';
import type { Answers } from '../../core/answers/all.js';
import { firstOf, pageOf } from '../../core/paging.js';
import { matcherOf } from '../../core/search.js';
import { linkTo, setTitle, type View } from '../ui/address.js';
import { type Child, h } from '../ui/dom.js';
import { gapText, remedy } from '../ui/findings.js';
import { pagedList } from '../ui/list.js';
import {
  badge,
  card,
  counted,
  empty,
  heading,
  numeral,
  rows,
  someCard,
  statusBadge,
  table,
  time,
} from '../ui/parts.js';
import { region } from '../ui/region.js';
import { ask } from '../ui/source.js';
import { letterList } from './letters.js';

type Report = Answers['report'];

export function reportView(parameters: URLSearchParams): View {
  setTitle('Report');
  const key = parameters.get('key') ?? '';
  // The lists are built once, so that they keep their place when the rest of the page changes.
  let lists: Child;
  let letters: Child;
  let crawl: Child;
  const content = region(
    () => ask('report', { key }),
    (report) => {
      const { counts } = report;
      lists ??= [
        counts.held > 0 && removalList(key, 'held', 'Held back by the cap'),
        counts.removed > 0 && removalList(key, 'removed', 'Removed'),
      ];
      letters ||= counts.letters > 0 && letterList('Dead letters', key);
      crawl ??= report.crawl && crawlCards(report.crawl);
      return [
        title(report),
        tiles(report),
        h(
          'div',
          'pair',
          h('div', 'stack', card('Gaps', gaps(report)), lists, letters),
          h('div', 'stack', card('Objects', objects(report)), crawl),
        ),
      ];
    },
  );
  return { content, update: (next) => next.get('key') === key };
}

function title({ id, definition, kind, status, dryRun, finishedAt }: Report): Child {
  return heading(
    [`${definition}, ${kind}`, statusBadge(status), dryRun && badge('Dry run: nothing was written')],
    'Finished ',
    time(finishedAt),
    ` · run ${id}`,
  );
}

function removalList(key: string, list: 'held' | 'removed', name: string): Child {
  return pagedList({
    key: list,
    title: name,
    filterLabel: 'Name, namespace or reason',
    whenEmpty: 'There is none.',
    load: (asked) => ask('removals', { key, list, ...asked }),
    render: ({ items }) => rows(items, removalRow),
  });
}

function tiles({ kind, events, skippedEvents, gaps }: Report): Child {
  const tile = (label: string, count: number): Child =>
    h('div', 'tile', h('span', 'muted', label), h('strong', {}, numeral(count)));
  return h(
    'div',
    'tiles',
    tile(kind === 'crawl' ? 'Records read' : 'Events read', events.read),
    tile('Accepted', events.accepted),
    tile(
      skippedEvents > 0 ? `Rejected (${numeral(skippedEvents)} of other teams)` : 'Rejected',
      events.rejected,
    ),
    tile('Gaps', totalOf(gaps)),
  );
}

function totalOf(gaps: Report['gaps']): number {
  return gaps.reduce((sum, { count }) => sum + count, 0);
}

function gaps(report: Report): Child {
  if (report.gaps.length === 0) return empty('The run left nothing out.');
  return rows([...groupBy(report.gaps, ({ code }) => code)], ([code, alike]) =>
    h(
      'div',
      'finding',
      h('div', 'line', h('span', 'code warn', code), h('span', 'muted', `× ${numeral(totalOf(alike))}`)),
      alike.map((gap) => [gapText(gap), gap.mended && h('p', 'mended', badge('Mended', 'good'), gap.mended)]),
      alike.some(({ mended }) => !mended) && remedy(alike[0].remedy, report.id),
    ),
  );
}

function objects(report: Report): Child {
  const cells = Object.entries(report.objects)
    .map(([kind, { created, updated, unchanged, removed }]) => ({
      kind,
      counts: [created, updated, unchanged, removed],
    }))
    .filter(({ counts }) => counts.some(Boolean))
    .map(({ kind, counts }) => [
      h('span', 'capital', kind),
      ...counts.map((count) => h('span', count > 0 ? '' : 'muted', numeral(count))),
    ]);
  return cells.length > 0
    ? table(['Kind', '#Created', '#Updated', '#Unchanged', '#Removed'], cells)
    : empty('The run touched no object.');
}

function removalRow({ ref, reason, parts, runs, entity }: Removal): Child {
  const only = runs
    ? 'results'
    : parts?.map((part) => (part === 'scripts' ? 'SQL' : 'table flows')).join(' and ');
  return [
    h(
      'div',
      'line',
      h('a', { href: linkTo('search', { q: ref.name }) }, ref.name),
      h('span', 'aside code plain', reason),
    ),
    h('div', 'muted', ref.namespace, only && `, only its ${only}`, entity && `, in ${entity.system.name}`),
  ];
}

function crawlCards({ environments, skipped, cleanupSkipped }: CrawlReport): Child {
  return [
    environments.length > 0 &&
      pagedList({
        key: 'environments',
        title: 'Environments',
        filterLabel: 'Filter by name',
        whenEmpty: 'There is none.',
        load: (asked) => {
          const matches = matcherOf(asked.q);
          return Promise.resolve(
            pageOf(
              environments.filter(({ name }) => matches(name)),
              new URLSearchParams(asked),
            ),
          );
        },
        render: ({ items }) =>
          rows(items, ({ name, actions, isComplete }) =>
            h(
              'div',
              'line',
              name,
              !isComplete && badge('Incomplete', 'warn'),
              h('span', 'aside muted', counted(actions, 'action')),
            ),
          ),
      }),
    someCard('Skipped repositories', firstOf(skipped, Infinity), ({ reason, count, examples }) => [
      h('div', 'name', `${reason} × ${numeral(count)}`),
      h('div', 'muted', examples.join(', ')),
    ]),
    cleanupSkipped && h('p', 'muted small', `Cleanup was skipped: ${cleanupSkipped}.`),
  ];
}
