import { ascend, descend, spend } from '../common/limits.js';
import type { From, FromItem, Item, Join, Path, Reshape } from '../syntax/ast.js';
import { oneOf } from './coercion.js';
import { hasHole } from './holes.js';
import { columnOf, evaluate, sourcesOf } from './expressions.js';
import { field, restOf, restWithout } from './fields.js';
import { columnIn, resolvePath } from './names.js';
import { traceQuery } from './queries.js';
import { inherited, type Relation, relationOf, type Scope } from './scope.js';
import { NONE, union, unionOf, usedAs } from './sources.js';
import { tableFunction } from './table-functions.js';
import { checkAlike, checkArray } from './type-checks.js';
import {
  allSources,
  type Column,
  constant,
  element,
  influenced,
  isOpaque,
  shownOf,
  structOf,
  UNKNOWN,
  type Value,
} from './values.js';

/** `outer` is the scope around the query. */
export function traceFrom({ first, joins }: From, outer: Scope): Scope {
  descend();
  const scope = traceItem(first, outer.child());
  for (const join of joins) addJoin(join, scope);
  ascend();
  return scope;
}

export function addJoin({ side, item, on, using }: Join, left: Scope): void {
  const right = traceItem(item, left);
  const shared = using.map((name) => {
    const [fromLeft, fromRight] = [columnIn(left, name), columnIn(right, name)];
    if (left.analysis.inspection) checkAlike('compares', [fromLeft, fromRight], left.analysis.inspection);
    left.filter(union(allSources(fromLeft, 'JOIN'), allSources(fromRight, 'JOIN')));
    const spelled = (side === 'RIGHT' ? right : left).spelling(name.text);
    for (const scope of [left, right]) {
      scope.replace(name.text);
      // `UNNEST(ids) AS id` names both the table and its column.
      if (scope.ranges.get(name.text.toLowerCase()) === (scope === left ? fromLeft : fromRight))
        scope.ranges.delete(name.text.toLowerCase());
    }
    const value = side === 'FULL' ? oneOf([fromLeft, fromRight]) : side === 'RIGHT' ? fromRight : fromLeft;
    return { name: spelled, value };
  });
  left.absorb(right);
  if (shared.length > 0) left.addFirst(shared);
  left.filter(sourcesOf(on, left, 'JOIN'));
}

/** Gives a scope with only this item. Only an array or a function's argument may refer to tables on its left. */
function traceItem({ source, alias, offset, reshapes }: FromItem, left: Scope): Scope {
  let scope = left.sibling();
  const addArray = (array: Value, name: string | undefined): void => {
    shownOf(array)?.setOutsideJson();
    if (left.analysis.inspection) checkArray(array, left.analysis.inspection);
    scope.addRelation({ row: element(array), isValue: true, filters: NONE }, name);
    if (offset === undefined) return;
    const position = influenced(constant('INTEGER'), usedAs(union(array.copied, array.derived), 'SORT'));
    scope.add([{ name: offset, value: position }]);
  };
  switch (source.kind) {
    case 'table': {
      const { path } = source;
      if (isArrayPath(path, left)) addArray(resolvePath(path, left), alias ?? path.parts.at(-1));
      else scope.addTable(tableNamed(path, left), path, alias);
      break;
    }
    case 'unnest':
      addArray(evaluate(source.array, left), alias);
      break;
    case 'query':
      scope.addRelation(traceQuery(source, scope), alias);
      break;
    case 'call':
      scope.addRelation(tableFunction(source, left), alias);
      break;
    case 'joined':
      scope.absorb(traceFrom(source.from, left));
      break;
  }
  for (const reshape of reshapes) scope = left.sibling().addRelation(reshaped(reshape, scope), reshape.alias);
  return scope;
}

/** `FROM orders AS o, o.items` unnests an array, though it looks like a dataset and a table. */
function isArrayPath({ parts: [first = '', second] }: Path, scope: Scope): boolean {
  if (second === undefined) return false;
  const key = first.toLowerCase();
  const range = inherited(scope, ({ ranges }) => ranges.get(key));
  if (range) return range.struct !== undefined || isOpaque(range);
  const column = inherited(scope, (outer) => outer.known(key) ?? outer.shortNames?.get(key));
  const variable = scope.analysis.state.variable(first);
  const value = column ?? (variable?.struct && variable);
  if (typeof value !== 'object') return false;
  return value.struct ? field(value, second) !== 'missing' : isOpaque(value);
}

