import { ascend, descend, spend } from '../common/limits.js';
import type { Call, Expression, Jump, Query, Routine, Statement } from '../syntax/ast.js';
import type { Analysis } from './analysis.js';
import { oneOf } from './coercion.js';
import { areEqual, truthIn } from './constants.js';
import { exportData, loadData } from './files.js';
import { parseDynamic } from './holes.js';
import { createModel } from './models.js';
import { asParameter, evaluateAll, inOrder } from './expressions.js';
import { modify } from './dml.js';
import { traceQuery } from './queries.js';
import { ownColumns, type Relation, Scope, UNKNOWN_RELATION } from './scope.js';
import { NONE } from './sources.js';
import { atEnd, type Outcome } from './state.js';
import { alterTable, buildTarget, createTable, dropTable, fitted, truncate } from './tables.js';
import { influenced, UNKNOWN, type Value } from './values.js';
import { assign, declare, folded, forgetConstant, set, setSystem } from './variables.js';
import { isSorted, writtenRows } from './written-rows.js';

type Of<Kind> = Extract<Statement, { kind: Kind }>;

/** How a pass of a loop ends: by a jump, after its last statement, or in a way that is not known. */
type PassEnd = Jump | undefined | 'unknown';

const UNCHANGED: Outcome = new Map();

/** How many passes of WHILE, REPEAT and LOOP one script traces one by one. */
const MOST_PASSES = 100;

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

/** The statements that may take the name of a table or a folder from a variable. */
const BUILD_NAMES: Statement['kind'][] = ['execute', 'call', 'export', 'load'];

function contains(statements: readonly Statement[], kinds: readonly Statement['kind'][]): boolean {
  return statements.some((statement) => {
    spend(1);
    if (statement.kind === 'branch') return statement.branches.some((branch) => contains(branch, kinds));
    if (statement.kind === 'block' || statement.kind === 'loop' || statement.kind === 'for')
      return contains(statement.body, kinds);
    return kinds.includes(statement.kind);
  });
}

/** Follows every path through a script at once. */
class Script {
  /** How many times a BREAK, CONTINUE or RETURN was met that may or may not be taken. */
  private possibleJumps = 0;
  private passesLeft = MOST_PASSES;
  /** Within one call of a procedure or one pass of a loop, a branch that its constants rule out does not count. */
  private decidesBranches = false;
  /** Keeps what the running procedure hands back if it ends here. */
  private noteReturn?: () => void;
  private readonly running = new Set<Routine>();
  /** The rows of the last bare query, for EXECUTE IMMEDIATE. */
  private lastRows?: Relation;

  constructor(
    private readonly analysis: Analysis,
    private readonly results: ReadonlySet<Statement>,
  ) {}

  /** Gives the jump that ends the statements early, if one is certain to. */
  run(statements: readonly Statement[]): Jump | undefined {
    const { analysis } = this;
    let jump: Jump | undefined;
    descend();
    for (const statement of statements) {
      spend(10);
      analysis.statement = statement;
      if (statement.isIncomplete) this.noteIncomplete(statement);
      analysis.results.clear();
      analysis.tableResults.clear();
      jump = this.follow(statement, new Scope(analysis));
      if (jump) break;
    }
    ascend();
    return jump;
  }

  /** The parser has reported the statement, but only as a problem of the script that holds it. */
  private noteIncomplete({ at }: Statement): void {
    const { analysis } = this;
    if (analysis.problems.isInOtherText)
      analysis.reportHidden('OPAQUE_ROUTINE', at, 'A statement of the procedure cannot be parsed');
    else analysis.usedByStatement().hidesTables = true;
  }

  /** Follows the statements that decide what runs next, and executes the others. */
  private follow(statement: Statement, scope: Scope): Jump | undefined {
    if (statement.kind === 'block') return this.block(statement);
    if (statement.kind === 'branch') return this.branch(statement, scope);
    if (statement.kind === 'for') return this.forLoop(statement, scope);
    if (statement.kind === 'loop') return this.loop(statement, scope);
    if (statement.kind === 'jump') return this.jump(statement);
    this.execute(statement, scope);
    return undefined;
  }

  /** A jump to a label may leave several loops, so it only counts as possible. */
  private jump({ jump, hasLabel }: Of<'jump'>): Jump | undefined {
    if (jump === 'return') this.noteReturn?.();
    if (this.decidesBranches && !hasLabel) return jump;
    this.possibleJumps++;
    return undefined;
  }

