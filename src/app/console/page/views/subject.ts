import type { Dependency } from '../../../../model/graph/summary.js';
import type { Answers } from '../../core/answers/all.js';
import type { Whereabouts } from '../../core/knowledge.js';
import { here, linkTo, setTitle, type View } from '../ui/address.js';
import { type Child, h, refill } from '../ui/dom.js';
import { gapText, mentionCards, remedy, withCommand } from '../ui/findings.js';
import { GraphCard } from '../graph/card.js';
import { pagedList } from '../ui/list.js';
import { badge, heading, rows, table, type Tone, TYPE_NAMES, urlOf } from '../ui/parts.js';
import { region } from '../ui/region.js';
import { ask } from '../ui/source.js';
import { historyCard } from './history.js';
import { lastActivity } from './last-activity.js';
import { lineageLists } from './lineage.js';
import { readsCards } from './reads.js';
import { tagList } from './tags.js';

type Subject = Answers['subject'];

const OUTCOMES: Record<Whereabouts['outcome'], [string, Tone]> = {
  written: ['In Blindata', 'good'],
  planned: ['Would go to Blindata', 'info'],
  unconfirmed: ['Not confirmed', 'warn'],
  missing: ['Not in Blindata', 'bad'],
  refused: ['Refused', 'bad'],
  gone: ['Gone', 'bad'],
  removed: ['Removed', 'bad'],
  elsewhere: ['No entity', 'plain'],
};

export function subjectView(parameters: URLSearchParams): View {
  const id = parameters.get('id') ?? '';
  const pathId = parameters.get('path');
  const lineage = h('div');
  let column = parameters.get('column') || undefined;
  let showLineage: (() => void) | undefined;
  // These parts load themselves, so they are built once and kept when the subject is shown again.
  let parts: Record<'above' | 'graph' | 'below', Child> | undefined;

  const buildParts = ({ type, title, hasDependencies }: Subject): NonNullable<typeof parts> => {
    const isTable = type === 'dataset';
    const graph = new GraphCard(id);
    showLineage = () => refill(lineage, lineageLists({ id, title, isTable, column }));
    showLineage();
    return {
      above: [pathId && pathNote(pathId, id), lastActivity(id)],
      graph: graph.element,
      below: [
        isTable && [columns(id, graph), readsCards(id)],
        hasDependencies && dependencies(id),
        lineage,
        isTable && historyCard(id),
      ],
    };
  };
  const page = region(
    () => ask('subject', { id }),
    (subject) => {
      if (subject.table) {
        location.replace(linkTo('subject', { id: subject.table.id, path: id, ...(column && { column }) }));
        return undefined;
      }
      setTitle(subject.title);
      parts ??= buildParts(subject);
      return [
        heading(
          subject.name,
          `${TYPE_NAMES[subject.type]} in ${subject.namespace}`,
          subject.description && ` · ${subject.description}`,
        ),
        tagList(subject),
        parts.above,
        h('section', { class: 'card', 'aria-label': 'In Blindata' }, verdicts(subject)),
        parts.graph,
        mentionCards(subject),
        parts.below,
      ];
    },
  );
  const update = (next: URLSearchParams): boolean => {
    if (next.get('id') !== id) return false;
    const before = column;
    column = next.get('column') || undefined;
    if (column !== before) showLineage?.();
    return true;
  };
  return { content: page, update };
}

/** Tells a user who asked for a storage path why this is the page of a table. */
function pathNote(pathId: string, tableId: string): Child {
  return region(
    () => ask('subject', { id: pathId }),
    (path) =>
      path.table?.id === tableId && h('p', {}, 'The path ', h('code', {}, urlOf(path)), ' holds this table.'),
  );
}

function verdicts({ whereabouts }: Subject): Child {
  if (whereabouts.length === 0)
    return rows(['Lineage or a query names it, but nothing has described it, so it has no entity.'], (text) =>
      h('div', 'line', badge(...OUTCOMES.elsewhere), text),
    );
  return rows(whereabouts, ({ definition, outcome, explanation, place, gap }) => {
    const steps =
      place && [place.system ?? 'its System', place.schema, place.name].map((step) => h('span', {}, step));
    const isFine = outcome === 'written' || outcome === 'planned';
    return h(
      'div',
      'finding',
      h(
        'div',
        'line',
        badge(...OUTCOMES[outcome]),
        steps && h('span', { class: 'place', title: 'System, schema and name' }, steps),
        gap && h('span', 'code warn', gap.code),
        h('span', 'aside muted', `Definition ${definition}`, isFine && `, ${explanation}`),
      ),
      !isFine && h('p', {}, withCommand(explanation)),
      gap && [gapText(gap), remedy(gap.remedy)],
    );
  });
}

function columns(id: string, graph: GraphCard): Child {
  // The link keeps this list's filter and page. If the column is traced already, the address does not change.
  const traceLink = (column: string): Child => {
    const kept = [...here().parameters].filter(([name]) => name.startsWith('columns.'));
    const href = linkTo('subject', { id, column, ...Object.fromEntries(kept) });
    return h(
      'a',
      { href, title: 'Trace this column', click: () => href === location.hash && graph.reveal() },
      column,
    );
  };
  return pagedList({
    key: 'columns',
    title: 'Columns',
    filterLabel: 'Filter by name',
    whenEmpty: 'No column is known.',
    load: (asked) => ask('columns', { id, ...asked }),
    render: ({ items }) =>
      table(
        ['Name', 'Type', '~Description'],
        items.map(({ name, type, description, isGone, ...tagged }) => [
          isGone ? h('s', 'muted', name) : traceLink(name),
          isGone ? badge('Gone', 'bad') : [h('span', 'muted', type), tagList(tagged)],
          description,
        ]),
      ),
  });
}

function dependencies(id: string): Child {
  const task = ({ name, id: taskId }: Dependency['first']): Child =>
    taskId && taskId !== id ? h('a', { href: linkTo('subject', { id: taskId }) }, name) : name;
  return pagedList({
    key: 'dependencies',
    title: 'Task dependencies',
    filterLabel: 'Filter by name',
    whenEmpty: 'No producer has stated any.',
    load: (asked) => ask('dependencies', { id, ...asked }),
    render: ({ items }) =>
      table(
        ['Runs first', 'Runs next'],
        items.map(({ first, next }) => [task(first), task(next)]),
      ),
  });
}
