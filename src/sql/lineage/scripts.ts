import { ascend, descend, spend } from '../common/limits.js';
import type { Call, Query, Statement } from '../syntax/ast.js';
import type { Analysis } from './analysis.js';
import { conformed } from './coercion.js';
import { asParameter, evaluate, evaluateAll, inOrder } from './expressions.js';
import { modify } from './dml.js';
import { columnsOf } from './fields.js';
import { traceQuery } from './queries.js';
import { Scope, UNKNOWN_RELATION } from './scope.js';
import { atEnd, type Outcome } from './state.js';
import { alterTable, buildTarget, createTable, dropTable, fitted, truncate } from './tables.js';
import { blank, influenced, UNKNOWN, type Value } from './values.js';

type Of<Kind> = Extract<Statement, { kind: Kind }>;

const UNCHANGED: Outcome = new Map();

export function traceScript(statements: readonly Statement[], analysis: Analysis): void {
  new Script(analysis, new Set(resultsOf(statements))).run(statements);
}

/**
 * The queries that give a script's result: its last bare query. If there is none at the top level, the last one in each
 * branch of the last block that has any.
 */
function resultsOf(statements: readonly Statement[]): Statement[] {
  const last = statements.findLast(({ kind }) => kind === 'select');
  if (last) return [last];
  for (const statement of statements.toReversed()) {
    let inner: Statement[] = [];
    if (statement.kind === 'block') inner = resultsOf(statement.body);
    if (statement.kind === 'branch') inner = statement.branches.flatMap(resultsOf);
    if (inner.length > 0) return inner;
  }
  return [];
}

/** Follows every path through a script at once. */
class Script {
  /** How many times a BREAK, CONTINUE or RETURN was met. */
  private jumps = 0;
  private readonly running = new Set<string>();

  constructor(
    private readonly analysis: Analysis,
    private readonly results: ReadonlySet<Statement>,
  ) {}

  run(statements: readonly Statement[]): void {
    const { analysis } = this;
    descend();
    for (const statement of statements) {
      spend(10);
      analysis.statementAt = statement.at;
      analysis.results.clear();
      analysis.tableResults.clear();
      this.execute(statement, new Scope(analysis));
    }
    ascend();
  }

  private execute(statement: Statement, scope: Scope): void {
    const { analysis } = this;
    switch (statement.kind) {
      case 'select':
        return this.select(statement, scope);
      case 'modify':
        return modify(statement, analysis);
      case 'createTable':
        return createTable(statement, analysis);
      case 'alterTable':
        return alterTable(statement.table, statement.alterations, analysis);
      case 'dropTable':
        return dropTable(statement.table, analysis);
      case 'truncate':
      case 'load':
        return truncate(analysis.table(statement.table), analysis);
      case 'function':
      case 'tableFunction':
      case 'procedure':
        return analysis.define(statement);
      case 'declare':
        return declare(statement, scope);
      case 'set':
        return set(statement, scope);
      case 'setSystem':
        return setSystem(statement, scope);
      case 'execute':
        return executeImmediate(statement, scope);
      case 'call':
        return this.call(statement.call, scope);
      case 'block':
        return this.block(statement);
      case 'branch':
        evaluateAll(statement.conditions, scope);
        return void analysis.state.join(statement.branches.map((branch) => atEnd(this.trial(branch))));
      case 'loop':
        return this.loop(statement, scope);
      case 'jump':
        return void this.jumps++;
      case 'evaluate':
        return void evaluateAll(statement.operands, scope);
      case 'administer':
        return;
    }
  }

  private select(statement: Of<'select'>, scope: Scope): void {
    const { analysis } = this;
    const relation = statement.query ? traceQuery(statement.query, scope) : UNKNOWN_RELATION;
    if (analysis.target !== undefined && this.results.has(statement))
      buildTarget(analysis.target, relation, statement.at, analysis);
  }

  private trial(statements: readonly Statement[]): Outcome {
    return this.analysis.state.trial(() => this.run(statements));
  }

  /** The handler may start after any statement of the body. */
  private block({ body, handler }: Of<'block'>): void {
    if (!handler) return this.run(body);
    const { state } = this.analysis;
    const attempt = this.trial(body);
    const recovery = state.trial(() => {
      state.join([UNCHANGED, attempt]);
      this.run(handler);
    });
    state.join([atEnd(attempt), atEnd(recovery)]);
  }

