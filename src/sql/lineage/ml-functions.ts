/** The table functions of BigQuery ML: the columns that each gives, and what they are computed from. */
import type { Field } from '../common/types.js';
import { words } from '../syntax/cursor.js';
import { conformed } from './coercion.js';
import { truthIn } from './constants.js';
import { columnsOf, field, restOf, restWithout } from './fields.js';
import type { Model, ModelColumn } from './models.js';
import { type Relation, relationOf } from './scope.js';
import { NONE } from './sources.js';
import { blank, type Column, computed, constant, shownOf, structOf, UNKNOWN, type Value } from './values.js';

export interface MlCall {
  /** Undefined unless the script or the project creates the model. */
  model: Model | undefined;
  /** The model's own columns, which are those of its training data. */
  trainedOn: Value;
  input: Relation | undefined;
  /** The STRUCT of settings. */
  settings: Value | undefined;
}

/** Each gives undefined where the columns or their sources are not certain. */
export const ML_FUNCTIONS = new Map<string, (call: MlCall) => Relation | undefined>([
  ['ML.PREDICT', predict],
  ['ML.EVALUATE', evaluate],
  ['ML.FORECAST', forecast],
  ['ML.DETECT_ANOMALIES', detectAnomalies],
  ['ML.TRANSFORM', transform],
  ['ML.GENERATE_TEXT', generateText],
  ['ML.GENERATE_EMBEDDING', generateEmbedding],
]);

type Family = 'regression' | 'classifier' | 'clusters' | 'reduction' | 'timeSeries';

function familyOf(model: Model | undefined): Family | undefined {
  const type = model?.options.model_type?.[0]?.toUpperCase() ?? '';
  if (type === 'LINEAR_REG' || type.endsWith('_REGRESSOR')) return 'regression';
  if (type === 'LOGISTIC_REG' || type.endsWith('_CLASSIFIER')) return 'classifier';
  if (type === 'KMEANS') return 'clusters';
  if (type === 'PCA' || type === 'AUTOENCODER') return 'reduction';
  return type === 'ARIMA_PLUS' ? 'timeSeries' : undefined;
}

/** Undefined if the option is given, but not as a text. */
function labelOf({ options }: Model): string | undefined {
  return (options.input_label_cols ?? ['label'])[0];
}

/** The columns that the model learns from, less those that only steer its training. */
function learnedColumns({ options, columns }: Model): ModelColumn[] | undefined {
  const steering = [options.data_split_col, options.instance_weight_col, options.kmeans_init_col].flat();
  return columns?.filter(({ name }) => !steering.some((other) => isSame(name, other)));
}

function featuresOf(model: Model): ModelColumn[] | undefined {
  const family = familyOf(model);
  if (family !== 'regression' && family !== 'classifier') return learnedColumns(model);
  const label = labelOf(model);
  return label === undefined ? undefined : learnedColumns(model)?.filter(({ name }) => !isSame(name, label));
}

const isSame = (name: string, other: string | undefined): boolean =>
  name.toLowerCase() === other?.toLowerCase();

/** One value that is computed from the named columns. Undefined if the row may lack one. */
function computedFrom(row: Value, names: readonly string[] | undefined): Value | undefined {
  const values = names?.map((name) => field(row, name));
  if (!values?.every((value) => typeof value !== 'string')) return undefined;
  for (const value of values) shownOf(value)?.setPresent();
  return computed(values);
}

const inputsOf = (columns: readonly ModelColumn[] | undefined): string[] | undefined =>
  columns?.flatMap(({ inputs }) => inputs);

const typed = (type: string, names: string): Field[] => [...words(names)].map((name) => ({ name, type }));

const columnsFrom = (value: Value, fields: readonly Field[]): Column[] =>
  fields.map((column) => ({ name: column.name, value: conformed(value, blank(column)) }));

/** A model whose hyperparameters are tuned says in each row which trial it used. */
const trialOf = (model: Model | undefined): Column[] =>
  model?.options.num_trials ? [{ name: 'trial_id', value: constant('INTEGER') }] : [];

/** The added columns come first, and then those of the input. */
const annotated = (added: readonly Column[], input: Relation): Relation =>
  relationOf([...added, ...columnsOf(input.row)], input.filters);

