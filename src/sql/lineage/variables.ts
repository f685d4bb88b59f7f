/** Statements that give a variable a value. */
import type { Expression, Statement } from '../syntax/ast.js';
import { conformed } from './coercion.js';
import { wholeTextIn } from './constants.js';
import { evaluate } from './expressions.js';
import { columnsOf } from './fields.js';
import type { Scope } from './scope.js';
import { fitted } from './tables.js';
import { blank, changed, UNKNOWN, type Value } from './values.js';

type Of<Kind> = Extract<Statement, { kind: Kind }>;

/** Evaluates an expression with its text, if that is constant. */
export function folded(expression: Expression, scope: Scope): Value {
  return scope.analysis.folding(() => evaluate(expression, scope));
}

export function forgetConstant(name: string, { analysis: { state } }: Scope): void {
  const value = state.variable(name);
  if (value?.constant !== undefined) state.setVariable(name, changed(value, {}));
}

export function declare({ names, type, value }: Of<'declare'>, scope: Scope): void {
  const initial = conformed(value ? folded(value, scope) : UNKNOWN, type ? blank(type) : UNKNOWN);
  if (!value && type) scope.analysis.unassigned.add(initial);
  for (const name of names) scope.analysis.state.setVariable(name, initial);
}

/** The variable keeps its type. */
export function assign(name: string, value: Value, { analysis: { state } }: Scope): void {
  state.setVariable(name, conformed(value, state.variable(name) ?? UNKNOWN));
}

export function set({ names, value, at }: Of<'set'>, scope: Scope): void {
  const whole = value ? folded(value, scope) : UNKNOWN;
  const parts =
    names.length > 1 && value
      ? fitted(columnsOf(whole), names.length, at, scope.analysis)
      : [{ value: whole }];
  names.forEach((name, position) => assign(name, parts[position]?.value ?? UNKNOWN, scope));
}

/** Two system variables set the default project and dataset. A value that is not constant clears the default. */
export function setSystem({ name, value }: Of<'setSystem'>, scope: Scope): void {
  const text = wholeTextIn(folded(value, scope));
  if (name === '@@dataset_id') scope.analysis.catalog.dataset = text;
  if (name === '@@dataset_project_id') scope.analysis.catalog.project = text;
}