  private execute(
    statement: Exclude<Statement, Of<'block' | 'branch' | 'for' | 'loop' | 'jump'>>,
    scope: Scope,
  ): void {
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
    const statements = parseDynamic(folded(sql, scope), analysis);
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

  /** Traces statements that may be skipped. */
  private trial(statements: readonly Statement[]): Outcome {
    return this.analysis.state.trial(() => {
      if (this.run(statements)) this.possibleJumps++;
    });
  }

  private runDeciding(statements: readonly Statement[]): Jump | undefined {
    const { decidesBranches } = this;
    this.decidesBranches = true;
    const jump = this.run(statements);
    this.decidesBranches = decidesBranches;
    return jump;
  }

  /** The handler may start after any statement of the body. */
  private block({ body, handler }: Of<'block'>): Jump | undefined {
    if (!handler) return this.run(body);
    const { state } = this.analysis;
    const attempt = this.trial(body);
    const recovery = state.trial(() => {
      state.join([UNCHANGED, attempt]);
      if (this.run(handler)) this.possibleJumps++;
    });
    state.join([atEnd(attempt), atEnd(recovery)]);
    return undefined;
  }

  private branch({ subject, conditions, branches }: Of<'branch'>, scope: Scope): Jump | undefined {
    const compared = subject && folded(subject, scope);
    const truths = conditions.map((condition) => {
      const value = folded(condition, scope);
      if (!this.decidesBranches) return undefined;
      return compared ? areEqual(compared, value) : truthIn(value);
    });
    const last = truths.includes(true) ? truths.indexOf(true) : branches.length;
    const possible = branches.filter((_, position) => position <= last && truths[position] !== false);
    const [only] = possible;
    if (only && possible.length === 1) return this.run(only);
    this.analysis.state.join(possible.map((branch) => atEnd(this.trial(branch))));
    return undefined;
  }

  /** A FOR over rows that are written out is traced once for each, as they may name tables for dynamic SQL. */
  private forLoop({ name, query, body }: Of<'for'>, scope: Scope): Jump | undefined {
    const { state } = this.analysis;
    const hidden = state.variable(name);
    const rows = writtenRows(query, scope);
    let end: PassEnd;
    // If the order of the rows is not known, any of them may be the last.
    let mayHaveEnded = isSorted(query);
    for (const row of rows ?? []) {
      state.setVariable(name, row);
      end = this.pass(body, mayHaveEnded);
      if (end === 'break' || end === 'return') break;
      mayHaveEnded ||= end === 'unknown';
    }
    if (!rows) {
      state.setVariable(name, rowOf(query, scope));
      this.repeatUntilSettled(body);
    }
    state.setVariable(name, hidden);
    return end === 'return' ? end : undefined;
  }

  /** A loop that may build names is traced pass by pass, for as long as its conditions follow from constants. */
  private loop({ while: condition, until, body }: Of<'loop'>, scope: Scope): Jump | undefined {
    const holds = (test: Expression): boolean | undefined => truthIn(folded(test, scope));
    const canEnd = (condition ?? until) !== undefined || contains(body, ['jump']);
    const isCounted = canEnd && contains(body, BUILD_NAMES);
    while (isCounted && this.passesLeft-- > 0) {
      const starts = condition ? holds(condition) : true;
      if (starts === false) return undefined;
      const end = starts ? this.pass(body) : 'unknown';
      if (end === 'unknown') break;
      if (end === 'return') return end;
      const stops = end === 'break' || (until ? holds(until) : false);
      if (stops) return undefined;
      if (stops === undefined) break;
    }
    this.repeatUntilSettled(body);
    evaluateAll([condition ?? until ?? []].flat(), scope);
    return undefined;
  }

  /** Traces one pass of a loop. If it may stop anywhere, each value that it assigns may be the one that remains. */
  private pass(body: readonly Statement[], mayBeSkipped = false): PassEnd {
    const { state } = this.analysis;
    const { possibleJumps } = this;
    let jump: Jump | undefined;
    const outcome = state.trial(() => (jump = this.runDeciding(body)));
    const isCertain = !mayBeSkipped && possibleJumps === this.possibleJumps;
    state.join(isCertain ? [atEnd(outcome)] : [UNCHANGED, outcome]);
    return isCertain ? jump : 'unknown';
  }

  /** A loop is traced until a pass adds nothing, because a value may need several passes to reach a table. */
  private repeatUntilSettled(body: readonly Statement[]): void {
    const { state, fingerprints } = this.analysis;
    const seen = new Set<string>();
    for (let isSettled = false; !isSettled;) {
      const { possibleJumps } = this;
      const pass = this.trial(body);
      const changes = state.join([UNCHANGED, possibleJumps === this.possibleJumps ? atEnd(pass) : pass]);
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
    const returned = analysis.inRoutine(procedure, at, () => this.runProcedure(procedure, body));
    state.frame = frame;
    inOrder(parameters, args, args).forEach((arg, position) => {
      const value = returned[position];
      if (value && arg?.expression.kind === 'name') assign(arg.expression.parts.join('.'), value, scope);
    });
  }

  /** Gives, by position, what each OUT parameter holds at any RETURN or at the end. */
  private runProcedure(procedure: Routine, body: readonly Statement[]): (Value | undefined)[] {
    const { state } = this.analysis;
    const { noteReturn, possibleJumps } = this;
    const outputs = procedure.parameters.map((parameter) => ({ ...parameter, values: [] as Value[] }));
    this.noteReturn = () => {
      spend(outputs.length);
      for (const { name, values } of outputs) values.push(state.variable(name) ?? UNKNOWN);
    };
    this.running.add(procedure);
    if (!this.runDeciding(body)) this.noteReturn();
    this.running.delete(procedure);
    this.noteReturn = noteReturn;
    // No jump leaves the procedure, so the caller's loop goes on as it would have.
    this.possibleJumps = possibleJumps;
    return outputs.map(({ mode, values }) => (mode?.endsWith('OUT') ? oneOf(values) : undefined));
  }
}

function rowOf(query: Query, scope: Scope): Value {
  const { row, filters } = traceQuery(query, scope);
  return influenced(row, filters);
}
