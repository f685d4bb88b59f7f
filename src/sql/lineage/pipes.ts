import type { Name, Step } from '../syntax/ast.js';
import { defineTables, traceSetOperation } from './queries.js';
import { columnOf, evaluate } from './expressions.js';
import { addJoin, reshaped } from './from.js';
import { columnIn } from './names.js';
import { type Relation, relationOf, Scope } from './scope.js';
import { isPosition, keySources, selected, shaped } from './select.js';
import { unionOf } from './sources.js';
import { tableFunction } from './table-functions.js';
import { allSources, type Column, positioned } from './values.js';

type Of<Kind> = Extract<Step, { kind: Kind }>;

/** A table on its way through pipe operators. It is held as a scope or as a relation, whichever was last needed. */
export class Pipe {
  constructor(
    private table: Scope | Relation,
    private readonly frame: Scope,
  ) {}

  through(steps: readonly Step[]): Relation {
    for (const step of steps) this.apply(step);
    return this.relation();
  }

  private scope(): Scope {
    if (!(this.table instanceof Scope)) this.table = this.frame.child().addRelation(this.table);
    return this.table;
  }

  private relation(): Relation {
    const { table } = this;
    return table instanceof Scope ? relationOf(table.columns(), table.filters) : table;
  }

  private become(relation: Relation, alias?: string): void {
    this.table = alias === undefined ? relation : this.frame.child().addRelation(relation, alias);
  }

  private apply(step: Step): void {
    switch (step.kind) {
      case 'set':
        return this.become(traceSetOperation(this.relation(), step, this.frame));
      case 'select':
        return this.become(shaped(step, selected(step, this.scope()), this.scope()));
      case 'extend':
        this.scope().add(selected(step, this.scope()));
        return;
      case 'aggregate':
        return this.become(aggregated(step, this.scope()));
      case 'filter':
        return this.filter(step);
      case 'assign':
        return assign(step, this.scope());
      case 'drop':
        return step.names.forEach((name) => replace(name, undefined, this.scope()));
      case 'rename':
        return rename(step, this.scope());
      case 'as':
        return this.become(this.relation(), step.alias);
      case 'join':
        return addJoin(step.join, this.scope());
      case 'call':
        return this.become(tableFunction(step.call, this.frame, this.relation()), step.alias);
      case 'with':
        return defineTables(step.with, this.frame);
      case 'pivot':
      case 'unpivot':
      case 'match':
        return this.become(reshaped(step, this.scope()), step.alias);
    }
  }

  /** Filtering a value table gives a value table. */
  private filter(keys: Of<'filter'>): void {
    const { table } = this;
    const scope = this.scope();
    scope.filter(keySources(keys, keys.expressions.some(isPosition) ? scope.columns() : [], scope));
    if (!(table instanceof Scope) && table.isValue) this.table = { ...table, filters: scope.filters };
  }
}

function aggregated({ aggregates, keys }: Of<'aggregate'>, scope: Scope): Relation {
  const inputs = keys.some(({ expression }) => isPosition(expression)) ? positioned(scope.columns()) : [];
  const groups = keys.map((key) => {
    const input = isPosition(key.expression) ? inputs[Number(key.expression.text) - 1] : undefined;
    return input ? { name: key.alias ?? input.name, value: input.value } : columnOf(key, scope);
  });
  scope.filter(unionOf(groups, ({ value }) => allSources(value, 'GROUP_BY')));
  return relationOf([...groups, ...selected({ items: aggregates, windows: [] }, scope)], scope.filters);
}

/** SET evaluates every right side before it changes any column. */
function assign({ assignments }: Of<'assign'>, scope: Scope): void {
  const results = assignments.map(({ name, expression }) => ({ name, value: evaluate(expression, scope) }));
  for (const { name, value } of results) replace(name, { name: scope.spelling(name.text), value }, scope);
}

function replace(name: Name, by: Column | undefined, scope: Scope): void {
  const found = scope.column(name.text);
  scope.analysis.inspection?.noteName(name, found);
  if (found === 'missing') {
    columnIn(scope, name);
    return;
  }
  scope.replace(name.text, by);
  scope.ranges.delete(name.text.toLowerCase());
}

/** Names can be swapped, so each column first takes a name that no other can have. */
function rename({ renames }: Of<'rename'>, scope: Scope): void {
  const moved = renames.map(([from, to], index) => ({
    from,
    to,
    via: `\0${index}`,
    value: columnIn(scope, from),
  }));
  for (const { from, via, value } of moved) replace(from, { name: via, value }, scope);
  for (const { to, via, value } of moved) if (scope.known(via)) scope.replace(via, { name: to, value });
}
