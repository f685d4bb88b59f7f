import { getOrAdd } from '../../model/collections.js';
import { spend } from '../common/limits.js';
import type { Call, Expression, Item, Parameter, Routine, Window } from '../syntax/ast.js';
import { conformed } from './coercion.js';
import { applied, evaluate, sourcesOf } from './expressions.js';
import { AGGREGATES, FUNCTIONS } from './functions.js';
import { inherited, Scope } from './scope.js';
import { NONE, type Sources, union } from './sources.js';
import { blank, computed, constant, element, influenced, UNKNOWN, type Value } from './values.js';

export function evaluateCall(call: Call, scope: Scope): Value {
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
