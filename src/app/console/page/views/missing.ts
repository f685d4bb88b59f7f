import type { Answers } from '../../core/answers/all.js';
import type { Explanation } from '../../core/answers/missing.js';
import { linkTo } from '../ui/address.js';
import { type Child, h } from '../ui/dom.js';
import { gapText, mentionCards, remedy, sourceLink, withCommand } from '../ui/findings.js';
import { badge, card, rows, someCard, time } from '../ui/parts.js';
import { region } from '../ui/region.js';
import { ask, isLive } from '../ui/source.js';
import { runsTable } from './runs.js';

type Missing = Answers['mentions'];

const BUILT_IN_RULES: Record<string, string | undefined> = {
  internal: 'An engine made it for itself, as a log, a checkpoint, a staging folder or a temporary result.',
  subfolder: "It is a working folder or a data file inside a table's folder.",
};

/** What may explain why a search for `q` does not find a table. */
export function whyMissing(q: string): Child {
  return region(
    () => ask('mentions', { q }),
    (missing) => {
      const { omissions, runs } = missing;
      const title = omissions.areSimilar ? 'Similar names that a rule left out' : 'Left out by a rule';
      return h(
        'div',
        'stack',
        someCard(title, omissions, omissionRow),
        someCard('Rejected events that mention it', missing.rejections, rejectionRow),
        mentionCards(missing),
        runs.length > 0 && card('Runs', runsTable(runs)),
        omissions.areSimilar && otherCauses(missing),
      );
    },
  );
}

function omissionRow({ ref, job, catalogedAs, rules, steps, source }: Explanation): Child {
  const what = `${ref?.type === 'job' ? 'Job' : 'Table'} in ${ref?.namespace}`;
  const searchLink = (q: string): Child => h('a', { href: linkTo('search', { q }) }, q);
  return h(
    'div',
    'finding',
    h('div', 'line', h('span', 'name', ref?.name), h('span', 'aside', sourceLink(source))),
    h('p', 'muted small', what, job && `, named by the job ${job.name} in ${job.namespace}`),
    rules.map((rule) => h('p', {}, ruleText(rule), rule.note && [' ', badge(rule.note, 'info')])),
    catalogedAs && h('p', {}, 'It is cataloged as ', searchLink(catalogedAs), '.'),
    steps.length > 0
      ? h(
          'div',
          'remedy',
          h('strong', {}, catalogedAs ? 'To catalog it under this name' : 'To bring it back'),
          h(
            'ol',
            'steps',
            steps.map((step) => h('li', {}, withCommand(step))),
          ),
        )
      : h('p', 'muted', 'This rule is built in, and no setting changes it.'),
  );
}

function rejectionRow(rejection: Missing['rejections']['items'][number]): Child {
  const code = h('span', 'code bad', rejection.code);
  return h('div', 'finding', h('div', 'line', code), gapText(rejection), remedy(rejection.remedy));
}

function ruleText({ key, value }: Explanation['rules'][number]): Child {
  const [setting, pattern] = [key, value].map((text) => h('code', {}, text));
  switch (key) {
    case 'allowedJobNamespaces':
      return ['The job namespace ', pattern, ' is not in ', setting, '.'];
    case 'ignoredJobs':
      return ['The job matches ', pattern, ' in ', setting, '.'];
    case 'ignoredNamespaces':
      return ['Its namespace matches ', pattern, ' in ', setting, '.'];
    case 'builtInRewrites':
      return ['Its name is changed by ', h('code', {}, `${key}.${value}`), '.'];
    case 'builtIn':
      return BUILT_IN_RULES[value];
    case 'ignoredDatasets':
    case 'nameRewrites':
      return ['Its name matches ', pattern, ' in ', setting, '.'];
  }
}

/** The reasons for a missing table that leave no record with its name. */
function otherCauses({ limits, since, dryRuns, letters, rejections }: Missing): Child {
  const cause = (name: string, ...text: Child[]): Child => h('div', 'finding', h('div', 'name', name), text);
  const muted = (...text: Child[]): Child => h('p', 'muted', text);
  const causes = [
    limits.length > 0 &&
      cause(
        'This answer may be incomplete',
        limits.map((limit) => muted(withCommand(limit))),
      ),
    letters.total + rejections.total === 0 &&
      cause(
        'No rule is known to have left it out',
        muted('A table is known only once an event or a crawl mentions it, so it may never have been sent.'),
        isLive &&
          since &&
          muted(
            'The reports reach back to ',
            time(since),
            withCommand(
              '. To record what rules left out of older events, run: tributary replay --from source',
            ),
          ),
      ),
    dryRuns.length > 0 &&
      cause(
        'Its definition may be a dry run',
        muted(`Nothing from ${dryRuns.join(', ')} reaches the catalog until outputOptions.dryRun is false.`),
      ),
    isLive &&
      cause(
        'Its event may still be waiting',
        muted(
          'What a run leaves out is known once it ends. See the ',
          h('a', { href: linkTo('') }, 'lag and the open runs'),
          '.',
        ),
      ),
    cause(
      'It may have another name',
      muted(
        'Partition folders are cut off, and a path that holds a table is that table. Try a part of the name.',
      ),
    ),
  ];
  return card(
    'Not what you were looking for?',
    rows(causes.filter(Boolean), (one) => one),
  );
}