/** Adds fields to the input that are computed from the model's features. */
function fromFeatures({ model, input }: MlCall, fields: readonly Field[]): Relation | undefined {
  const value = model && input && computedFrom(input.row, inputsOf(featuresOf(model)));
  return value && annotated([...trialOf(model), ...columnsFrom(value, fields)], input);
}

function predict(call: MlCall): Relation | undefined {
  const list = (name: string, key: string, measure: string): Field => ({
    name,
    type: 'RECORD',
    mode: 'REPEATED',
    fields: [{ name: key }, { name: measure, type: 'FLOAT' }],
  });
  const name = `predicted_${call.model && labelOf(call.model)}`;
  const predictions: Partial<Record<Family, Field[]>> = {
    regression: [{ name, type: 'FLOAT' }],
    classifier: [{ name }, list(`${name}_probs`, 'label', 'prob')],
    clusters: [
      { name: 'CENTROID_ID', type: 'INTEGER' },
      list('NEAREST_CENTROIDS_DISTANCE', 'CENTROID_ID', 'DISTANCE'),
    ],
  };
  const family = familyOf(call.model);
  const fields = family && predictions[family];
  return fields && fromFeatures(call, fields);
}

const METRICS: Partial<Record<Family, string>> = {
  regression:
    'mean_absolute_error mean_squared_error mean_squared_log_error median_absolute_error r2_score explained_variance',
  classifier: 'precision recall accuracy f1_score log_loss roc_auc',
  clusters: 'davies_bouldin_index mean_squared_distance',
};

/** With no input, the metrics are those of the training. */
function evaluate({ model, trainedOn, input }: MlCall): Relation | undefined {
  const family = familyOf(model);
  const metrics = family && METRICS[family];
  const value = model && metrics && computedFrom(input?.row ?? trainedOn, inputsOf(learnedColumns(model)));
  if (!value) return undefined;
  return relationOf(
    [...trialOf(model), ...columnsFrom(value, typed('FLOAT', metrics))],
    input?.filters ?? NONE,
  );
}

/** The columns of a time series in a row, by the names that the model's options give them. */
function seriesIn(row: Value, { options }: Model): { ids: Column[]; time: Column; data: Column } | undefined {
  const columnsNamed = (names: readonly string[] = []): Column[] =>
    names.flatMap((name) => {
      const value = computedFrom(row, [name]);
      return value ? { name, value } : [];
    });
  const ids = columnsNamed(options.time_series_id_col);
  const [time] = columnsNamed(options.time_series_timestamp_col);
  const [data] = columnsNamed(options.time_series_data_col);
  return time && data && ids.length === (options.time_series_id_col?.length ?? 0)
    ? { ids, time, data }
    : undefined;
}

function forecast({ model, trainedOn }: MlCall): Relation | undefined {
  const series = model && familyOf(model) === 'timeSeries' && seriesIn(trainedOn, model);
  if (!series) return undefined;
  const estimates = (names: string): Column[] => columnsFrom(series.data.value, typed('FLOAT', names));
  const columns = [
    ...series.ids,
    ...columnsFrom(series.time.value, typed('TIMESTAMP', 'forecast_timestamp')),
    ...estimates('forecast_value standard_error'),
    { name: 'confidence_level', value: constant('FLOAT') },
    ...estimates('prediction_interval_lower_bound prediction_interval_upper_bound'),
    ...estimates('confidence_interval_lower_bound confidence_interval_upper_bound'),
  ];
  return relationOf(columns, NONE);
}

