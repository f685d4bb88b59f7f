/** BigQuery ML models: what they are trained on, and the columns that ML.PREDICT adds. */
import type { Field } from '../common/types.js';
import type { Expression, Statement } from '../syntax/ast.js';
import type { Analysis } from './analysis.js';
import { conformed } from './coercion.js';
import { columnsOf, field } from './fields.js';
import { traceQuery } from './queries.js';
import { type Relation, relationOf, Scope } from './scope.js';
import { writeColumns } from './tables.js';
import { blank, computed, positioned } from './values.js';

type CreateModel = Extract<Statement, { kind: 'createModel' }>;

export interface Model {
  /** The input columns from which it predicts. */
  features: string[];
  predictions: Field[];
}

/** The columns of a model are those that it is trained on. */
export function createModel(statement: CreateModel, analysis: Analysis): void {
  const relations = statement.queries.map((query) => traceQuery(query, new Scope(analysis)));
  const name = analysis.noteModel('writes', statement.model);
  if (name === undefined) return;
  for (const relation of relations) writeColumns(name, relation, statement.at, analysis);
  analysis.trained.set(name, relations[0] && modelOf(statement, relations[0]));
}

/** Undefined unless both the features and the predictions are certain. */
function modelOf({ options, hasTransform }: CreateModel, { row }: Relation): Model | undefined {
  const columns = columnsOf(row);
  const [type = ''] = textsIn(options?.get('model_type'));
  const labelOption = options?.get('input_label_cols');
  const [label] = labelOption ? textsIn(labelOption) : ['label'];
  const predictions = label === undefined ? undefined : predictionsOf(type.toUpperCase(), label);
  if (!predictions || hasTransform || positioned(columns) !== columns) return undefined;
  const others = ['data_split_col', 'instance_weight_col', 'kmeans_init_col'].flatMap((name) =>
    textsIn(options?.get(name)),
  );
  const excluded = new Set(
    [...others, type.toUpperCase() === 'KMEANS' ? '' : (label ?? '')].map((name) => name.toLowerCase()),
  );
  const features = columns.flatMap(({ name }) =>
    name === undefined || excluded.has(name.toLowerCase()) ? [] : name,
  );
  return { features, predictions };
}

function textsIn(option: Expression | undefined): string[] {
  if (option?.kind === 'array') return option.elements.flatMap(textsIn);
  return option?.kind === 'literal' && option.type === 'STRING' ? [option.text] : [];
}

function predictionsOf(type: string, label: string): Field[] | undefined {
  const list = (name: string, key: string, measure: string): Field => ({
    name,
    type: 'RECORD',
    mode: 'REPEATED',
    fields: [{ name: key }, { name: measure, type: 'FLOAT' }],
  });
  const name = `predicted_${label}`;
  if (type === 'LINEAR_REG' || type.endsWith('_REGRESSOR')) return [{ name, type: 'FLOAT' }];
  if (type === 'LOGISTIC_REG' || type.endsWith('_CLASSIFIER'))
    return [{ name }, list(`${name}_probs`, 'label', 'prob')];
  if (type !== 'KMEANS') return undefined;
  return [
    { name: 'CENTROID_ID', type: 'INTEGER' },
    list('NEAREST_CENTROIDS_DISTANCE', 'CENTROID_ID', 'DISTANCE'),
  ];
}

/** What ML.PREDICT gives: the predictions, computed from the features, and then the input. Undefined if one is missing. */
export function predicted({ features, predictions }: Model, input: Relation): Relation | undefined {
  const values = features.map((name) => field(input.row, name));
  if (!values.every((value) => typeof value !== 'string')) return undefined;
  const result = computed(values);
  const added = predictions.map((column) => ({ name: column.name, value: conformed(result, blank(column)) }));
  return relationOf([...added, ...columnsOf(input.row)], input.filters);
}
