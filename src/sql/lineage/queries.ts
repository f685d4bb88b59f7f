import { getOrAdd } from '../../model/collections.js';
import { ascend, descend, spend } from '../common/limits.js';
import type { Query, QueryBody, SetOperation, With } from '../syntax/ast.js';
import { mergedColumns, oneOf } from './coercion.js';
import { columnsOf, field, requireKnown, restOf } from './fields.js';
import { traceFrom } from './from.js';
import type { Inspection } from './inspection.js';
import { Pipe } from './pipes.js';
import { ownColumns, type Relation, relationOf, type Scope, UNKNOWN_RELATION } from './scope.js';
import { traceSelect } from './select.js';
import { union, unionOf } from './sources.js';
import { checkUnited } from './type-checks.js';
import { allSources, type Column, influenced, positioned, UNKNOWN, type Value } from './values.js';

/** `outer` is what a correlated subquery sees. */
export function traceQuery(query: Query, outer: Scope): Relation {
  descend();
  const { body, steps } = query;
  const isPlain = steps.length === 0;
  const frame = query.with || !isPlain ? outer.child() : outer;
  if (query.with) defineTables(query.with, frame);
  let relation: Relation;
  if (isPlain) relation = traceBody(body, frame);
  else {
    const input = body.kind === 'from' ? traceFrom(body.from, frame) : traceBody(body, frame);
    relation = new Pipe(input, frame).through(steps);
  }
  ascend();
  return relation;
}

export function traceBody(body: QueryBody, outer: Scope): Relation {
  if (body.kind === 'select') return traceSelect(body, outer);
  if (body.kind === 'query') return traceQuery(body, outer);
  return new Pipe(traceFrom(body.from, outer), outer).through([]);
}

type Cte = With['tables'][number];

export function defineTables({ isRecursive, tables }: With, frame: Scope): void {
  const defined = (frame.tables ??= new Map<string, Relation>());
  if (!isRecursive) {
    for (const { name, query } of tables) defined.set(name.toLowerCase(), traceQuery(query, frame));
    return;
  }
  // All names are defined first, so that none is taken for a real table, even in a cycle that BigQuery would refuse.
  for (const { name } of tables) defined.set(name.toLowerCase(), UNKNOWN_RELATION);
  for (const { name, query, mentions } of inOrderOfUse(tables)) {
    const key = name.toLowerCase();
    const refersToItself = mentions.includes(key);
    let relation = traceQuery(refersToItself ? baseTerm(query) : query, frame);
    defined.set(key, relation);
    const fingerprint = (): number =>
      frame.analysis.fingerprints.of(influenced(relation.row, relation.filters));
    const seen = new Set<number>();
    while (refersToItself && !seen.has(fingerprint())) {
      seen.add(fingerprint());
      defined.set(key, (relation = traceQuery(query, frame)));
    }
  }
}

/** The query without the last operand of its UNION, where the recursion is. */
function baseTerm(query: Query): Query {
  const last = query.steps.findLastIndex(({ kind }) => kind === 'set');
  if (last >= 0) return { ...query, steps: query.steps.slice(0, last) };
  return query.body.kind === 'query' ? { ...query, body: baseTerm(query.body) } : query;
}

/** Under WITH RECURSIVE, a CTE may use one that comes after it. */
function inOrderOfUse(tables: readonly Cte[]): Set<Cte> {
  const unvisited = new Map(tables.map((table) => [table.name.toLowerCase(), table]));
  const ordered = new Set<Cte>();
  const pending = tables.toReversed().map((table) => ({ table, isExpanded: false }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { table, isExpanded } = next;
    if (isExpanded) ordered.add(table);
    else if (unvisited.delete(table.name.toLowerCase())) {
      pending.push({ table, isExpanded: true });
      spend(table.mentions.length);
      for (const mention of table.mentions) {
        const used = unvisited.get(mention);
        if (used) pending.push({ table: used, isExpanded: false });
      }
    }
  }
  return ordered;
}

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
      unionOf(right, ({ row }) => allSources(row, 'FILTER')),
    );
  const feeding = operator === 'EXCEPT' ? [left] : [left, ...right];

  const { inspection } = frame.analysis;
  if (inspection) for (const other of right) inspectOperand(left, other, operation, inspection);
  if (byName) {
    for (const { row } of [left, ...right]) requireKnown(columnsOf(row), frame.analysis.problems);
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

/** Notes where the two sides of a set operation do not match. */
function inspectOperand(
  left: Relation,
  right: Relation,
  { operator, byName, isStrict }: SetOperation,
  inspection: Inspection,
): void {
  if ([left, right].some(hasUnknownColumns)) return;
  const wanted = ownColumns(left);
  const given = ownColumns(right);
  const noteMisfit = (how: string): void => {
    inspection.misfits.push({ kind: 'columns', message: `The sides of its ${operator} ${how}` });
  };
  if (wanted.length !== given.length && (!byName || isStrict))
    return noteMisfit(`have ${wanted.length} and ${given.length} columns`);
  const [first = [], second = []] = [wanted, given].map((list) =>
    list.map(({ name }) => name?.toLowerCase()),
  );
  if (!byName && String(first) !== String(second) && String(first.toSorted()) === String(second.toSorted()))
    inspection.misfits.push({
      kind: 'order',
      message: `The sides of its ${operator} order their columns differently`,
    });
  wanted.forEach(({ name = '', value }, position) => {
    const other = byName ? field(right.row, name) : given[position]?.value;
    if (other === 'missing' && isStrict) noteMisfit(`do not both have ${name}`);
    if (typeof other !== 'object') return;
    checkUnited(value, other, inspection);
    const [own, others] = [value, other].map(({ struct }) => struct?.columns);
    if (own && others && own.length !== others.length && ![...own, ...others].some(({ rest }) => rest))
      noteMisfit(`have ${own.length} and ${others.length} fields in ${name}`);
  });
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