function detectAnomalies(call: MlCall): Relation | undefined {
  const { model, trainedOn, input } = call;
  const family = familyOf(model);
  const verdict = typed('BOOLEAN', 'is_anomaly');
  if (family === 'reduction')
    return fromFeatures(call, [...verdict, ...typed('FLOAT', 'mean_squared_error')]);
  if (family === 'clusters')
    return fromFeatures(call, [
      ...verdict,
      ...typed('FLOAT', 'normalized_distance'),
      ...typed('INTEGER', 'centroid_id'),
    ]);
  const series = model && family === 'timeSeries' && seriesIn(input?.row ?? trainedOn, model);
  const learned = model && series && seriesIn(trainedOn, model);
  if (!series || !learned) return undefined;
  const { ids, time, data } = series;
  const keys = [...ids, time, data].map(({ name = '' }) => name.toLowerCase());
  const others = (input ? columnsOf(input.row) : [])
    .filter(({ name = '' }) => !keys.includes(name.toLowerCase()))
    .map((column) => restWithout(column, keys));
  const columns = [
    ...ids,
    time,
    data,
    ...columnsFrom(data.value, verdict),
    ...columnsFrom(learned.data.value, typed('FLOAT', 'lower_bound upper_bound')),
    ...columnsFrom(data.value, typed('FLOAT', 'anomaly_probability')),
    ...others,
  ];
  return relationOf(columns, input?.filters ?? NONE);
}

/** It is not certain which columns of the input are passed on as well, so they can be named but not listed by a `*`. */
function transform({ model, input }: MlCall): Relation | undefined {
  if (!model?.columns || !input) return undefined;
  // The input may lack the label.
  const columns = model.columns.flatMap(({ name, inputs }) => {
    const value = computedFrom(input.row, inputs);
    return value ? { name, value } : [];
  });
  const others = restWithout(
    restOf(structOf(columnsOf(input.row))),
    model.columns.map(({ name }) => name.toLowerCase()),
  );
  return relationOf([...columns, others], input.filters);
}

/** A setting that is true or false. Undefined if it is not constant. */
function flag({ settings }: MlCall, name: string, byDefault: boolean): boolean | undefined {
  if (!settings) return byDefault;
  const given = settings.struct?.columns.find((column) => isSame(name, column.name));
  return settings.struct && (given ? truthIn(given.value) : byDefault);
}

/** Stands for columns that only some models give. They can be named, but not listed by a `*`. */
function possibly(value: Value, names: string): Column {
  return { name: undefined, value, rest: { except: new Set(), only: words(names) } };
}

function generateText(call: MlCall): Relation | undefined {
  const { input } = call;
  const isFlat = flag(call, 'flatten_json_output', false);
  const hasOwnPrompt = call.settings && field(call.settings, 'prompt') !== 'missing';
  const prompt = input && !hasOwnPrompt && computedFrom(input.row, ['prompt']);
  if (!prompt || isFlat === undefined) return undefined;
  const result = isFlat
    ? [
        ...columnsFrom(prompt, typed('STRING', 'ml_generate_text_llm_result')),
        possibly(prompt, 'ml_generate_text_rai_result ml_generate_text_grounding_result'),
      ]
    : columnsFrom(prompt, typed('JSON', 'ml_generate_text_result'));
  return annotated([...result, ...columnsFrom(prompt, typed('STRING', 'ml_generate_text_status'))], input);
}

/** The endpoints of Google's models that embed only text. */
const EMBEDS_TEXT = /(?:^|\/)(?:text-(?:multilingual-)?embedding|textembedding|gemini-embedding-001)[^/]*$/;

function generateEmbedding(call: MlCall): Relation | undefined {
  const { model, input } = call;
  const vector: Field = { name: 'ml_generate_embedding_result', type: 'FLOAT', mode: 'REPEATED' };
  if (familyOf(model) === 'reduction') return fromFeatures(call, [vector]);
  const isFlat = flag(call, 'flatten_json_output', true);
  const content = input && computedFrom(input.row, ['content']);
  if (!content || isFlat === undefined || model?.options.model_type) return undefined;
  // A title, where the input has one, is embedded with the content.
  const title = columnsOf(input.row).find(({ name }) => isSame('title', name));
  const text = computed([content, title?.value ?? UNKNOWN]);
  const statistics = 'ml_generate_embedding_statistics';
  const details = EMBEDS_TEXT.test(model?.options.endpoint?.[0] ?? '')
    ? columnsFrom(text, isFlat ? typed('JSON', statistics) : [])
    : [possibly(text, `${statistics} ml_generate_embedding_start_sec ml_generate_embedding_end_sec`)];
  const result = columnsFrom(text, [isFlat ? vector : { name: vector.name, type: 'JSON' }]);
  return annotated(
    [...result, ...details, ...columnsFrom(text, typed('STRING', 'ml_generate_embedding_status'))],
    input,
  );
}
