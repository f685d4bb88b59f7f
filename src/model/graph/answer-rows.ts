/** Answers as the rows of a table, under a header. A reader whose column lineage is unknown has a row too. */
import type { Answer, Described, Item, PathStep, UnusedAnswer, UnusedItem } from './answer.js';

export type Row = (string | number | undefined)[];

const COMMON = [
  'system',
  'schema',
  'name',
  'role',
  'field',
  'owners',
  'job',
  'jobOwners',
  'lastRunState',
  'lastRunAt',
];

export function lineageRows({ items, unknown }: Pick<Answer, 'items' | 'unknown'>): Row[] {
  return [
    [...COMMON, 'kind', 'depth', 'path', 'why'],
    ...items.map((item) => [...commonCells(item), item.kind, item.depth, pathText(item), '']),
    ...unknown.map((one) => [...commonCells(one), 'UNKNOWN', '', '', one.why]),
  ];
}

export function unusedRows({ items, unknown }: UnusedAnswer): Row[] {
  return [
    [...COMMON, 'kind', 'why'],
    ...items.map((item) => [...commonCells(item), 'UNUSED', item.caveat]),
    ...unknown.map((one) => [...commonCells(one), 'UNKNOWN', one.why]),
  ];
}

export function labelOf({ fullName, field }: Pick<Described, 'fullName' | 'field'>): string {
  return field === undefined ? fullName : `${fullName}.${field}`;
}

function commonCells({ system, schema, name, role, field, owners, job, lastRun }: UnusedItem): Row {
  return [
    system,
    schema,
    name,
    role,
    field,
    owners.join(', '),
    job?.name,
    job?.owners.join(', '),
    lastRun?.state,
    lastRun?.at,
  ];
}

function pathText({ path, isPathCut }: Item): string {
  const textOf = (step: PathStep): string => (step.job ? `(${step.job.name}) > ` : '') + labelOf(step);
  return [...(isPathCut ? ['…'] : []), ...path.map(textOf)].join(' > ');
}
