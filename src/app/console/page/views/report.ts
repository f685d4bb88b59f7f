import { groupBy } from '../../../../model/collections.js';
import type { CrawlReport } from '../../../../model/crawl.js';
import type { Removal } from '../../../../model/removal.js';
import type { Report } from '../../../../model/report.js';
import { firstOf } from '../../core/paging.js';
import { linkTo, setTitle, type View } from '../ui/address.js';
import { type Child, h } from '../ui/dom.js';
import { gapText, remedy } from '../ui/findings.js';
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

const MOST_LISTED = 100;

export function reportView(parameters: URLSearchParams): View {
  setTitle('Report');
  return { content: region(() => ask('report', parameters), reportPage) };
}

function reportPage(report: Report): Child {
  const { id, definition, kind, status, dryRun, finishedAt, crawl, removals, heldRemovals } = report;
  return [
    heading(
      [`${definition}, ${kind}`, statusBadge(status), dryRun && badge('Dry run: nothing was written')],
      'Finished ',
      time(finishedAt),
      ` · run ${id}`,
    ),
    tiles(report),
    h(
      'div',
      'pair',
      h(
        'div',
        'stack',
        card('Gaps', gaps(report)),
        someCard('Held back by the cap', firstOf(heldRemovals, MOST_LISTED), removalRow),
        someCard('Removed', firstOf(removals, MOST_LISTED), removalRow),
      ),
      h('div', 'stack', card('Objects', objects(report)), crawl && crawlCards(crawl)),
    ),
  ];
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
      alike.map(gapText),
      remedy(alike[0].remedy, report.id),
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
    someCard('Environments', firstOf(environments, MOST_LISTED), ({ name, actions, isComplete }) =>
      h(
        'div',
        'line',
        name,
        !isComplete && badge('Incomplete', 'warn'),
        h('span', 'aside muted', counted(actions, 'action')),
      ),
    ),
    someCard('Skipped repositories', firstOf(skipped, MOST_LISTED), ({ reason, count, examples }) => [
      h('div', 'name', `${reason} × ${numeral(count)}`),
      h('div', 'muted', examples.join(', ')),
    ]),
    cleanupSkipped && h('p', 'muted small', `Cleanup was skipped: ${cleanupSkipped}.`),
  ];
}
