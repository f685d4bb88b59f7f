import { getOrAdd } from '../../model/collections.js';
import { ascend, descend, spend } from '../common/limits.js';
import type { Subtype } from '../common/types.js';
import type { Call, Expression, Item, Parameter, Routine, Window, Yield } from '../syntax/ast.js';
import { commonType, conformed, isNumber, oneOf } from './coercion.js';
import {
  elementsIn,
  foldedCall,
  foldedCast,
  foldedOperation,
  integerIn,
  literalValue,
  wholeTextIn,
} from './constants.js';
import { requireKnown } from './fields.js';
import { AGGREGATES, FUNCTIONS, TAKE_JSON, TAKE_PLAIN_VALUE } from './functions.js';
import { access, resolvePath } from './names.js';
import { traceQuery } from './queries.js';
import { inherited, ownColumns, Scope } from './scope.js';
import { NONE, type Sources, union, unionOf } from './sources.js';
import { checkCall, checkChoice, checkOperation } from './type-checks.js';
import {
  allSources,
  asJson,
  blank,
  changed,
  type Column,
  computed,
  constant,
  element,
  fieldOf,
  influenced,
  positioned,
  repeated,
  shownOf,
  structOf,
  UNKNOWN,
  type Value,
} from './values.js';

type Of<Kind> = Extract<Expression, { kind: Kind }>;

export function evaluate(expression: Expression, scope: Scope): Value {
  const weight = expression.kind === 'operation' || expression.kind === 'access' ? 1 : 2;
  descend(weight);
  const value = valueOf(expression, scope);
  ascend(weight);
  return value;
}

export function evaluateAll(expressions: readonly Expression[], scope: Scope): Value[] {
  return expressions.map((expression) => evaluate(expression, scope));
}

/** Every source of expressions that serve as conditions or keys. */
export function sourcesOf(
  expressions: readonly (Expression | undefined)[],
  scope: Scope,
  subtype: Subtype,
): Sources {
  return unionOf(expressions, (expression) =>
    expression ? allSources(evaluate(expression, scope), subtype) : NONE,
  );
}

export function columnOf({ expression, alias }: Item, scope: Scope): Column {
  return { name: alias ?? impliedName(expression), value: evaluate(expression, scope) };
}

export function impliedName(expression: Expression): string | undefined {
  if (expression.kind === 'name') return expression.parts.at(-1);
  const last = expression.kind === 'access' ? expression.steps.at(-1) : undefined;
  return typeof last === 'string' ? last : undefined;
}

function valueOf(expression: Expression, scope: Scope): Value {
  switch (expression.kind) {
    case 'literal':
      return literalValue(expression, scope.analysis);
    case 'model':
      scope.analysis.noteModel('reads', expression.path);
      return UNKNOWN;
    case 'name':
      return resolvePath(expression, scope);
    case 'operation':
      return evaluateOperation(expression, scope);
    case 'access':
      return accessed(expression, scope);
    case 'call':
      return evaluateCall(expression, scope);
    case 'case':
      return chosen(expression, scope);
    case 'cast':
      return cast(expression, scope);
    case 'struct':
      return structOf(expression.items.map((item) => columnOf(item, scope)));
    case 'array':
      return array(evaluateAll(expression.elements, scope), scope);
    case 'subquery':
      return subquery(expression, scope);
    case 'with':
      return withBindings(expression, scope);
    case 'lambda':
      return applied(expression, [], scope);
  }
}

/** Adds the sources of `others` to the value. */
export function alsoFrom(value: Value, others: readonly Value[]): Value {
  if (others.length === 0) return value;
  const { derived, indirect } = computed(others);
  return changed(value, {
    derived: union(value.derived, derived),
    indirect: union(value.indirect, indirect),
  });
}

/** Notes that the value is used in a way that fits neither a STRUCT nor JSON. */
function notePlain(value: Value): void {
  const shown = shownOf(value);
  shown?.setScalar();
  shown?.setOutsideJson();
}

