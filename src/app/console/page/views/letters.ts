import type { Answers } from '../../core/answers/all.js';
import { setTitle, type View } from '../ui/address.js';
import { type Child, h } from '../ui/dom.js';
import { gapText, letterRow, remedy, runLink } from '../ui/findings.js';
import { pagedList } from '../ui/list.js';
import { badge, card, counted, empty, heading, numeral, rows, time } from '../ui/parts.js';
import { region } from '../ui/region.js';
import { ask } from '../ui/source.js';

type Letter = Answers['letter'];

export function lettersView(): View {
  setTitle('Dead letters');
  return {
    content: [
      heading('Dead letters', 'Records that were rejected, and are kept whole. Secrets are masked here.'),
      letterList('Not sent again yet'),
    ],
    update: () => true,
  };
}

/** The pending dead letters: all of them, or those of the run with this key. */
export function letterList(title: string, run?: string): Child {
  return pagedList({
    key: 'letters',
    title,
    filterLabel: 'Name, code or definition',
    whenEmpty: run === undefined ? 'There is no dead letter.' : 'All have been sent again or dismissed.',
    load: (asked) => ask('letters', run === undefined ? asked : { ...asked, run }),
    render: ({ items, hasOlder }) => [
      rows(items, (letter) => letterRow(run === undefined ? letter : { ...letter, run: undefined })),
      hasOlder &&
        h(
          'footer',
          {},
          h('span', 'muted', 'For older ones, run ', h('code', {}, 'tributary dead-letters list')),
        ),
    ],
  });
}

export function letterView(parameters: URLSearchParams): View {
  setTitle('Dead letter');
  const offset = parameters.get('offset') ?? '';
  const content = region(
    () => ask('letter', { offset }),
    (letter) => [title(letter), card('Reason', reason(letter)), card('Record', record(letter))],
  );
  return { content };
}

function title({ id, code, outcome, definition, destination, writtenAt }: Letter): Child {
  return heading(
    [
      `Dead letter ${id}`,
      badge(code, 'bad'),
      outcome && badge(outcome === 'retried' ? 'Sent again' : 'Dismissed', 'good'),
    ],
    'Rejected ',
    time(writtenAt),
    definition && ` · definition ${definition}`,
    destination && ` · destination ${destination}`,
  );
}

function reason(letter: Letter): Child {
  const { id, subject, message, position, run, outcome, destination } = letter;
  const noRun =
    destination === undefined && h('span', 'muted', 'Its run is still open, or is not among the latest.');
  return h(
    'div',
    'finding letter',
    subject === position ? h('p', {}, message) : gapText(letter),
    h('p', 'line small', run ? runLink(run) : noRun, h('span', 'muted', `From ${position}`)),
    !outcome && [
      remedy(letter.remedy),
      h('p', 'muted', 'To give it up, run: ', h('code', {}, `tributary dead-letters dismiss ${id}`)),
    ],
  );
}

function record({ content, bytes, bytesShown, offset }: Letter): Child {
  if (bytes === 0) return empty('The record has no value.');
  const extent =
    bytesShown < bytes
      ? [
          h('strong', {}, `Only the first ${numeral(bytesShown)} of ${counted(bytes, 'byte')} are shown.`),
          ` The topic of dead letters has the whole record at offset ${offset}.`,
        ]
      : `All ${counted(bytes, 'byte')}.`;
  return h(
    'div',
    'finding letter',
    h(
      'p',
      'muted',
      extent,
      ' Secrets are shown as ***, and so are free text and all that follows a word which is not JSON.',
    ),
    h('pre', {}, content),
  );
}
