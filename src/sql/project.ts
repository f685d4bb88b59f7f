/** The analysis of many actions together: each sees the tables and routines of the others, and what they show. */
import { distinct } from '../model/collections.js';
import type { ActionLineage, ColumnRef, Field, ProjectAction } from './common/types.js';
import type { Context } from './lineage/analysis.js';
import { distinctEdges, distinctRowUses } from './lineage/edges.js';
import { Evidence, Questions } from './lineage/evidence.js';
import type { Inspection } from './lineage/inspection.js';
import type { Model } from './lineage/models.js';
import { schemaIn, type Schemas, withStoredTypes } from './lineage/schemas.js';
import { hitLimit, MOST_ROUNDS, type Trace, trace } from './lineage/trace.js';
import { withLaterAlterations } from './project/alterations.js';
import { Built, Routines } from './project/definitions.js';
import { inDataOrder } from './project/order.js';
import { type ParsedAction, parseAction } from './project/parsed-action.js';
import { type ParsedScript, parseScript } from './syntax/scripts.js';

interface TracedAction extends Trace {
  questions: Questions;
  inspections: Inspection[];
}

export interface ProjectOptions extends Pick<Context, 'inspects' | 'revise'> {
  /** Columns that tables with no schema are known to have. */
  knownColumns?: readonly ColumnRef[];
}

/**
 * Each script is parsed once, and traced once in the order of the data. It is traced again only if something that it
 * asked for has changed since: a schema, or the evidence about a table that has none.
 */
export class SqlProject<Action extends ProjectAction = ProjectAction> {
  private readonly parsed: ReadonlyMap<Action, ParsedAction>;
  private ordered: readonly ParsedAction[];
  private readonly routines: Routines;
  private readonly evidence = new Evidence();
  private readonly traced = new Map<ParsedAction, TracedAction>();
  private stored: Schemas = {};
  private tables = new Built<readonly Field[]>();
  private models = new Built<Model>();
  private hasReadProcedures = false;

  constructor(
    actions: readonly Action[],
    private readonly options: ProjectOptions = {},
  ) {
    this.parsed = new Map(actions.map((action) => [action, parseAction(action)]));
    this.ordered = inDataOrder([...this.parsed.values()]);
    this.routines = new Routines(this.ordered);
    for (const { target, documentedColumns = [] } of actions)
      for (const path of documentedColumns) this.evidence.document(target, path);
    for (const { table, column } of options.knownColumns ?? []) this.evidence.document(table, column);
  }

  /** The tables whose schemas the analysis may need. Those that only dynamic SQL names are missing. */
  tablesNamedBy(action: Action): string[] {
    return this.parsed.get(action)?.tables ?? [];
  }

  /** After `analyze`: the tables that the action creates and, with `inspects`, an inspection of each of its scripts. */
  findingsOf(action: Action): Pick<TracedAction, 'created' | 'inspections'> {
    const parsed = this.parsed.get(action);
    return (parsed && this.traced.get(parsed)) ?? { created: new Set(), inspections: [] };
  }

  /** Yields after each action that it traces, so that the caller can pause. It may be called again with more schemas. */
  *analyze(schemas: Schemas): Generator<void, Map<Action, ActionLineage>> {
    this.stored = schemas;
    for (let round = 1; round <= MOST_ROUNDS; round++) {
      const count = yield* this.traceOutdated(round === 1);
      if (this.addTracedNames()) this.ordered = inDataOrder([...this.parsed.values()]);
      if (!this.hasReadProcedures && this.hasDoubts()) yield* this.readProcedures();
      else if (count === 0) break;
    }
    const results = withLaterAlterations(this.ordered, this.traced);
    return new Map(
      Array.from(this.parsed, ([action, parsed]) => [action, results.get(parsed) ?? merged([])]),
    );
  }

  /** One round over the actions. Gives how many it traced. */
  private *traceOutdated(isFirstRound: boolean): Generator<void, number> {
    let count = 0;
    this.tables = new Built();
    this.models = new Built();
    for (const parsed of this.ordered) {
      if (parsed.scripts.length === 0) continue;
      let traced = this.traced.get(parsed);
      if (!traced || ((isFirstRound || !hitLimit(traced.lineage)) && traced.questions.haveNewAnswers())) {
        traced = this.traceAction(parsed);
        this.traced.set(parsed, traced);
        count++;
        yield;
      }
      const { environment } = parsed.action;
      for (const table of traced.redefined)
        this.tables.set(table, environment, traced.lineage.outputs[table]);
      for (const [name, model] of traced.trained) this.models.set(name, environment, model);
    }
    return count;
  }

