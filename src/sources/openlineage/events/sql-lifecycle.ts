/**
 * Airflow and others send a job's SQL but no `lifecycleStateChange`, so a DROP looks like a write, and a rename
 * like a copy. This file gives their outputs the facet that the SQL implies.
 */
import { getOrAdd } from '../../../model/collections.js';
import { isObject, type JsonObject, textAt, valueAt } from '../../../model/json.js';
import { MAX_SCRIPT_LENGTH } from '../../../sql/masking/texts.js';
import { type TableChange, tableChangesIn, type TableName } from '../../../sql/table-changes.js';
import { dbtJobType } from './dbt.js';
import type { JobEvent } from './event.js';

/** An input or output as it was sent. What is malformed in it is reported later, when it is read. */
type Dataset = JsonObject & { name: string };

export function withLifecycleFromSql(event: JobEvent): JobEvent {
  const { run, inputs, outputs } = event;
  const query = textAt(event.facets, 'sql', 'query');
  if (!run || !query || query.length > MAX_SCRIPT_LENGTH) return event;
  // dbt replaces a model in several statements, so a DROP among them does not mean that the model is gone.
  if (dbtJobType(event) !== undefined) return event;
  const changes = tableChangesIn(query);
  if (changes.length === 0 || !Array.isArray(outputs)) return event;
  if (changes.every(({ kind }) => kind === 'CREATE IF MISSING'))
    return { ...event, outputs: outputs.map(withoutCreate) };

  const [read, written] = [new DatasetsByName(inputs), new DatasetsByName(outputs)];
  const amended = new Map<unknown, JsonObject>();
  const renamedAway = new Set<unknown>();
  for (const change of changes) {
    const output = written.find(change.table);
    const oldInput = change.kind === 'RENAME' ? read.find(change.from) : undefined;
    if (output) amended.set(output, amend(output, change, run.state === 'COMPLETE', oldInput));
    // OpenLineage's parser lists the old name as an input, although a rename reads no row.
    if (oldInput && change.kind === 'RENAME' && change.isOnlyUse) renamedAway.add(oldInput);
  }
  return {
    ...event,
    inputs: Array.isArray(inputs) ? inputs.filter((input) => !renamedAway.has(input)) : inputs,
    outputs: outputs.map((output: unknown) => amended.get(output) ?? output),
  };
}

function amend(output: Dataset, change: TableChange, isComplete: boolean, oldInput?: Dataset): JsonObject {
  if (change.kind === 'CREATE IF MISSING' || lifecycleOf(output) !== undefined) return output;

  // Airflow asks the database for the columns. If it gets any, the table is there.
  if (change.kind === 'DROP')
    return hasColumns(output) ? output : withLifecycle(output, { lifecycleStateChange: 'DROP' });
  // Until the run completes, the columns are those of the table that is about to be replaced.
  if (!isComplete) return output;
  if (change.kind !== 'RENAME') return withLifecycle(output, { lifecycleStateChange: change.kind });

  const name = oldInput?.name ?? oldNameOf(output, change.table, change.from);
  return withLifecycle(
    output,
    name
      ? { lifecycleStateChange: 'RENAME', previousIdentifier: { namespace: output.namespace, name } }
      : { lifecycleStateChange: 'CREATE' },
  );
}

/** The producer has completed the new name with a database and a schema. The old name gets the same. */
function oldNameOf(output: Dataset, to: TableName, from: TableName): string | undefined {
  if (from.length < to.length) return undefined;
  const sent = output.name.split('.');
  const name = [...sent.slice(0, -from.length), ...from].join('.');
  const isFolded = sent.at(-1) !== to.at(-1) && sent.at(-1) === to.at(-1)?.toLowerCase();
  return isFolded ? name.toLowerCase() : name;
}

/** Spark says CREATE even if the table was there, and nothing happened to it. */
function withoutCreate(output: unknown): unknown {
  return isObject(output) && lifecycleOf(output) === 'CREATE' ? withLifecycle(output, undefined) : output;
}

function lifecycleOf({ facets }: JsonObject): string | undefined {
  return textAt(facets, 'lifecycleStateChange', 'lifecycleStateChange');
}

function withLifecycle(dataset: JsonObject, lifecycleStateChange: JsonObject | undefined): JsonObject {
  const facets = dataset.facets ?? {};
  return isObject(facets) ? { ...dataset, facets: { ...facets, lifecycleStateChange } } : dataset;
}

function hasColumns(dataset: Dataset): boolean {
  const fields = valueAt(dataset.facets, 'schema', 'fields');
  return Array.isArray(fields) && fields.length > 0;
}

/** SQL may leave out the database and the schema, so a dataset is found by any end of its name. */
class DatasetsByName {
  private readonly byEnd = new Map<string, Dataset[]>();

  constructor(list: unknown) {
    for (const dataset of Array.isArray(list) ? (list as unknown[]) : []) {
      if (!isObject(dataset) || typeof dataset.name !== 'string') continue;
      const parts = dataset.name.toLowerCase().replaceAll(/["`]/g, '').split('.').slice(-3);
      for (const start of parts.keys())
        getOrAdd(this.byEnd, parts.slice(start).join('.'), () => []).push(dataset as Dataset);
    }
  }

  /** Finds none if the name fits several. */
  find(table: TableName): Dataset | undefined {
    const found = this.byEnd.get(table.join('.').toLowerCase());
    return found?.length === 1 ? found[0] : undefined;
  }
}
