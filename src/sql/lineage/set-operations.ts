import { getOrAdd } from '../../model/collections.js';
import { spend } from '../common/limits.js';
import type { SetOperation } from '../syntax/ast.js';
import { mergedColumns, oneOf } from './coercion.js';
import { columnsOf, field, restOf } from './fields.js';
import { traceBody } from './queries.js';
import { ownColumns, type Relation, relationOf, type Scope } from './scope.js';
import { union, unionOf } from './sources.js';
import { allSources, type Column, positioned, UNKNOWN, type Value } from './values.js';

type Operand = { relation: Relation; at: number };

/** A chain of the same operation is traced in one step, so that a long chain takes linear time. */
export function traceSetOperation(left: Relation, operation: SetOperation, frame: Scope): Relation {
  const { operator, byName } = operation;
  const operands = operation.operands.map(({ body, at }) => ({ relation: traceBody(body, frame), at }));
  const right = operands.map(({ relation }) => relation);
  let filters = union(
    left.filters,
    unionOf(right, (relation) => relation.filters),
  );
  if (operator === 'EXCEPT')
    filters = union(
      filters,
      unionOf(right, ({ row }) => allSources(row)),
    );
  const feeding = operator === 'EXCEPT' ? [left] : [left, ...right];

  if (byName) {
    const names = keptNames(byName, [left, ...right]);
    const isOpen = !Array.isArray(byName) && [left, ...right].some(hasUnknownColumns);
    return relationOf(
      [...columnsByName(names, feeding, byName === 'INNER'), ...(isOpen ? [restOf(UNKNOWN)] : [])],
      filters,
    );
  }
  if (operator !== 'EXCEPT') for (const operand of operands) checkPositions(left, operand, frame);
  const fitting = feeding.filter((relation) => !differInWidth(left, relation));
  const columns = mergedColumns(fitting.map(ownColumns));
  return left.isValue
    ? { row: columns[0]?.value ?? UNKNOWN, isValue: true, filters }
    : relationOf(columns, filters);
}

const hasUnknownColumns = ({ row }: Relation): boolean => columnsOf(row).some(({ rest }) => rest);

function differInWidth(a: Relation, b: Relation): boolean {
  const [first, second] = [ownColumns(a), ownColumns(b)];
  return first.length !== second.length && positioned(first) === first && positioned(second) === second;
}

function checkPositions(left: Relation, { relation, at }: Operand, { analysis: { problems } }: Scope): void {
  const [wanted, given] = [ownColumns(left), ownColumns(relation)];
  spend(wanted.length + given.length);
  if (differInWidth(left, relation)) {
    const message = `This query has ${given.length} columns, and the one before it has ${wanted.length}`;
    problems.report('COLUMN_MISMATCH', at, message);
  } else if (positioned(wanted) !== wanted || positioned(given) !== given)
    problems.report('UNKNOWN_SCHEMA', at, 'Columns that are not known cannot be matched by position');
}

function keptNames(byName: NonNullable<SetOperation['byName']>, relations: readonly Relation[]): string[] {
  if (Array.isArray(byName)) return byName.map(({ text }) => text);
  const names = new Map<string, string>();
  for (const { row } of byName === 'FULL' ? relations : relations.slice(0, 1))
    for (const { name } of columnsOf(row))
      if (name !== undefined) getOrAdd(names, name.toLowerCase(), () => name);
  if (byName !== 'INNER') return [...names.values()];
  spend(names.size * relations.length);
  return [...names.values()].filter((name) => relations.every(({ row }) => field(row, name) !== 'missing'));
}

/** `isInEach`: every operand has every name, even one whose columns are not known. */
function columnsByName(
  names: readonly string[],
  relations: readonly Relation[],
  isInEach: boolean,
): Column[] {
  const found = new Map<string, Value[]>(names.map((name) => [name.toLowerCase(), []]));
  for (const { row } of relations) {
    const columns = columnsOf(row);
    spend(columns.length);
    const wanted =
      isInEach && positioned(columns) !== columns
        ? names.map((name) => ({ name, value: field(row, name) }))
        : columns;
    for (const { name = '', value } of wanted)
      if (typeof value !== 'string') found.get(name.toLowerCase())?.push(value);
  }
  return names.map((name) => ({ name, value: oneOf(found.get(name.toLowerCase()) ?? []) }));
}