function tableNamed(path: Path, scope: Scope): Relation {
  const key = path.parts.join('.').toLowerCase();
  const cte = path.parts.length === 1 ? inherited(scope, ({ tables }) => tables?.get(key)) : undefined;
  return cte ?? scope.analysis.read(path);
}

// PIVOT, UNPIVOT and MATCH_RECOGNIZE.

type Of<Kind> = Extract<Reshape, { kind: Kind }>;

export function reshaped(reshape: Reshape, input: Scope): Relation {
  if (reshape.kind === 'match') return matched(reshape, input);
  return reshape.kind === 'pivot' ? pivoted(reshape, input) : unpivoted(reshape, input);
}

/** The columns that neither the aggregates nor FOR use are the groups. */
function pivoted({ aggregates, key, values, at }: Of<'pivot'>, input: Scope): Relation {
  const used = (input.used = new Set<string>());
  const chooser = sourcesOf([key], input, 'FILTER');
  const results = aggregates.map(({ expression, alias }) => ({
    alias,
    value: influenced(evaluate(expression, input), chooser),
  }));
  const groups = without(used, input, at);
  spend(10 * values.length * results.length);
  const columns = values.flatMap((item) =>
    results.map(({ alias, value }): Column => {
      const name = pivotName(item, alias);
      if (name !== undefined) return { name, value };
      input.analysis.problems.report('UNKNOWN_COLUMN', at, 'A value of this PIVOT needs an alias');
      return restOf(UNKNOWN);
    }),
  );
  const keys = unionOf(groups, ({ value, rest }) => allSources(rest ? UNKNOWN : value, 'GROUP_BY'));
  return relationOf([...groups, ...columns], union(input.filters, keys));
}

function pivotName({ expression, alias }: Item, prefix: string | undefined): string | undefined {
  let name = alias;
  if (name === undefined && expression.kind === 'name') name = expression.parts.at(-1);
  if (name === undefined && expression.kind === 'literal' && !hasHole(expression.text)) {
    const { type, text } = expression;
    if (type === 'STRING' || type === 'NULL' || type === 'BOOLEAN') name = text || 'empty_string_value';
    else if (type === 'INTEGER' || type === 'DATE' || type?.endsWith('NUMERIC')) {
      name = text.replace(/^-/, 'minus_').replaceAll('-', '_').replace('.', '_point_');
      if (prefix === undefined && /^\d/.test(name)) return `_${name}`;
    }
  }
  return name === undefined || prefix === undefined ? name : `${prefix}_${name}`;
}

function unpivoted({ valueNames, labelName, groups, at }: Of<'unpivot'>, input: Scope): Relation {
  const values = groups.map((group) => group.map((name) => columnIn(input, name)));
  spend(valueNames.length * groups.length);
  const columns = valueNames.map((name, position) => ({
    name,
    value: oneOf(values.flatMap((group) => group[position] ?? [])),
  }));
  const kept = without(new Set(groups.flat().map(({ text }) => text.toLowerCase())), input, at);
  return relationOf([...kept, ...columns, { name: labelName, value: constant('SCALAR') }], input.filters);
}

function without(keys: ReadonlySet<string>, input: Scope, at: number): Column[] {
  const columns = input.columns();
  if (columns.some(({ rest }) => rest))
    input.analysis.problems.report('UNKNOWN_SCHEMA', at, 'The columns that this passes on are not all known');
  return columns
    .filter(({ name }) => name === undefined || !keys.has(name.toLowerCase()))
    .map((column) => (column.rest ? restWithout(column, [...keys]) : column));
}

function matched({ partition, measures, symbols, controls }: Of<'match'>, input: Scope): Relation {
  const row = structOf(input.columns());
  for (const symbol of symbols) input.ranges.set(symbol.toLowerCase(), row);
  const groups = partition.map((item) => columnOf(item, input));
  input.filter(
    union(
      unionOf(groups, ({ value }) => allSources(value, 'GROUP_BY')),
      sourcesOf(controls, input, 'FILTER'),
    ),
  );
  return relationOf([...groups, ...measures.map((item) => columnOf(item, input))], input.filters);
}