function chosen({ results, conditions }: Of<'case'>, scope: Scope): Value {
  const values = evaluateAll(results, scope);
  if (scope.analysis.inspection) checkChoice(values, scope.analysis.inspection);
  return influenced(oneOf(values), sourcesOf(conditions, scope, 'CONDITIONAL'));
}

function cast({ operand, type, format }: Of<'cast'>, scope: Scope): Value {
  const value = evaluate(operand, scope);
  if (!type.fields && type.type !== 'JSON') notePlain(value);
  const result = alsoFrom(conformed(value, blank(type)), evaluateAll(format, scope));
  return scope.analysis.isFolding && format.length === 0 ? foldedCast(value, result, scope.analysis) : result;
}

function array(elements: readonly Value[], { analysis }: Scope): Value {
  return changed(oneOf(elements), { isRepeated: true, constant: analysis.isFolding ? elements : undefined });
}

function evaluateOperation(expression: Of<'operation'>, scope: Scope): Value {
  const { operands, yields } = expression;
  const values = evaluateAll(operands, scope);
  // Arithmetic takes plain values, and so does a comparison with a number or a text.
  const takesPlain =
    yields === 'boolean'
      ? operands.length === 2 && operands.some(isNumberOrText)
      : yields !== 'concatenation';
  if (takesPlain) values.forEach(notePlain);
  if (scope.analysis.inspection) checkOperation(expression, values, scope.analysis.inspection);
  const result = operation(values, yields);
  return scope.analysis.isFolding ? foldedOperation(expression, values, result, scope.analysis) : result;
}

function isNumberOrText(expression: Expression): boolean {
  return expression.kind === 'literal' && (expression.type === 'STRING' || expression.type === 'INTEGER');
}

function operation(operands: readonly Value[], yields: Yield): Value {
  if (yields === 'boolean') return computed(operands, 'BOOLEAN');
  if (yields === 'concatenation') {
    // Operands of unknown type are taken for text, although they could be arrays of STRUCTs.
    if (operands.some(({ isRepeated }) => isRepeated)) return oneOf(operands);
    return computed(operands, operands.find(({ type }) => type === 'STRING' || type === 'BYTES')?.type);
  }
  const type = operands.map((operand) => operand.type).reduce(commonType);
  if (!isNumber(type)) return computed(operands, 'SCALAR');
  return computed(operands, yields === 'quotient' && type === 'INTEGER' ? 'FLOAT' : type);
}

function accessed({ base, steps, at }: Of<'access'>, scope: Scope): Value {
  let value = evaluate(base, scope);
  for (const step of steps)
    value =
      typeof step === 'string' ? access(value, { text: step, at }, scope) : subscripted(value, step, scope);
  return value;
}

/** A subscript picks a field of a STRUCT, a member of JSON or an element of an array. */
function subscripted(value: Value, subscript: Expression, scope: Scope): Value {
  const position = subscript.kind === 'literal' && !value.isRepeated ? Number(subscript.text) : NaN;
  const column = value.struct && positioned(value.struct.columns)[position];
  if (column) return fieldOf(value, column, position);
  if (subscript.kind === 'literal' && subscript.type === 'STRING') return computed([asJson(value)], 'JSON');
  const index = evaluate(subscript, scope);
  return elementsIn(value)?.[integerIn(index) ?? -1] ?? alsoFrom(element(value), [index]);
}

function subquery({ form, query }: Of<'subquery'>, scope: Scope): Value {
  const relation = traceQuery(query, scope);
  if (form === 'exists') return influenced(constant('BOOLEAN'), relation.filters);
  const columns = ownColumns(relation);
  requireKnown(columns, scope.analysis.problems);
  const [first] = columns;
  const row = first && columns.length === 1 && !first.rest ? first.value : computed([relation.row]);
  if (form === 'array') return influenced(repeated(row), relation.filters);
  // A query that may find no row may give NULL in place of its constant.
  const { body, steps } = query;
  const hasRow = body.kind === 'select' && !body.from && !body.where && steps.length === 0;
  return influenced(hasRow || wholeTextIn(row) === undefined ? row : changed(row, {}), relation.filters);
}

