import type { Dependency, Direction } from '../../../../model/graph/summary.js';
import type { Answers } from '../../core/answers.js';
import type { Whereabouts } from '../../core/knowledge.js';
import { linkTo, setTitle, type View } from '../ui/address.js';
import { type Child, h } from '../ui/dom.js';
import { gapText, mentionCards, remedy, withCommand } from '../ui/findings.js';
import { GraphCard } from '../graph/card.js';
import { pagedList } from '../ui/list.js';
import { badge, heading, rows, statedBy, subjectLink, subjectRow, table, type Tone } from '../ui/parts.js';
import { region } from '../ui/region.js';
import { ask } from '../ui/source.js';
import { lastActivity } from './last-activity.js';
import { readsCards } from './reads.js';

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
  let graph: GraphCard | undefined;
  let activity: Child;
  let lists: Child;
  const page = region(
    () => ask('subject', { id }),
    (subject) => {
      setTitle(subject.title);
      graph ??= new GraphCard(id);
      activity ??= lastActivity(id);
      lists ??= [
        subject.type === 'dataset' && [columns(id), readsCards(id)],
        subject.hasDependencies && dependencies(id),
        h('div', 'pair', neighbours(id, 'up'), neighbours(id, 'down')),
      ];
      const kind = subject.type === 'job' ? 'Job' : 'Table';
      return [
        heading(
          subject.name,
          `${kind} in ${subject.namespace}`,
          subject.description && ` · ${subject.description}`,
        ),
        activity,
        h('section', { class: 'card', 'aria-label': 'In Blindata' }, verdicts(subject)),
        graph.element,
        mentionCards(subject),
        lists,
      ];
    },
  );
  return {
    content: page,
    update: (next) => {
      if (next.get('id') !== id) return false;
      graph?.update();
      return true;
    },
  };
}

function verdicts({ whereabouts, table: held }: Subject): Child {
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
      !isFine && h('p', {}, withCommand(explanation), held && [' See ', subjectLink(held), '.']),
      gap && [gapText(gap), remedy(gap.remedy)],
    );
  });
}

function columns(id: string): Child {
  return pagedList({
    key: 'columns',
    title: 'Columns',
    filterLabel: 'Filter by name',
    whenEmpty: 'No column is known.',
    load: (asked) => ask('columns', { id, ...asked }),
    render: ({ items }) =>
      table(
        ['Name', 'Type', '~Description'],
        items.map(({ name, type, description, isGone }) => [
          isGone
            ? h('s', 'muted', name)
            : h('a', { href: linkTo('subject', { id, column: name }), title: 'Trace this column' }, name),
          isGone ? badge('Gone', 'bad') : h('span', 'muted', type),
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

function neighbours(id: string, direction: Direction): Child {
  const side = direction === 'up' ? 'Upstream' : 'Downstream';
  return pagedList({
    key: direction,
    title: side,
    filterLabel: 'Filter by name',
    whenEmpty: `Nothing is known ${side.toLowerCase()}.`,
    load: (asked) => ask('neighbours', { id, direction, ...asked }),
    render: ({ items }) =>
      rows(items, (one) =>
        subjectRow(
          one,
          one.statedBy.map((stated) => statedBy(stated, [id, one.id])),
        ),
      ),
  });
}
