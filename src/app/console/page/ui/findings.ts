/** Gaps, dead letters and problems, each with what to do about it. */
import type { Problem } from '../../../../engine/problem.js';
import type { Gap } from '../../../../model/gaps.js';
import { withRunId } from '../../../../model/shell.js';
import type { Finding, Source } from '../../core/gap-log.js';
import type { LinkedLetter, Mentions } from '../../core/mentions.js';
import type { Run } from '../../core/run-log.js';
import { linkTo } from './address.js';
import { type Child, h } from './dom.js';
import { counted, numeral, someCard, time } from './parts.js';

/** A remedy may end in a command, in which `RUN` stands for the id of the run. */
export function withCommand(text: string, run = 'RUN'): Child {
  const [, words = text, command] = /^(.* run: )(tributary .*)$/.exec(text) ?? [];
  return [words, command && h('code', {}, withRunId(command, run))];
}

export function remedy(text: string, run?: string): Child {
  return h('p', 'remedy', h('strong', {}, 'What to do '), withCommand(text, run));
}

export function gapText({ subject, message }: Gap): Child {
  return h('p', {}, !message.endsWith(subject) && [h('strong', {}, subject), ': '], message);
}

export function sourceLink({ name, finishedAt, key }: Source): Child {
  const label = [name, ', ', time(finishedAt)];
  return key === undefined ? h('span', 'muted', label) : h('a', { href: linkTo('report', { key }) }, label);
}

export function runLink({ key, definition, kind }: Run): Child {
  return h('a', { href: linkTo('report', { key }) }, `Its run: ${definition}, ${kind}`);
}

export function findingRow(finding: Finding): Child {
  const { code, count, source } = finding;
  return h(
    'div',
    'finding',
    h(
      'div',
      'line',
      h('span', 'code warn', code),
      count > 1 && h('span', 'muted', `× ${numeral(count)}`),
      h('span', 'aside', sourceLink(source)),
    ),
    gapText(finding),
    remedy(finding.remedy, source.id),
  );
}

export function letterRow(letter: LinkedLetter): Child {
  const { code, definition, destination, position, source, subject, message, excerpt, bytes, offset, run } =
    letter;
  return h(
    'div',
    'finding',
    h(
      'div',
      'line',
      h('span', 'code bad', code),
      h(
        'span',
        'aside muted',
        [definition, destination].map((name) => name && `${name}, `),
        time(source.timestamp),
      ),
    ),
    subject === position ? h('p', {}, message) : gapText(letter),
    excerpt && h('pre', {}, excerpt),
    h(
      'p',
      'line small',
      h('a', { href: linkTo('letter', { offset: String(offset) }) }, 'Open the record'),
      run && runLink(run),
      h('span', 'muted', `${position}, ${counted(bytes, 'byte')}`),
    ),
    remedy(letter.remedy),
  );
}

export function problemRow(problem: Problem): Child {
  const { kind, subject, message, since, stages, processes } = problem;
  const places = [stages.length > 0 && `In ${stages.join(', ')}`, ...processes].filter(Boolean);
  return h(
    'div',
    'finding',
    h(
      'div',
      'line',
      h('span', 'code bad', kind),
      h('strong', {}, subject),
      since !== undefined && h('span', 'aside muted', 'Since ', time(since)),
    ),
    h('p', {}, message),
    places.length > 0 && h('p', 'muted small', places.join(' · ')),
    remedy(problem.remedy),
  );
}

export function mentionCards({ gaps, letters }: Mentions): Child {
  return [
    someCard('Gaps that mention it', gaps, findingRow),
    someCard('Dead letters that mention it', letters, letterRow),
  ];
}