  /** A loop is traced until a pass adds nothing, because a value may need several passes to reach a table. */
  private loop({ condition, each, body }: Of<'loop'>, scope: Scope): void {
    const { state, fingerprints } = this.analysis;
    const hidden = each && state.variable(each.name);
    if (each) state.setVariable(each.name, rowOf(each.query, scope));
    const seen = new Set<string>();
    for (let isSettled = false; !isSettled;) {
      const { jumps } = this;
      const pass = this.trial(body);
      const changes = state.join([UNCHANGED, jumps === this.jumps ? atEnd(pass) : pass]);
      const [before, after] = [0, 1].map((side) =>
        changes.map((change) => fingerprints.of(change[side] ?? UNKNOWN)).join(),
      );
      seen.add(before ?? '');
      isSettled = seen.has(after ?? '');
    }
    if (condition) evaluate(condition, scope);
    if (each) state.setVariable(each.name, hidden);
  }

  private call({ name, written, args, at }: Call, scope: Scope): void {
    const { state, problems } = this.analysis;
    const values = evaluateAll(
      args.map(({ expression }) => expression),
      scope,
    );
    const procedure = this.analysis.routine(name);
    if (procedure?.kind !== 'procedure' || !procedure.body || this.running.has(name)) {
      const reason = this.running.has(name) ? 'calls itself' : 'has no SQL body in this script';
      return problems.report('OPAQUE_ROUTINE', at, `The procedure ${written} ${reason}`);
    }
    const { parameters, body } = procedure;
    const { frame } = state;
    state.frame = `${name}()`;
    inOrder(parameters, args, values).forEach((value = UNKNOWN, position) => {
      const parameter = parameters[position];
      if (parameter)
        state.setVariable(parameter.name, asParameter(parameter.mode === 'OUT' ? UNKNOWN : value, parameter));
    });
    this.running.add(name);
    this.run(body);
    this.running.delete(name);
    const returned = parameters.map(({ name, mode }) =>
      mode?.endsWith('OUT') ? state.variable(name) : undefined,
    );
    state.frame = frame;
    inOrder(parameters, args, args).forEach((arg, position) => {
      const value = returned[position];
      if (value && arg?.expression.kind === 'name') assign(arg.expression.parts.join('.'), value, scope);
    });
  }
}

function rowOf(query: Query, scope: Scope): Value {
  const { row, filters } = traceQuery(query, scope);
  return influenced(row, filters);
}

// Statements that give a variable a value.

function declare({ names, type, value }: Of<'declare'>, scope: Scope): void {
  const initial = conformed(value ? evaluate(value, scope) : UNKNOWN, type ? blank(type) : UNKNOWN);
  for (const name of names) scope.analysis.state.setVariable(name, initial);
}

/** The variable keeps its type. */
function assign(name: string, value: Value, { analysis: { state } }: Scope): void {
  state.setVariable(name, conformed(value, state.variable(name) ?? UNKNOWN));
}

function set({ names, value, at }: Of<'set'>, scope: Scope): void {
  const whole = value ? evaluate(value, scope) : UNKNOWN;
  const parts =
    names.length > 1 && value
      ? fitted(columnsOf(whole), names.length, at, scope.analysis)
      : [{ value: whole }];
  names.forEach((name, position) => assign(name, parts[position]?.value ?? UNKNOWN, scope));
}

/** Two system variables set the default project and dataset. A value that is not a literal clears the default. */
function setSystem({ name, value }: Of<'setSystem'>, scope: Scope): void {
  evaluate(value, scope);
  const text = value.kind === 'literal' && value.type === 'STRING' ? value.text : undefined;
  if (name === '@@dataset_id') scope.analysis.catalog.dataset = text;
  if (name === '@@dataset_project_id') scope.analysis.catalog.project = text;
}

function executeImmediate({ operands, into, at }: Of<'execute'>, scope: Scope): void {
  evaluateAll(operands, scope);
  for (const name of into) assign(name, UNKNOWN, scope);
  scope.analysis.problems.report('DYNAMIC_SQL', at, 'What EXECUTE IMMEDIATE reads and writes is not traced');
}
