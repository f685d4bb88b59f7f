import type { Subscription } from '../../../clients/kafka/consumer.js';
import { objectItem } from '../../../engine/dead-letters/letters.js';
import type { Pipeline } from '../../../engine/pipeline.js';
import type { ResultRecord } from '../../../engine/records.js';
import { type StageBatch, subscribe } from '../../../engine/stages/subscribe.js';
import { type Task, until } from '../../../runtime/waiting.js';
import type { EntityChange, FlowsChange } from '../tenant/changes.js';
import type { Tenant } from '../tenant/tenant.js';
import { EmptyScopes } from './empty-scopes.js';
import type { DependentContext } from './ends.js';
import { EntitySink } from './entity-sink.js';
import { writeFlows } from './flow-sink.js';
import { resultKey, writeResults } from './quality-sink.js';

export function entityStage(pipeline: Pipeline): Subscription {
  const sinks = pipeline.tenants.map((tenant) => ({ tenant, sink: new EntitySink(tenant) }));
  return subscribe(pipeline, {
    stage: 'sink',
    input: pipeline.topics.changes,
    // The calls within a batch run side by side, and the batches share one index of entities.
    concurrency: 1,
    onAssigned: () => sinks.forEach(({ sink }) => sink.index.clear()),
    onOvertaken: (changes) => pipeline.recheck(changes.map(({ subject }) => subject)),
    handle: async (batch) => {
      for (const { tenant, sink } of sinks)
        await sink.write(changesFor(tenant, batch), contextOf(pipeline, batch));
    },
  });
}

/** Flows have a topic and a group of their own, so that they can wait for their ends without holding them up. */
export function flowStage(pipeline: Pipeline): Subscription {
  const takeOver = (): { tenant: Tenant; emptyScopes: EmptyScopes }[] =>
    pipeline.tenants.map((tenant) => ({ tenant, emptyScopes: new EmptyScopes() }));
  let sinks = takeOver();
  return subscribe(pipeline, {
    stage: 'sink-flows',
    input: pipeline.topics.flows,
    concurrency: 8,
    onAssigned: () => (sinks = takeOver()),
    onOvertaken: (changes) => pipeline.recheck(changes.map(({ subject }) => subject)),
    handle: async (batch) => {
      const context = contextOf(pipeline, batch);
      for (const { tenant, emptyScopes } of sinks)
        await writeFlows(changesFor(tenant, batch), tenant, context, emptyScopes);
    },
  });
}

export function qualityStage(pipeline: Pipeline): Subscription {
  return subscribe(pipeline, {
    stage: 'sink-quality',
    input: pipeline.topics.results,
    concurrency: 8,
    handle: async (batch) => {
      for (const tenant of pipeline.tenants) {
        const results = batch.received
          .map(({ value }) => value)
          .filter(({ definition }) => tenant.definitions.some(({ name }) => name === definition));
        await writeResults(results, tenant, contextOf(pipeline, batch));
      }
    },
  });
}

/** Changes for a connection or definition that has left the configuration are dropped: `catalog` still has them. */
function changesFor<T extends EntityChange | FlowsChange>(tenant: Tenant, { received }: StageBatch<T>): T[] {
  const isLive = (definition: string): boolean => tenant.definitions.some(({ name }) => name === definition);
  return received
    .map(({ value }) => value)
    .filter((change) => change.connection === tenant.connection)
    .filter((change: EntityChange | FlowsChange) =>
      ('definitions' in change ? change.definitions : [change.definition]).some(isLive),
    );
}

type SinkRecord = EntityChange | FlowsChange | ResultRecord;

function contextOf(pipeline: Pipeline, batch: StageBatch<SinkRecord>): DependentContext {
  const { signal, log, outcomes, received, deadLetters } = batch;
  return {
    signal,
    log,
    outcomes,
    recheck: (subjects, what) => pipeline.recheck(subjects, what),
    entitiesWritten: (isEnough) => entitiesWritten(pipeline, batch, isEnough),
    refuse: (change, reason) => {
      outcomes.report(change.causes, reason);
      const keys = 'records' in change ? change.records.map(resultKey) : [keyOf(change)];
      for (const key of keys) {
        const found = received.findLast(({ value }) => keyOf(value) === key);
        if (!found) continue;
        const { record, value } = found;
        const definition =
          change.causes[0]?.definition ?? ('definitions' in value ? value.definitions[0] : value.definition);
        deadLetters.push({ record, reason, definition, item: objectItem(record.topic, record.key) });
      }
    },
  };
}

/** Commits prove it only after a flush interval of each stage. What is waited for has mostly come by the first. */
async function entitiesWritten(
  { progress }: Pipeline,
  task: Task,
  isEnough: (() => Promise<boolean>) | undefined,
): Promise<void> {
  if (!isEnough) return progress.entitiesWritten(task);
  const ended = new AbortController();
  const signal = AbortSignal.any([task.signal, ended.signal]);
  await Promise.race([progress.entitiesWritten({ signal, log: task.log }), until(isEnough, signal)]).finally(
    () => ended.abort(),
  );
}

function keyOf(record: SinkRecord): string {
  return 'check' in record ? resultKey(record) : `${record.connection} ${record.subject}`;
}
