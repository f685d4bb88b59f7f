import type { Answers } from '../../core/answers.js';
import { linkTo, setTitle, type View } from '../ui/address.js';
import { type Child, h, refill } from '../ui/dom.js';
import { mentionCards } from '../ui/findings.js';
import { badge, card, empty, heading, rows, someCard, subjectRow } from '../ui/parts.js';
import { Region } from '../ui/region.js';
import { ask, isLive } from '../ui/source.js';
import { runsTable } from './runs.js';

type Mentions = Answers['mentions'];

export function searchView(first: URLSearchParams): View {
  const title = h('div');
  let q = '';
  const take = (parameters: URLSearchParams): void => {
    q = parameters.get('q')?.trim() ?? '';
    setTitle(q || 'Catalog');
    refill(
      title,
      q
        ? heading(`Results for “${q}”`)
        : heading('Catalog', 'The best connected tables come first. Search to find any other, or a job.'),
    );
  };
  take(first);
  const results = new Region(
    () => Promise.all([ask('catalog', { q }), q ? ask('mentions', { q }) : undefined]),
    found,
  );
  return {
    content: [title, results.element],
    update: (parameters) => {
      take(parameters);
      void results.reload();
      return true;
    },
  };
}

function found([subjects, mentions]: [Answers['catalog'], Mentions | undefined]): Child {
  const none = mentions
    ? 'No table or job of the catalog has this name.'
    : 'The catalog is empty. Tables appear once a live definition has read an event or a crawl.';
  const list =
    someCard('Tables and jobs', subjects, (one) => subjectRow(one)) || card('Tables and jobs', empty(none));
  if (!mentions) return list;
  const others = [mentionCards(mentions), mentions.runs.length > 0 && card('Runs', runsTable(mentions.runs))];
  const [left, right] = subjects.total > 0 ? [[], others] : [others, []];
  return h('div', 'pair', h('div', 'stack', list, left), h('div', 'stack', right, otherCauses(mentions)));
}

/** Lists the reasons for a missing table that leave no gap or dead letter with its name. */
function otherCauses({ ignores, dryRuns }: Mentions): Child {
  const rule = ({ definition, key, pattern, isMatch }: Mentions['ignores'][number]): Child =>
    h(
      'p',
      {},
      h('code', {}, pattern),
      h('span', 'muted', ` in ${key} of ${definition} `),
      isMatch && badge('Matches', 'warn'),
    );
  const cause = (name: string, ...text: Child[]): Child => h('div', 'finding', h('div', 'name', name), text);
  const muted = (...text: Child[]): Child => h('p', 'muted', text);
  const causes = [
    ignores.length > 0 &&
      cause(
        'A rule may ignore it',
        ignores.toSorted((a, b) => Number(b.isMatch) - Number(a.isMatch)).map(rule),
      ),
    dryRuns.length > 0 &&
      cause(
        'Its definition may be a dry run',
        muted(`Nothing from ${dryRuns.join(', ')} reaches the catalog until outputOptions.dryRun is false.`),
      ),
    isLive &&
      cause(
        'Its event may still be waiting',
        muted('See the ', h('a', { href: linkTo('') }, 'lag per stage'), '.'),
      ),
    cause(
      'It may have another name',
      muted(
        'Date shards and partition folders are cut off, and a path that holds a table is that table. Try a part of the name.',
      ),
    ),
    cause(
      'No producer may have named it',
      muted('A table is known only once an event or a crawl mentions it.'),
    ),
  ];
  return card(
    'Not what you were looking for?',
    rows(causes.filter(Boolean), (one) => one),
  );
}
