/** The whole of what is upstream and downstream of a table, a job or a column. */
import { labelOf } from '../../../../model/graph/answer-rows.js';
import type { Described, Item, PathStep, Unknown } from '../../../../model/graph/answer.js';
import type { Direction, Statement } from '../../../../model/graph/summary.js';
import type { Answers } from '../../core/answers/all.js';
import { go, here, linkTo } from '../ui/address.js';
import { type Child, h } from '../ui/dom.js';
import { pagedList } from '../ui/list.js';
import { badge, breakable, qualifiedName, rows, statedBy, time, typedRow } from '../ui/parts.js';
import { ask } from '../ui/source.js';
import { RUN_STATES } from './last-activity.js';
import { csvButton } from './lineage-csv.js';

const SIDES = {
  up: { title: 'Upstream', question: 'trace' },
  down: { title: 'Downstream', question: 'impact' },
} as const;
const TYPES = { DATASET: 'dataset', JOB: 'job', CHECK: 'check' } as const;

/** The two lists of one side ask for their first pages in the same words, so that one request serves both. */
const FIRST_PAGE = { q: '', from: '0', unknownFrom: '0' };

export interface LineageStart {
  id: string;
  title: string;
  isTable: boolean;
  column?: string;
}

export function lineageLists(start: LineageStart): Child {
  return h('div', 'pair', side(start, 'up'), side(start, 'down'));
}

function side({ id, title: name, isTable, column }: LineageStart, direction: Direction): Child {
  const { title, question } = SIDES[direction];
  const columnsName = `${direction}.columns`;
  const withColumns = (): boolean => column !== undefined || here().parameters.has(columnsName);
  const load = (asked: Record<string, string>): Promise<Answers['impact']> =>
    ask(question, { id, ...(column && { column }), columns: String(withColumns()), ...FIRST_PAGE, ...asked });

  const flipColumns = (): void =>
    go((all) => {
      all.delete(`${direction}.from`);
      if (withColumns()) all.delete(columnsName);
      else all.set(columnsName, 'yes');
    });
  const columnsButton = h('button', { class: 'button', click: flipColumns }, 'With columns');
  const whole = column === undefined ? title : `${title} of ${column}`;
  const filename = [question, name, column].filter(Boolean).join('-');

  const unknown = pagedList({
    key: `${direction}.unknown`,
    title: `${title}, column lineage unknown`,
    follows: [columnsName],
    load: async ({ from }) => {
      if (!withColumns()) return { items: [], total: 0 };
      const {
        unknown: items,
        unknownTotal: total,
        isTotalFinal,
      } = await load({ unknownFrom: from, fresh: 'true' });
      return { items, total, isTotalFinal };
    },
    render: ({ items }) => rows(items, unknownRow),
  });
  const list = pagedList({
    key: direction,
    title: whole,
    filterLabel: 'Filter by name',
    whenEmpty: `Nothing is known ${title.toLowerCase()}.`,
    tools: [isTable && column === undefined && columnsButton, csvButton(filename, load)],
    follows: [columnsName],
    load: (asked) => {
      columnsButton.ariaPressed = String(withColumns());
      return load({ ...asked, fresh: 'true' });
    },
    render: ({ items, statedBy }) =>
      rows(items, (item) =>
        itemRow(item, direction, item.field === undefined ? statedBy[item.id] : undefined),
      ),
  });
  return h('div', 'stack lineage', unknown, list);
}

function linkOf({ id, field }: Pick<PathStep, 'id' | 'field'>, text: Child): Child {
  return h('a', { href: linkTo('subject', field === undefined ? { id } : { id, column: field }) }, text);
}

/** A Dataform action has the name of its table, which need not be said twice. */
function madeBy({ job, fullName }: Pick<PathStep, 'job' | 'fullName'>, verb: string): Child {
  return job && [verb, ' by ', linkOf(job, job.name === fullName ? 'its action' : breakable(job.name))];
}

/** A check has no page of its own. */
function describedRow(one: Described, badges: Child, ...below: Child[]): Child {
  const text = [qualifiedName(one.fullName), one.field !== undefined && breakable(`.${one.field}`)];
  const name = one.role === 'CHECK' ? text : linkOf(one, text);
  return typedRow(TYPES[one.role], [name, one.gone && badge('Gone', 'bad'), badges], one.namespace, below);
}

function unknownRow(one: Unknown): Child {
  return describedRow(one, undefined, h('p', 'why', one.why));
}

function itemRow(item: Item, direction: Direction, statements: Statement[] = []): Child {
  const { depth, kind, job, owners, lastRun, path } = item;
  const allOwners = [...new Set([...owners, ...(job?.owners ?? [])])];
  const facts = [
    h('span', {}, `Depth ${depth}`),
    job && h('span', {}, madeBy(item, direction === 'down' ? 'Written' : 'Read')),
    allOwners.length > 0 && h('span', {}, `Owned by ${allOwners.join(', ')}`),
    lastRun && h('span', {}, lastRunOf(item.role, lastRun)),
  ];
  return describedRow(
    item,
    kind === 'INDIRECT' && badge('Filter or join', 'warn'),
    h('div', 'facts', facts),
    statements.length > 0
      ? statements.map((stated) => statedBy(stated, [item.id, path[0]?.id ?? '']))
      : pathOf(item, direction),
  );
}

function lastRunOf(role: Item['role'], { state, at }: NonNullable<Item['lastRun']>): Child {
  const [text, tone] = RUN_STATES[state];
  return [
    h('span', `state ${tone}`, role === 'CHECK' && state === 'COMPLETE' ? 'Passed' : text),
    ' ',
    time(at),
  ];
}

function pathOf({ path, isPathCut, role }: Item, direction: Direction): Child {
  const steps = path.map((step, at) =>
    h(
      'li',
      {},
      role === 'CHECK' && at === path.length - 1 ? step.fullName : linkOf(step, breakable(labelOf(step))),
      step.job && h('span', 'muted', madeBy(step, direction === 'down' ? ', written' : ', read')),
    ),
  );
  return h(
    'details',
    'path',
    h('summary', {}, 'Path'),
    h('ol', {}, isPathCut && h('li', 'muted', 'Earlier steps are in the path of the next one.'), steps),
  );
}
