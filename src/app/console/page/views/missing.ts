import type { Answers } from '../../core/answers.js';
import { linkTo } from '../ui/address.js';
import { type Child, h } from '../ui/dom.js';
import { mentionCards } from '../ui/findings.js';
import { badge, card, rows } from '../ui/parts.js';
import { region } from '../ui/region.js';
import { ask, isLive } from '../ui/source.js';
import { runsTable } from './runs.js';

type Mentions = Answers['mentions'];

/** What may explain why a search for `q` does not find a table. */
export function whyMissing(q: string): Child {
  return region(
    () => ask('mentions', { q }),
    (mentions) =>
      h(
        'div',
        'stack',
        mentionCards(mentions),
        mentions.runs.length > 0 && card('Runs', runsTable(mentions.runs)),
        otherCauses(mentions),
      ),
  );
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
