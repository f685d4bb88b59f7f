import { checkWidth, spend } from '../common/limits.js';
import type { Expression, Item, Keys, Select, SelectList, Star } from '../syntax/ast.js';
import { columnOf, evaluate, sourcesOf, windowSources } from './expressions.js';
import { amongRests, columnsOf, type Miss, requireKnown, restWithout } from './fields.js';
import { traceFrom } from './from.js';
import { orReported, resolvePath } from './names.js';
import { type Relation, relationOf, type Scope } from './scope.js';
import { type Sources, unionOf } from './sources.js';
import { allSources, type Column, element, positioned, structOf, UNKNOWN, type Value } from './values.js';

export function traceSelect(select: Select, outer: Scope): Relation {
  const scope = select.from ? traceFrom(select.from, outer) : outer.child();
  scope.filter(sourcesOf([select.where], scope, 'FILTER'));
  const columns = selected(select, scope, select.groupsByAll);
  if (select.keys.length > 0) {
    const withAliases = scope.child().add(columns.filter(({ rest }) => !rest));
    for (const keys of select.keys) scope.filter(keySources(keys, columns, withAliases));
  }
  return shaped(select, columns, scope);
}

/** The sources of GROUP BY and ORDER BY keys, where a number is a position among the columns. */
export function keySources(
  { expressions, subtype }: Keys,
  columns: readonly Column[],
  scope: Scope,
): Sources {
  const known = positioned(columns);
  return unionOf(expressions, (key) => {
    const value = isPosition(key) ? known[Number(key.text) - 1]?.value : evaluate(key, scope);
    if (!value) requireKnown(columns, scope.analysis.problems);
    if (!value && known === columns) {
      const message = `It groups or sorts by a position beyond its ${columns.length} columns`;
      scope.analysis.inspection?.misfits.push({ kind: 'columns', message });
    }
    return allSources(value ?? UNKNOWN, subtype);
  });
}

export function isPosition(key: Expression): key is Extract<Expression, { kind: 'literal' }> {
  return key.kind === 'literal' && key.type === 'INTEGER';
}

export function shaped(
  { as }: SelectList,
  columns: readonly Column[],
  { filters, analysis }: Scope,
): Relation {
  if (as === undefined) return relationOf(columns, filters);
  requireKnown(columns, analysis.problems);
  const [first] = columns;
  const row = as === 'STRUCT' ? structOf(columns) : first && !first.rest ? first.value : UNKNOWN;
  return { row, isValue: true, filters };
}

export function selected({ items, windows }: SelectList, scope: Scope, groupsByAll = false): Column[] {
  for (const [name, window] of windows)
    (scope.windows ??= new Map()).set(name.toLowerCase(), windowSources(window, scope));
  const columns: Column[] = [];
  for (const item of items) {
    const { aggregates } = scope;
    const added = columnsFor(item, scope);
    if (groupsByAll && scope.aggregates === aggregates)
      scope.filter(unionOf(added, ({ value }) => allSources(value, 'GROUP_BY')));
    checkWidth(columns.length + added.length);
    for (const column of added) columns.push(column);
  }
  return columns;
}

function columnsFor(item: Item | Star, scope: Scope): readonly Column[] {
  if ('expression' in item) return [columnOf(item, scope)];
  const { base } = item;
  const whole = base && (base.kind === 'name' ? resolvePath(base, scope, true) : evaluate(base, scope));
  const given = whole ? columnsOf(element(whole)) : scope.columns();
  spend(given.length);
  // Unknown columns are a problem only if they are needed: a later SELECT may well name the few that it takes.
  const starAt = scope.analysis.problems.placeOf(item.at);
  const isOpen = given.some(({ rest }) => rest);
  const all = isOpen
    ? given.map((column) => (column.rest ? { ...column, rest: { starAt, ...column.rest } } : column))
    : given;
  const columns = item.except.length + item.replace.length === 0 ? all : modified(all, item, scope, isOpen);
  for (const { value } of columns) scope.analysis.noteRead(value);
  return columns;
}

/** Applies EXCEPT and REPLACE. */
function modified(
  all: readonly Column[],
  { except, replace }: Star,
  scope: Scope,
  isOpen: boolean,
): Column[] {
  const changes = new Map<string, Column | undefined>();
  for (const { text } of except) changes.set(text.toLowerCase(), undefined);
  for (const { name, expression } of replace)
    changes.set(name.text.toLowerCase(), { name: name.text, value: evaluate(expression, scope) });

  const unmet = new Set(changes.keys());
  const columns = all.flatMap((column) => {
    if (column.rest) return restWithout(column, [...changes.keys()]);
    const key = column.name?.toLowerCase() ?? '';
    if (!changes.has(key)) return column;
    unmet.delete(key);
    const replacement = changes.get(key);
    return replacement ? { name: column.name, value: replacement.value } : [];
  });
  for (const name of [...except, ...replace.map((replacement) => replacement.name)]) {
    const key = name.text.toLowerCase();
    scope.analysis.inspection?.noteName(name, amongColumns(all, name.text));
    if (!unmet.has(key)) continue;
    const replacement = changes.get(key);
    if (!isOpen) orReported('missing', name, scope);
    else if (replacement) columns.push(replacement);
  }
  return columns;
}

function amongColumns(columns: readonly Column[], name: string): Value | Miss {
  const key = name.toLowerCase();
  const known = columns.find((column) => column.name?.toLowerCase() === key);
  const rests = columns.filter(({ rest }) => rest);
  return known?.value ?? amongRests(rests, name);
}
