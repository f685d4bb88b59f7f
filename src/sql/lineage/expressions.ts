import { getOrAdd } from '../../model/collections.js';
import { ascend, descend, spend } from '../common/limits.js';
import type { Call, Expression, Item, Parameter, Routine, Window, Yield } from '../syntax/ast.js';
import { commonType, conformed, isNumber, oneOf } from './coercion.js';
import { AGGREGATES, FUNCTIONS } from './functions.js';
import { access, resolvePath } from './names.js';
import { traceQuery } from './queries.js';
import { inherited, ownColumns, Scope } from './scope.js';
import { NONE, type Sources, union, unionOf } from './sources.js';
import {
  allSources,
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
export function sourcesOf(expressions: readonly (Expression | undefined)[], scope: Scope): Sources {
  return unionOf(expressions, (expression) => allSources(expression ? evaluate(expression, scope) : UNKNOWN));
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
      return constant(expression.type);
    case 'name':
      return resolvePath(expression, scope);
    case 'operation':
      return operation(evaluateAll(expression.operands, scope), expression.yields);
    case 'access':
      return accessed(expression, scope);
    case 'call':
      return evaluateCall(expression, scope);
    case 'case':
      return influenced(
        oneOf(evaluateAll(expression.results, scope)),
        sourcesOf(expression.conditions, scope),
      );
    case 'cast':
      return alsoFrom(
        conformed(evaluate(expression.operand, scope), blank(expression.type)),
        evaluateAll(expression.format, scope),
      );
    case 'struct':
      return structOf(expression.items.map((item) => columnOf(item, scope)));
    case 'array':
      return repeated(oneOf(evaluateAll(expression.elements, scope)));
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
  for (const step of steps) {
    if (typeof step === 'string') {
      value = access(value, { text: step, at }, scope);
      continue;
    }
    const position = step.kind === 'literal' && !value.isRepeated ? Number(step.text) : NaN;
    const column = value.struct && positioned(value.struct.columns)[position];
    if (column) value = fieldOf(value, column, position);
    else if (step.kind === 'literal' && step.type === 'STRING') value = computed([value], 'JSON');
    else value = alsoFrom(element(value), [evaluate(step, scope)]);
  }
  return value;
}

function subquery({ form, query }: Of<'subquery'>, scope: Scope): Value {
  const relation = traceQuery(query, scope, form === 'exists');
  if (form === 'exists') return influenced(constant('BOOLEAN'), relation.filters);
  const columns = ownColumns(relation);
  const [first] = columns;
  const row = first && columns.length === 1 && !first.rest ? first.value : computed([relation.row]);
  return influenced(form === 'array' ? repeated(row) : row, relation.filters);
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
  const routine = scope.analysis.routine(name);
  const value =
    routine?.kind === 'function'
      ? userFunction(routine, call, args, scope)
      : (FUNCTIONS.get(name) ?? computed)(args);
  if (over || AGGREGATES.has(name)) scope.aggregates++;
  return influenced(value, union(sourcesOf(controls, scope), over ? windowSources(over, scope) : NONE));
}

/** A lambda is applied to each element of the first argument, and to its offset. */
function argument(expression: Expression, array: Value | undefined, scope: Scope): Value {
  if (expression.kind !== 'lambda') return evaluate(expression, scope);
  return applied(expression, [element(array ?? UNKNOWN), constant('INTEGER')], scope);
}

export function windowSources({ base, keys }: Window, scope: Scope): Sources {
  const inheritedKeys =
    base === undefined ? NONE : inherited(scope, ({ windows }) => windows?.get(base.toLowerCase()));
  return union(inheritedKeys ?? NONE, sourcesOf(keys, scope));
}

/** The body is traced once for each distinct list of arguments, or nested calls would take exponential time. */
function userFunction(
  { name, parameters, returns, body }: Extract<Routine, { kind: 'function' }>,
  call: Call,
  args: readonly Value[],
  { analysis }: Scope,
): Value {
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
      return conformed(evaluate(body, inner), shape);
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
