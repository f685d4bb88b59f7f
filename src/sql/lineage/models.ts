/** CREATE MODEL: what a BigQuery ML model is trained on, and what the ML functions need to know of it. */
import { distinct } from '../../model/collections.js';
import type { Expression, Statement } from '../syntax/ast.js';
import type { Analysis } from './analysis.js';
import { columnsOf, field } from './fields.js';
import { traceQuery } from './queries.js';
import { type Relation, Scope } from './scope.js';
import { selected } from './select.js';
import { membersOf } from './sources.js';
import { writeColumns } from './tables.js';
import { allSources, type Column, positioned, UNKNOWN } from './values.js';

type CreateModel = Extract<Statement, { kind: 'createModel' }>;

export interface Model {
  /** The texts of each option, by its name in lower case. An option of another type has none. */
  options: Partial<Record<string, string[]>>;
  /** The columns that it learns from, after any TRANSFORM. Undefined if they are not all known. */
  columns?: ModelColumn[];
}

export interface ModelColumn {
  name: string;
  /** The columns of the training data that it is made of. */
  inputs: string[];
}

/** In the lineage, the columns of a model are those of its training data. */
export function createModel(statement: CreateModel, analysis: Analysis): void {
  const relations = statement.queries.map((query) => traceQuery(query, new Scope(analysis)));
  const name = analysis.noteModel('writes', statement.model);
  if (name === undefined) return;
  for (const relation of relations) writeColumns(name, relation, statement.at, analysis);
  const options = Array.from(statement.options ?? [], ([key, value]) => [key, textsIn(value)] as const);
  analysis.trained.set(name, {
    options: Object.fromEntries(options),
    columns: relations[0] && modelColumns(name, statement, relations[0], analysis),
  });
}

function textsIn(option: Expression): string[] {
  if (option.kind === 'array') return option.elements.flatMap(textsIn);
  return option.kind === 'literal' && option.type === 'STRING' ? [option.text] : [];
}

function modelColumns(
  model: string,
  { transform }: CreateModel,
  { row }: Relation,
  analysis: Analysis,
): ModelColumn[] | undefined {
  const given = columnsOf(row);
  if (positioned(given) !== given) return undefined;
  // Each column is given the model's own column as its source, which shows where the TRANSFORM takes it.
  const own = given.map(({ name = '' }): Column => {
    const value = field(analysis.catalog.row(model), name);
    return { name, value: typeof value === 'string' ? UNKNOWN : value };
  });
  const columns = transform ? selected({ items: transform, windows: [] }, new Scope(analysis).add(own)) : own;
  return columns.map(({ name = '', value }) => ({
    name,
    inputs: distinct(membersOf(allSources(value, 'FILTER')).map(({ ref }) => ref.column.replace(/\..*/, ''))),
  }));
}
