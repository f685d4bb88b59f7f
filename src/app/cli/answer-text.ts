/** The answers of `impact`, `trace` and `unused`, for people. */
import { groupBy } from '../../model/collections.js';
import { labelOf } from '../../model/graph/answer-rows.js';
import type { Answer, Described, Item, Unknown, UnusedAnswer, UnusedItem } from '../../model/graph/answer.js';
import type { LineageQuestion } from '../../model/graph/ask.js';
import { counted } from './output.js';
import { paragraphs } from './report-text.js';

/** A deeper line is indented no further, and states its depth. */
const DEEPEST_INDENT = 15;
const LIST_WIDTH = 90;

export function lineageLines(question: LineageQuestion, answer: Answer, tag?: string): string[] {
  if (answer.starts.length === 0) return [`Nothing has the tag ${tag}.`];
  return paragraphs([
    treeLines(question, answer),
    [totalsOf(question, answer)],
    unknownLines(answer.unknown),
  ]);
}

interface Branch {
  /** One item, or several columns of one table from which nothing goes on. */
  items: [Item, ...Item[]];
  indent: string;
  isLast: boolean;
  depth: number;
}

function keyOf({ id, field }: { id: string; field?: string }): string {
  return JSON.stringify([id, field]);
}

/** Each item stands once, under the one before it on its path. */
function treeLines(question: LineageQuestion, { starts, items }: Answer): string[] {
  const namespacesOf = namespacesWhereNeeded([...starts, ...items]);
  const isOfTable = starts.every(({ field }) => field === undefined);
  // In the answer about a table, each table lists its columns. Otherwise the columns are the tree.
  const columns = groupBy(isOfTable ? items.filter(({ field }) => field !== undefined) : [], ({ id }) => id);
  const makers = new Set(
    items.flatMap(({ job, field }) => (job && (!isOfTable || field === undefined) ? job.id : [])),
  );
  // A Dataform assertion is a job and a check, whose name may lack the project. The check stands for both.
  const checks = new Set(items.flatMap(({ role, fullName }) => (role === 'CHECK' ? fullName : [])));
  const isAssertion = ({ role, fullName }: Item): boolean =>
    role === 'JOB' && (checks.has(fullName) || checks.has(fullName.slice(fullName.indexOf('.') + 1)));
  const shown = items.filter(
    (item) => !makers.has(item.id) && !isAssertion(item) && !(isOfTable && item.field !== undefined),
  );
  const known = new Set([...starts, ...shown].map(keyOf));
  const children = groupBy(shown, ({ path }) =>
    keyOf(path.slice(0, -1).findLast((step) => known.has(keyOf(step))) ?? (starts[0] as Described)),
  );

  const branchesOf = (parent: Described, indent: string, depth: number): Branch[] => {
    const alike = groupBy(children.get(keyOf(parent)) ?? [], (item) =>
      children.has(keyOf(item)) ? keyOf(item) : JSON.stringify([item.id, item.job?.id, item.kind]),
    );
    return [...alike.values()].map((same, index) => ({
      items: same,
      indent,
      depth,
      isLast: index === alike.size - 1,
    }));
  };

  const lines: string[] = [];
  for (const start of starts) {
    lines.push([labelOf(start), ...namespacesOf(start), ...notesOf(start)].join('  '));
    // A stack takes the place of recursion, since a chain can be longer than the call stack is deep.
    const stack = branchesOf(start, '', 1).reverse();
    for (let branch = stack.pop(); branch; branch = stack.pop()) {
      const {
        items: [item, ...others],
        indent,
        isLast,
        depth,
      } = branch;
      const isTooDeep = depth >= DEEPEST_INDENT;
      const inner = indent + (isLast ? '   ' : '│  ');
      const label = others.length > 0 ? item.fullName : titleOf(item);
      const notes = [
        ...namespacesOf(item),
        ...(item.kind === 'INDIRECT' ? ['(indirect)'] : []),
        ...(isTooDeep ? [`(depth ${item.depth})`] : []),
        ...notesOf(item, question === 'trace' ? 'read by' : 'by'),
      ];
      lines.push(`${indent}${isLast ? '└─' : '├─'} ${[label, ...notes].join('  ')}`);
      const listed = others.length > 0 ? branch.items : (columns.get(item.id) ?? []);
      const bar = children.has(keyOf(item)) ? '│ ' : '  ';
      for (const line of columnLines(listed)) lines.push(inner + bar + line);
      for (const child of branchesOf(item, isTooDeep ? indent : inner, depth + 1).reverse())
        stack.push(child);
    }
  }
  return lines;
}

