import type { Answers } from '../../core/answers/all.js';
import { linkTo, setTitle, type View } from '../ui/address.js';
import { type Child, h } from '../ui/dom.js';
import { findingRow, problemRow } from '../ui/findings.js';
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
  subjectRow,
  table,
  time,
} from '../ui/parts.js';
import { region } from '../ui/region.js';
import { ask } from '../ui/source.js';

type Overview = Answers['overview'];

export function overviewView(): View {
  setTitle('Overview');
  const problems = region(
    () => ask('problems'),
    (some) => someCard('Problems', some, problemRow),
  );
  const stages = region(() => Promise.all([ask('activity'), ask('problems')]), activity);
  const rest = region(
    () => ask('overview'),
    (overview) => [
      tiles(overview),
      h(
        'div',
        'pair',
        card('Lag per stage', stages),
        h(
          'div',
          'stack',
          someCard('Failing jobs', overview.failing, (job) => subjectRow(job)),
          card('Definitions', definitions(overview)),
          overview.writes.length > 0 && card('Other destinations', writes(overview)),
          someCard('Latest gaps', overview.gaps, findingRow) ||
            card('Latest gaps', empty('No gap needs attention.')),
        ),
      ),
    ],
  );
  return {
    content: [
      heading('Overview', 'Missing a table? Search for its name: gaps and dead letters are searched too.'),
      problems,
      rest,
    ],
  };
}

function tiles({ tables, jobs, edges, letters }: Overview): Child {
  const tile = (label: string, value: string, href: string, tone = ''): Child =>
    h(
      'a',
      { class: `tile ${tone}`, href, 'data-key': label },
      h('span', 'muted', label),
      h('strong', {}, value),
    );
  return h(
    'div',
    'tiles',
    tile('Tables', numeral(tables), linkTo('search')),
    tile('Jobs', numeral(jobs), linkTo('search')),
    tile('Table edges', numeral(edges), linkTo('search')),
    letters &&
      tile(
        'Dead letters',
        numeral(letters.count) + (letters.hasOlder ? '+' : ''),
        linkTo('letters'),
        letters.count > 0 ? 'alarming' : '',
      ),
  );
}

function activity([{ stages, openRuns }, problems]: [Answers['activity'], Answers['problems']]): Child {
  const heldUp = problems.items.flatMap(({ kind, stages }) =>
    kind === 'OUTAGE' || kind === 'STUCK' ? stages : [],
  );
  const state = (stage: string, consumers: number, lag: number): Child => {
    if (heldUp.includes(stage)) return badge('Held up', 'bad');
    if (consumers === 0) return badge('No consumer', lag > 0 ? 'bad' : 'plain');
    return lag > 0 ? badge('Behind', 'info') : badge('Up to date', 'good');
  };
  const cells = stages.map(({ stage, topic, consumers, lag }) => [
    [h('div', 'name', stage), h('div', 'muted small', topic)],
    state(stage, consumers, lag),
    numeral(consumers),
    h('span', lag > 0 ? 'name' : 'muted', numeral(lag)),
  ]);
  return [
    table(['Stage', 'State', '#Consumers', '#Lag'], cells),
    openRuns.length > 0 &&
      rows(openRuns.slice(0, 10), ({ definition, kind, startedAt, read, size }) =>
        h(
          'p',
          'muted',
          `A ${kind} of ${definition} is open since `,
          time(startedAt),
          `, with ${counted(read, 'event')}${size === undefined ? '' : ` of ${numeral(size)}`} read.`,
        ),
      ),
  ];
}

function writes(overview: Overview): Child {
  return table(
    ['Name', 'Last write'],
    overview.writes.map(({ destination, status, finishedAt }) => [
      h('div', 'name', destination),
      h('div', 'line', statusBadge(status), time(finishedAt)),
    ]),
  );
}

function definitions(overview: Overview): Child {
  return table(
    ['Name', 'Mode', 'Last run'],
    overview.definitions.map(({ name, isCrawler, isDryRun, lastRun }) => [
      [h('div', 'name', name), h('div', 'muted small', isCrawler ? 'Dataform' : 'OpenLineage')],
      isDryRun ? badge('Dry run', 'warn') : 'Live',
      lastRun
        ? h(
            'a',
            { class: 'line', href: linkTo('report', { key: lastRun.key }) },
            statusBadge(lastRun.status),
            time(lastRun.finishedAt),
          )
        : h('span', 'muted', 'None yet'),
    ]),
  );
}
