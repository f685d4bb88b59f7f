import { ascend, descend, spend } from '../common/limits.js';
import type { Call, Expression, Query, Routine, Statement } from '../syntax/ast.js';
import type { Analysis } from './analysis.js';
import { conformed } from './coercion.js';
import { hasHole, knownRows, parseDynamic } from './constants.js';
import { exportData, loadData } from './files.js';
import { createModel } from './models.js';
import { asParameter, evaluate, evaluateAll, inOrder } from './expressions.js';
import { modify } from './dml.js';
import { columnsOf } from './fields.js';
import { traceQuery } from './queries.js';
import { ownColumns, type Relation, Scope, UNKNOWN_RELATION } from './scope.js';
import { NONE } from './sources.js';
import { atEnd, type Outcome } from './state.js';
import { alterTable, buildTarget, createTable, dropTable, fitted, truncate } from './tables.js';
import { blank, changed, influenced, UNKNOWN, type Value } from './values.js';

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
  private readonly running = new Set<Routine>();
  /** The rows of the last bare query, for EXECUTE IMMEDIATE. */
  private lastRows?: Relation;

  constructor(
    private readonly analysis: Analysis,
    private readonly results: ReadonlySet<Statement>,
  ) {}

  run(statements: readonly Statement[]): void {
    const { analysis } = this;
    descend();
    for (const statement of statements) {
      spend(10);
      analysis.statement = statement;
      if (statement.isIncomplete) this.noteIncomplete(statement);
      analysis.results.clear();
      analysis.tableResults.clear();
      this.execute(statement, new Scope(analysis));
    }
    ascend();
  }

  /** The parser has reported the statement, but only as a problem of the script that holds it. */
  private noteIncomplete({ at }: Statement): void {
    const { analysis } = this;
    if (analysis.problems.isInOtherText)
      analysis.reportHidden('OPAQUE_ROUTINE', at, 'A statement of the procedure cannot be parsed');
    else analysis.usedByStatement().hidesTables = true;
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
        return truncate(analysis.table(statement.table), analysis);
      case 'load':
        return loadData(statement, analysis);
      case 'export':
        return exportData(statement, analysis);
      case 'createModel':
        return createModel(statement, analysis);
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
        return this.executeImmediate(statement, scope);
      case 'call':
        return this.call(statement.call, scope);
      case 'block':
        return this.block(statement);
      case 'branch':
        evaluateAll(statement.conditions, scope);
        analysis.state.join(statement.branches.map((branch) => atEnd(this.trial(branch))));
        return;
      case 'loop':
        return this.loop(statement, scope);
      case 'jump':
        this.jumps++;
        return;
      case 'evaluate':
        evaluateAll(statement.operands, scope);
        return;
      case 'administer':
        return;
    }
  }

  private select(statement: Of<'select'>, scope: Scope): void {
    const { analysis } = this;
    const relation = statement.query ? traceQuery(statement.query, scope) : UNKNOWN_RELATION;
    const { target } = analysis.context;
    this.lastRows = relation;
    if (target !== undefined && this.results.has(statement))
      buildTarget(target, relation, statement.at, analysis);
  }

  /** Dynamic SQL sees the script's temporary tables and its own parameters, but no variable. */
  private executeImmediate({ sql, using, into, at }: Of<'execute'>, scope: Scope): void {
    const { analysis } = this;
    const { state, problems, context } = analysis;
    const statements = parseDynamic(folded(sql, scope));
    const parameters = using.map(({ expression }) => folded(expression, scope));
    if (!statements) {
      for (const name of into) assign(name, UNKNOWN, scope);
      return analysis.reportHidden(
        'DYNAMIC_SQL',
        at,
        'The SQL of this EXECUTE IMMEDIATE is not known before it runs, or is not valid',
      );
    }
    const { frame } = state;
    state.frame = `${frame}execute ${at}`;
    using.forEach(({ alias }, position) =>
      state.setVariable(alias ? `@${alias}` : `?${position}`, parameters[position]),
    );
    problems.inOtherText(at, () => this.run(statements));
    state.frame = frame;

    const rows = statements.at(-1)?.kind === 'select' ? this.lastRows : undefined;
    if (into.length > 0) {
      const columns = rows ? fitted(ownColumns(rows), into.length, at, analysis) : [];
      into.forEach((name, position) =>
        assign(name, influenced(columns[position]?.value ?? UNKNOWN, rows?.filters ?? NONE), scope),
      );
    } else if (rows && context.target !== undefined && this.results.size === 0)
      buildTarget(context.target, rows, at, analysis);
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

  private loop({ condition, each, body }: Of<'loop'>, scope: Scope): void {
    const { state } = this.analysis;
    const hidden = each && state.variable(each.name);
    const rows = each && knownRows(each.query, scope);
    if (each && rows) this.unroll(each.name, rows, body);
    else {
      if (each) state.setVariable(each.name, rowOf(each.query, scope));
      this.repeatUntilSettled(body);
    }
    if (condition) evaluate(condition, scope);
    if (each) state.setVariable(each.name, hidden);
  }

  /** A FOR over rows that are written out is traced once for each, as they may name tables for dynamic SQL. */
  private unroll(variable: string, rows: readonly Value[], body: readonly Statement[]): void {
    const { state } = this.analysis;
    const { jumps } = this;
    for (const row of rows) {
      state.setVariable(variable, row);
      const pass = this.trial(body);
      state.join(jumps === this.jumps ? [atEnd(pass)] : [UNCHANGED, pass]);
    }
  }

  /** A loop is traced until a pass adds nothing, because a value may need several passes to reach a table. */
  private repeatUntilSettled(body: readonly Statement[]): void {
    const { state, fingerprints } = this.analysis;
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
  }

  private call(call: Call, scope: Scope): void {
    const { name, written, args, at } = call;
    const { analysis } = this;
    const { state } = analysis;
    const values = args.map(({ expression }) => folded(expression, scope));
    const procedure = analysis.routine(call);
    if (procedure?.kind !== 'procedure' || !procedure.body || this.running.has(procedure)) {
      // The procedure may set any variable that it is given, so the text of that variable is no longer known.
      for (const { expression } of args)
        if (expression.kind === 'name') forgetConstant(expression.parts.join('.'), scope);
      const reason =
        procedure && this.running.has(procedure) ? 'calls itself' : 'has no SQL body that is known';
      return analysis.reportHidden('OPAQUE_ROUTINE', at, `The procedure ${written} ${reason}`);
    }
    const { parameters, body } = procedure;
    const { frame } = state;
    state.frame = `${name}()`;
    inOrder(parameters, args, values).forEach((value = UNKNOWN, position) => {
      const parameter = parameters[position];
      if (parameter)
        state.setVariable(parameter.name, asParameter(parameter.mode === 'OUT' ? UNKNOWN : value, parameter));
    });
    this.running.add(procedure);
    analysis.inRoutine(procedure, at, () => this.run(body));
    this.running.delete(procedure);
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

/** Evaluates an expression with its text, if that is constant. */
function folded(expression: Expression, scope: Scope): Value {
  return scope.analysis.folding(() => evaluate(expression, scope));
}

function forgetConstant(name: string, { analysis: { state } }: Scope): void {
  const value = state.variable(name);
  if (value?.constant !== undefined) state.setVariable(name, changed(value, {}));
}

function declare({ names, type, value }: Of<'declare'>, scope: Scope): void {
  const initial = conformed(value ? folded(value, scope) : UNKNOWN, type ? blank(type) : UNKNOWN);
  if (!value && type) scope.analysis.unassigned.add(initial);
  for (const name of names) scope.analysis.state.setVariable(name, initial);
}

/** The variable keeps its type. */
function assign(name: string, value: Value, { analysis: { state } }: Scope): void {
  state.setVariable(name, conformed(value, state.variable(name) ?? UNKNOWN));
}

function set({ names, value, at }: Of<'set'>, scope: Scope): void {
  const whole = value ? folded(value, scope) : UNKNOWN;
  const parts =
    names.length > 1 && value
      ? fitted(columnsOf(whole), names.length, at, scope.analysis)
      : [{ value: whole }];
  names.forEach((name, position) => assign(name, parts[position]?.value ?? UNKNOWN, scope));
}

/** Two system variables set the default project and dataset. A value that is not constant clears the default. */
function setSystem({ name, value }: Of<'setSystem'>, scope: Scope): void {
  const { constant } = folded(value, scope);
  const text = typeof constant === 'string' && !hasHole(constant) ? constant : undefined;
  if (name === '@@dataset_id') scope.analysis.catalog.dataset = text;
  if (name === '@@dataset_project_id') scope.analysis.catalog.project = text;
}