function withBindings({ bindings, body }: Of<'with'>, scope: Scope): Value {
  const inner = scope.child();
  for (const { name, expression } of bindings)
    inner.ranges.set(name.text.toLowerCase(), evaluate(expression, inner));
  const value = evaluate(body, inner);
  scope.aggregates += inner.aggregates;
  return value;
}

export function applied({ parameters, body }: Of<'lambda'>, args: readonly Value[], scope: Scope): Value {
  const inner = scope.child();
  parameters.forEach((name, position) => inner.ranges.set(name.toLowerCase(), args[position] ?? UNKNOWN));
  return evaluate(body, inner);
}

function evaluateCall(call: Call, scope: Scope): Value {
  const { name, controls, over } = call;
  const args: Value[] = [];
  for (const { expression } of call.args) args.push(argument(expression, args[0], scope));
  const routine = scope.analysis.routine(call);
  const value =
    routine?.kind === 'function' ? userFunction(routine, call, args, scope) : builtIn(name, args, scope);
  if (over || AGGREGATES.has(name)) scope.aggregates++;
  return influenced(
    value,
    union(sourcesOf(controls, scope, 'SORT'), over ? windowSources(over, scope) : NONE),
  );
}

function builtIn(name: string, args: readonly Value[], { analysis }: Scope): Value {
  const [first = UNKNOWN] = args;
  if (TAKE_PLAIN_VALUE.has(name)) notePlain(first);
  if (analysis.inspection) checkCall(name, args, analysis.inspection);
  const takesJson = TAKE_JSON.has(name);
  if (takesJson) shownOf(first)?.setScalar();
  const value = (FUNCTIONS.get(name) ?? computed)(
    // With no JSON path as a second argument, the keys are commonly written as part of the column's name.
    takesJson && args.length === 1 ? [asJson(first)] : args,
  );
  return analysis.isFolding ? foldedCall(name, args, value, analysis) : value;
}

/** A lambda is applied to each element of the first argument, and to its offset. */
function argument(expression: Expression, array: Value | undefined, scope: Scope): Value {
  if (expression.kind !== 'lambda') return evaluate(expression, scope);
  return applied(expression, [element(array ?? UNKNOWN), constant('INTEGER')], scope);
}

export function windowSources({ base, keys }: Window, scope: Scope): Sources {
  const inheritedKeys =
    base === undefined ? NONE : inherited(scope, ({ windows }) => windows?.get(base.toLowerCase()));
  return union(inheritedKeys ?? NONE, sourcesOf(keys, scope, 'WINDOW'));
}

/** The body is traced once for each distinct list of arguments, or nested calls would take exponential time. */
function userFunction(
  routine: Extract<Routine, { kind: 'function' }>,
  call: Call,
  args: readonly Value[],
  { analysis }: Scope,
): Value {
  const { name, parameters, returns, body } = routine;
  const shape = returns ? blank(returns) : UNKNOWN;
  if (!body) return conformed(computed(args), shape);
  const given = inOrder(parameters, call.args, args).map((value = UNKNOWN, position) =>
    asParameter(value, parameters[position]),
  );
  return getOrAdd(
    analysis.results,
    `${name}(${given.map((value) => analysis.fingerprints.of(value)).join()})`,
    () => {
      const inner = new Scope(analysis).add(
        given.map((value, position) => ({ name: parameters[position]?.name, value })),
      );
      inner.holdsParameters = true;
      return conformed(
        analysis.inRoutine(routine, call.at, () => evaluate(body, inner)),
        shape,
      );
    },
  );
}

export function asParameter(value: Value, parameter: Parameter | undefined): Value {
  return parameter?.type ? conformed(value, blank(parameter.type)) : value;
}

/** Matches arguments to parameters, by name or by position. */
export function inOrder<T>(
  parameters: readonly Parameter[],
  args: readonly Item[],
  given: readonly T[],
): (T | undefined)[] {
  const byName = new Map(args.map(({ alias }, position) => [alias?.toLowerCase(), given[position]]));
  spend(parameters.length);
  return parameters.map(
    ({ name }, position) =>
      byName.get(name.toLowerCase()) ?? (args[position]?.alias ? undefined : given[position]),
  );
}
