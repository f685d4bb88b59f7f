/** PIVOT, UNPIVOT and MATCH_RECOGNIZE. */
import { spend } from '../common/limits.js';
import type { Item, Reshape } from '../syntax/ast.js';
import { oneOf } from './coercion.js';
import { columnOf, evaluate, sourcesOf } from './expressions.js';
import { restOf, restWithout } from './fields.js';
import { columnIn } from './names.js';
import { type Relation, relationOf, type Scope } from './scope.js';
import { union, unionOf } from './sources.js';
import { allSources, type Column, constant, influenced, structOf, UNKNOWN } from './values.js';

type Of<Kind> = Extract<Reshape, { kind: Kind }>;

export function reshaped(reshape: Reshape, input: Scope): Relation {
  if (reshape.kind === 'match') return matched(reshape, input);
  return reshape.kind === 'pivot' ? pivoted(reshape, input) : unpivoted(reshape, input);
}

/** The columns that neither the aggregates nor FOR use are the groups. */
function pivoted({ aggregates, key, values, at }: Of<'pivot'>, input: Scope): Relation {
  const used = (input.used = new Set<string>());
  const chooser = sourcesOf([key], input);
  const results = aggregates.map(({ expression, alias }) => ({
    alias,
    value: influenced(evaluate(expression, input), chooser),
  }));
  const groups = without(used, input, at);
  spend(10 * values.length * results.length);
  const columns = values.flatMap((item) =>
    results.map(({ alias, value }): Column => {
      const name = pivotName(item, alias);
      if (name !== undefined) return { name, value };
      input.analysis.problems.report('UNKNOWN_COLUMN', at, 'A value of this PIVOT needs an alias');
      return restOf(UNKNOWN);
    }),
  );
  const keys = unionOf(groups, ({ value, rest }) => allSources(rest ? UNKNOWN : value));
  return relationOf([...groups, ...columns], union(input.filters, keys));
}

function pivotName({ expression, alias }: Item, prefix: string | undefined): string | undefined {
  let name = alias;
  if (name === undefined && expression.kind === 'name') name = expression.parts.at(-1);
  if (name === undefined && expression.kind === 'literal') {
    const { type, text } = expression;
    if (type === 'STRING' || type === 'NULL' || type === 'BOOLEAN') name = text || 'empty_string_value';
    else if (type === 'INTEGER' || type === 'DATE' || type?.endsWith('NUMERIC')) {
      name = text.replace(/^-/, 'minus_').replaceAll('-', '_').replace('.', '_point_');
      if (prefix === undefined && /^\d/.test(name)) return `_${name}`;
    }
  }
  return name === undefined || prefix === undefined ? name : `${prefix}_${name}`;
}

function unpivoted({ valueNames, labelName, groups, at }: Of<'unpivot'>, input: Scope): Relation {
  const values = groups.map((group) => group.map((name) => columnIn(input, name)));
  spend(valueNames.length * groups.length);
  const columns = valueNames.map((name, position) => ({
    name,
    value: oneOf(values.flatMap((group) => group[position] ?? [])),
  }));
  const kept = without(new Set(groups.flat().map(({ text }) => text.toLowerCase())), input, at);
  return relationOf([...kept, ...columns, { name: labelName, value: constant('SCALAR') }], input.filters);
}

function without(keys: ReadonlySet<string>, input: Scope, at: number): Column[] {
  const columns = input.columns();
  if (columns.some(({ rest }) => rest))
    input.analysis.problems.report('UNKNOWN_SCHEMA', at, 'The columns that this passes on are not all known');
  return columns
    .filter(({ name }) => name === undefined || !keys.has(name.toLowerCase()))
    .map((column) => (column.rest ? restWithout(column, [...keys]) : column));
}

function matched({ partition, measures, symbols, controls }: Of<'match'>, input: Scope): Relation {
  const row = structOf(input.columns());
  for (const symbol of symbols) input.ranges.set(symbol.toLowerCase(), row);
  const groups = partition.map((item) => columnOf(item, input));
  input.filter(
    union(
      unionOf(groups, ({ value }) => allSources(value)),
      sourcesOf(controls, input),
    ),
  );
  return relationOf([...groups, ...measures.map((item) => columnOf(item, input))], input.filters);
}
