/** What a name in an expression stands for. */
import { spend } from '../common/limits.js';
import type { Name, Path } from '../syntax/ast.js';
import {
  amongRests,
  field,
  isShownIn,
  mayHave,
  type Miss,
  onlyValue,
  positionOf,
  requireKnown,
} from './fields.js';
import { inherited, type Scope } from './scope.js';
import { type Column, constant, isOpaque, shownOf, UNKNOWN, type Value } from './values.js';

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
  if (isQualifier) return value;
  if (value.struct) requireKnown(value.struct.columns, scope.analysis.problems);
  scope.analysis.noteRead(value);
  return value;
}

export function access(whole: Value, name: Name, scope: Scope): Value {
  const builtIn = name.text.startsWith('_') ? BUILT_IN.get(name.text.toLowerCase()) : undefined;
  const isKnown = builtIn && whole.struct && positionOf(whole.struct, name.text) !== undefined;
  return builtIn && !isKnown ? builtIn : orReported(field(whole, name.text), name, scope);
}

/** From the innermost scope out: a range variable, then a column. After them all, a parameter or a variable. */
function lookUp(name: string, scope: Scope, isQualifier: boolean): Value | Miss {
  const key = name.toLowerCase();
  const builtIn = BUILT_IN.get(key);
  /** For each scope so far that has unknown columns: the rests that could have the name. */
  const levels: Column[][] = [];
  let outer: Scope | undefined = scope;
  for (; outer && !outer.holdsParameters; outer = outer.parent) {
    spend(1);
    const range = outer.ranges.get(key);
    if (range) {
      outer.used?.add(key);
      return range;
    }
    const column = outer.known(key);
    if (column) return levels.length === 0 ? column : (amongLevels(levels, name, true) ?? column);
    const rests = builtIn ? [] : outer.restsWith(key);
    if (rests.length > 0) levels.push(rests);
    const table = outer.shortNames?.get(key);
    if (table && (isQualifier || levels.length === 0)) return table;
  }
  const declared = outer ? outer.known(key) : scope.analysis.state.variable(name);
  // A column hides a variable in BigQuery, so the variable is meant unless a table is shown to have such a column.
  if (declared && !levels.some((rests) => rests.some((rest) => isShownIn(rest, key))))
    return levels.length > 0 && isBeingInitialized(key, scope) ? 'doubtful' : declared;
  if (levels.length === 0) return builtIn ?? 'missing';
  const only = onlyValue(levels.flat(), key);
  return only ? field(only, name) : (amongLevels(levels, name, false) ?? 'missing');
}

/** In `DECLARE day DATE; SET day = (SELECT MAX(day) FROM t)` the variable is still null, so a column may well be meant. */
function isBeingInitialized(key: string, { analysis: { statement, state, unassigned } }: Scope): boolean {
  const isSet = statement?.kind === 'set' && statement.names.some((name) => name.toLowerCase() === key);
  return isSet && unassigned.has(state.variable(key) ?? UNKNOWN);
}

/**
 * Looks a name up among the unknown columns of nested scopes, innermost first. An inner column hides an outer one
 * without an error, so the name is doubtful unless the innermost scope that could have it is shown to.
 * Undefined if no scope can have it.
 */
function amongLevels(
  levels: readonly Column[][],
  name: string,
  isFurtherOut: boolean,
): Value | Miss | undefined {
  const key = name.toLowerCase();
  const [inner, ...others] = levels
    .map((rests) => rests.filter((rest) => mayHave(rest, key)))
    .filter((rests) => rests.length > 0);
  if (!inner) return undefined;
  const isLast = others.length === 0 && !isFurtherOut;
  return isLast || inner.some((rest) => isShownIn(rest, key)) ? amongRests(inner, name) : 'doubtful';
}

/** A column that an operator names, such as USING or DROP. */
export function columnIn(scope: Scope, name: Name): Value {
  const value = orReported(scope.column(name.text), name, scope);
  scope.analysis.noteRead(value);
  return value;
}

/** Takes the outcome of looking up a name that the SQL uses. If the name was found, that shows its column to exist. */
export function orReported(
  found: Value | Miss,
  { text, at }: Name,
  { analysis }: Pick<Scope, 'analysis'>,
): Value {
  analysis.inspection?.noteName({ text, at }, found);
  if (typeof found !== 'string') {
    shownOf(found)?.setPresent();
    return found;
  }
  const { problems } = analysis;
  if (found === 'missing') problems.report('UNKNOWN_COLUMN', at, `There is no column or field ${text} here`);
  else if (found === 'ambiguous')
    problems.report('AMBIGUOUS_COLUMN', at, `Several columns are named ${text}`);
  else
    problems.report('AMBIGUOUS_COLUMN', at, `${text} could come from several places, as a schema is missing`);
  return UNKNOWN;
}