  /** The full build gives the columns. A later script, such as the incremental build, finds the tables built. */
  private traceAction({ action, scripts }: ParsedAction): TracedAction {
    const questions = new Questions();
    const context = this.contextOf(action, questions);
    const outputs: Record<string, Field[]> = {};
    const schemaOf: Context['schemaOf'] = (table) => outputs[table] ?? context.schemaOf(table);
    const parts = scripts.map((script) => {
      const part = traceGuarded(script, { ...context, schemaOf });
      for (const [table, fields] of Object.entries(part.lineage.outputs)) {
        const stored = questions.ask(() => schemaIn(this.stored, table));
        const keepsOthers = action.isIncremental === true && table === action.target;
        outputs[table] ??= stored ? withStoredTypes(fields, stored, keepsOthers) : fields;
      }
      return part;
    });
    return {
      lineage: { ...merged(parts.map(({ lineage }) => lineage)), outputs },
      created: new Set(parts.flatMap(({ created }) => [...created])),
      redefined: distinct(parts.flatMap(({ redefined }) => redefined)),
      changes: parts[0]?.changes ?? [],
      trained: new Map(parts.flatMap(({ trained }) => [...trained])),
      questions,
      inspections: parts.flatMap(({ inspection }) => inspection ?? []),
    };
  }

  private contextOf({ defaultProject, environment }: ProjectAction, questions: Questions): Context {
    return {
      defaultProject,
      schemaOf: (table) =>
        questions.ask(() => this.tables.find(table, environment) ?? schemaIn(this.stored, table)),
      routineOf: (key) => this.routines.find(key, environment),
      modelOf: (name) => questions.ask(() => this.models.find(name, environment)),
      movesRenamedTables: true,
      inspects: this.options.inspects,
      revise: this.options.revise,
      evidence: this.evidence,
      questions,
    };
  }

  /** Dynamic SQL and procedures may use tables that an action's text does not name. Tells whether any were found. */
  private addTracedNames(): boolean {
    let hasAdded = false;
    for (const [{ uses, creates }, { lineage, created }] of this.traced) {
      const before = uses.size + creates.size;
      for (const name of lineage.reads) uses.add(name);
      for (const name of [...created, ...lineage.models.filter((model) => lineage.writes.includes(model))])
        creates.add(name);
      hasAdded ||= uses.size + creates.size > before;
    }
    return hasAdded;
  }

  private hasDoubts(): boolean {
    return [...this.traced.values()].some(({ lineage }) =>
      lineage.problems.some(({ code }) => code === 'AMBIGUOUS_COLUMN'),
    );
  }

  /** A procedure that no action calls gives no lineage, but its body still shows what the tables in it have. */
  private *readProcedures(): Generator<void> {
    this.hasReadProcedures = true;
    for (const { action, routines } of this.ordered) {
      for (const { routine } of routines) {
        if (routine.kind !== 'procedure') continue;
        const context = this.contextOf(action, new Questions());
        const { lineage } = traceGuarded(parseScript(`CALL \`${routine.name}\`()`), context);
        // The procedures that it calls, or that call it, would each spend the whole budget too.
        if (hitLimit(lineage)) return;
        yield;
      }
    }
  }
}

/** A fault of the analyzer in one script costs that script's lineage, and not that of the whole project. */
function traceGuarded(script: ParsedScript, context: Context): Trace {
  try {
    return trace(script, context);
  } catch (error) {
    const empty = parseScript('');
    empty.problems.report('LIMIT_EXCEEDED', 0, `The analysis failed: ${String(error)}`);
    return trace({ ...empty, statements: [{ kind: 'administer', at: 0, isIncomplete: true }] }, context);
  }
}

/** The lineage of the scripts of one action, without their outputs. */
function merged(parts: readonly ActionLineage[]): ActionLineage {
  const [only] = parts;
  if (only && parts.length === 1) return only;
  const names = (list: 'reads' | 'writes' | 'models' | 'routines'): string[] =>
    distinct(parts.flatMap((part) => part[list]));
  return {
    edges: distinctEdges(parts.flatMap(({ edges }) => edges)),
    rowUses: distinctRowUses(parts.flatMap(({ rowUses }) => rowUses)),
    reads: names('reads'),
    writes: names('writes'),
    models: names('models'),
    routines: names('routines'),
    statements: parts.flatMap(({ statements }) => statements),
    outputs: {},
    problems: parts.flatMap(({ problems }) => problems),
  };
}
