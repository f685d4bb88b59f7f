/** Statements that give a variable a value. */
import type { Statement } from '../syntax/ast.js';
import { conformed } from './coercion.js';
import { evaluate, evaluateAll } from './expressions.js';
import { columnsOf } from './fields.js';
import type { Scope } from './scope.js';
import { fitted } from './tables.js';
import { blank, UNKNOWN, type Value } from './values.js';

type Of<Kind> = Extract<Statement, { kind: Kind }>;

export function declare({ names, type, value }: Of<'declare'>, scope: Scope): void {
  const initial = conformed(value ? evaluate(value, scope) : UNKNOWN, type ? blank(type) : UNKNOWN);
  for (const name of names) scope.analysis.state.setVariable(name, initial);
}

/** The variable keeps its type. */
export function assign(name: string, value: Value, { analysis: { state } }: Scope): void {
  state.setVariable(name, conformed(value, state.variable(name) ?? UNKNOWN));
}

export function set({ names, value, at }: Of<'set'>, scope: Scope): void {
  const whole = value ? evaluate(value, scope) : UNKNOWN;
  const parts =
    names.length > 1 && value
      ? fitted(columnsOf(whole), names.length, at, scope.analysis)
      : [{ value: whole }];
  names.forEach((name, position) => assign(name, parts[position]?.value ?? UNKNOWN, scope));
}

/** Two system variables set the default project and dataset. A value that is not a literal clears the default. */
export function setSystem({ name, value }: Of<'setSystem'>, scope: Scope): void {
  evaluate(value, scope);
  const text = value.kind === 'literal' && value.type === 'STRING' ? value.text : undefined;
  if (name === '@@dataset_id') scope.analysis.catalog.dataset = text;
  if (name === '@@dataset_project_id') scope.analysis.catalog.project = text;
}

export function executeImmediate({ operands, into, at }: Of<'execute'>, scope: Scope): void {
  evaluateAll(operands, scope);
  for (const name of into) assign(name, UNKNOWN, scope);
  scope.analysis.problems.report('DYNAMIC_SQL', at, 'What EXECUTE IMMEDIATE reads and writes is not traced');
}
