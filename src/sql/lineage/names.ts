/** What a name in an expression stands for. */
import { spend } from '../common/limits.js';
import type { Name, Path } from '../syntax/ast.js';
import { amongRests, field, type Miss, positionOf } from './fields.js';
import { inherited, type Scope } from './scope.js';
import { type Column, constant, isOpaque, UNKNOWN, type Value } from './values.js';

/** Pseudo-columns, and the functions that need no parentheses. No schema has them, so they give no edge. */
const BUILT_IN = new Map(
  Object.entries({
    _table_suffix: 'STRING',
    _partitiontime: 'TIMESTAMP',
    _partitiondate: 'DATE',
    _file_name: 'STRING',
    current_date: 'DATE',
    current_datetime: 'DATETIME',
    current_time: 'TIME',
    current_timestamp: 'TIMESTAMP',
  }).map(([name, type]) => [name, constant(type)]),
);

/** `isQualifier`: a dot follows the path, as in `t.*`. */
export function resolvePath({ parts, at }: Path, scope: Scope, isQualifier = false): Value {
  const [first = '', second] = parts;
  let found = lookUp(first, scope, isQualifier || second !== undefined);
  if (second !== undefined) {
    const key = first.toLowerCase();
    if (scope.used && scope.qualifier(key)) scope.used.add(second.toLowerCase());
    // In `SELECT e.e FROM t AS e GROUP BY e.e`, the alias `e` hides the table but has no such field.
    if (typeof found !== 'string' && (isOpaque(found) || field(found, second) === 'missing'))
      found = inherited(scope, (outer) => outer.qualifier(key)) ?? found;
  }
  let value = orReported(found, { text: first, at }, scope);
  for (let index = 1; index < parts.length; index++)
    value = access(value, { text: parts[index] ?? '', at }, scope);
  return value;
}

export function access(whole: Value, name: Name, scope: Scope): Value {
  const builtIn = name.text.startsWith('_') ? BUILT_IN.get(name.text.toLowerCase()) : undefined;
  const isKnown = builtIn && whole.struct && positionOf(whole.struct, name.text) !== undefined;
  return builtIn && !isKnown ? builtIn : orReported(field(whole, name.text), name, scope);
}

/** From the innermost scope out: a range variable, then a column. After them all, a script's variable. */
function lookUp(name: string, scope: Scope, isQualifier: boolean): Value | Miss {
  const key = name.toLowerCase();
  const builtIn = BUILT_IN.get(key);
  const rests: Column[] = [];
  for (let outer: Scope | undefined = scope; outer; outer = outer.parent) {
    spend(1);
    const range = outer.ranges.get(key);
    if (range) {
      outer.used?.add(key);
      return range;
    }
    const column = outer.known(key);
    if (column) return rests.length > 0 ? 'doubtful' : column;
    if (!builtIn) rests.push(...outer.restsWith(key));
    const table = outer.shortNames?.get(key);
    if (table && (isQualifier || rests.length === 0)) return table;
  }
  const variable = scope.analysis.state.variable(name);
  if (variable) return rests.length > 0 && !(isQualifier && variable.struct) ? 'doubtful' : variable;
  return builtIn ?? amongRests(rests, name);
}

/** A column that an operator names, such as USING or DROP. */
export function columnIn(scope: Scope, name: Name): Value {
  return orReported(scope.column(name.text), name, scope);
}

export function orReported(
  found: Value | Miss,
  { text, at }: Name,
  { analysis }: Pick<Scope, 'analysis'>,
): Value {
  if (typeof found !== 'string') return found;
  const { problems } = analysis;
  if (found === 'missing') problems.report('UNKNOWN_COLUMN', at, `There is no column or field ${text} here`);
  else if (found === 'ambiguous')
    problems.report('AMBIGUOUS_COLUMN', at, `Several columns are named ${text}`);
  else
    problems.report('AMBIGUOUS_COLUMN', at, `${text} could come from several places, as a schema is missing`);
  return UNKNOWN;
}
