import { ascend, descend } from '../common/limits.js';
import type { From, FromItem, Join, Path } from '../syntax/ast.js';
import { oneOf } from './coercion.js';
import { evaluate, sourcesOf } from './expressions.js';
import { field } from './fields.js';
import { columnIn, resolvePath } from './names.js';
import { traceQuery } from './queries.js';
import { reshaped } from './reshapes.js';
import { inherited, type Relation, type Scope } from './scope.js';
import { NONE, union } from './sources.js';
import { tableFunction } from './table-functions.js';
import { allSources, constant, element, influenced, isOpaque, type Value } from './values.js';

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
    left.filter(union(allSources(fromLeft), allSources(fromRight)));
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
  left.filter(sourcesOf(on, left));
}

/** Gives a scope with only this item. Only an array or a function's argument may refer to tables on its left. */
function traceItem({ source, alias, offset, reshapes }: FromItem, left: Scope): Scope {
  let scope = left.sibling();
  const addArray = (array: Value, name: string | undefined): void => {
    scope.addRelation({ row: element(array), isValue: true, filters: NONE }, name);
    if (offset === undefined) return;
    const position = influenced(constant('INTEGER'), union(array.copied, array.derived));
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