/** Two stores can each have a table of one name. */
function namespacesWhereNeeded(all: readonly Described[]): (item: Described) => string[] {
  const byName = groupBy(all, ({ role, fullName }) => `${role} ${fullName}`);
  const isShared = new Map(
    Array.from(byName, ([key, alike]) => [key, alike.some(({ id }) => id !== alike[0].id)]),
  );
  return ({ role, fullName, namespace }) => (isShared.get(`${role} ${fullName}`) ? [`(${namespace})`] : []);
}

function titleOf(item: Described): string {
  return (item.role === 'DATASET' ? '' : `${item.role.toLowerCase()} `) + labelOf(item);
}

function notesOf({ fullName, job, owners, lastRun, gone }: UnusedItem, verb = 'by'): string[] {
  const allOwners = [...new Set([...owners, ...(job?.owners ?? [])])];
  const notes = [
    gone && 'gone, and so without lineage',
    // A Dataform action has the name of its table.
    job && job.name !== fullName && `${verb} ${job.name}`,
    lastRun && `${lastRun.state} ${lastRun.at.slice(0, 16).replace('T', ' ')}`,
    allOwners.length > 0 && `owned by ${allOwners.join(', ')}`,
  ].filter(Boolean);
  return notes.length > 0 ? [`[${notes.join('; ')}]`] : [];
}

function columnLines(columns: readonly Item[]): string[] {
  return [...groupBy(columns, ({ kind }) => kind)].flatMap(([kind, alike]) =>
    wrapped(kind === 'DIRECT' ? 'columns:' : 'indirectly:', alike),
  );
}

function wrapped(heading: string, columns: readonly Described[]): string[] {
  const lines = [heading];
  columns.forEach(({ field = '' }, index) => {
    const line = lines.pop() ?? '';
    const word = index < columns.length - 1 ? `${field},` : field;
    if (line.length + word.length < LIST_WIDTH) lines.push(`${line} ${word}`);
    else lines.push(line, `  ${word}`);
  });
  return lines;
}

function totalsOf(question: LineageQuestion, { items }: Answer): string {
  const side = question === 'impact' ? 'downstream' : 'upstream';
  if (items.length === 0) return `Nothing known is ${side}.`;
  const count = (role: Item['role']): number =>
    new Set(items.filter((one) => one.role === role).map(({ id }) => id)).size;
  const totals = [
    [count('DATASET'), 'table'],
    [items.filter(({ field }) => field !== undefined).length, 'column'],
    [count('JOB'), 'job'],
    [count('CHECK'), 'check'],
  ] as const;
  return `${totals.flatMap(([total, noun]) => (total > 0 ? counted(total, noun) : [])).join(', ')} ${side}.`;
}

function unknownLines(unknown: readonly Unknown[]): string[] {
  if (unknown.length === 0) return [];
  return ['Column lineage is unknown here:', ...unknown.map((one) => `  ${titleOf(one)}: ${one.why}`)];
}

export function unusedLines({ items, unknown, reach }: UnusedAnswer): string[] {
  const tables = items.filter(({ field }) => field === undefined);
  const columns = items.filter(({ field }) => field !== undefined);
  const headed = (heading: string, lines: string[]): string[] =>
    lines.length > 0 ? [heading, ...lines] : [];
  const lineOf = (item: UnusedItem): string =>
    `  ${[item.fullName, `(${item.namespace})`, ...notesOf(item)].join('  ')}`;
  return paragraphs([
    headed('Tables that nothing known reads:', tables.map(lineOf)),
    headed(
      'Columns that nothing known reads:',
      [...groupBy(columns, ({ id }) => id).values()].flatMap((ofTable) => [
        lineOf(ofTable[0]),
        ...[...wrapped('columns:', ofTable), ofTable[0].caveat ?? []].flat().map((line) => `    ${line}`),
      ]),
    ),
    unknownLines(unknown),
    [
      `${tables.length} of ${counted(reach.tables, 'table')} are unused, and ${counted(columns.length, 'column')} of the others.`,
      ...(reach.tablesWithUnknownColumns > 0
        ? [
            `The columns of ${counted(reach.tablesWithUnknownColumns, 'table')} were not judged, as a reader does not say which it uses.`,
          ]
        : []),
      reach.summary,
    ],
  ]);
}
