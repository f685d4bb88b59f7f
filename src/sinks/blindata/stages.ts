/**
 * One connection's consumers.
 *
 *   catalog ─► resolve ─┬─► changes ─► sink ─────────┐
 *                       └─► flows ───► sink-flows ───┼─► Blindata
 *   results ─────────────────────────► sink-quality ─┘
 *
 * Flows and results have their own groups, so that they can wait for their entities without holding those up.
 */
import type { Subscription } from '../../clients/kafka/consumer.js';
import { CatalogLog, holdsState } from '../../engine/catalog/log.js';
import { resultKey } from '../../engine/catalog/results-log.js';
import { objectItem } from '../../engine/dead-letters/letters.js';
import type { Engine } from '../../engine/engine.js';
import { latest } from '../../engine/outcomes.js';
import { ResultRecord } from '../../engine/records.js';
import { type StageBatch, subscribe } from '../../engine/stages/subscribe.js';
import { subjectId } from '../../model/ref.js';
import { type Task, until } from '../../runtime/waiting.js';
import { keyOfChange } from './resolve/places.js';
import { resolve } from './resolve/resolve.js';
import type { TenantStages } from './target.js';
import { CHANGES, EntityChange, FLOWS, FlowsChange, type Inputs } from './tenant/changes.js';
import type { Tenant } from './tenant/tenant.js';
import { FirstLoad } from './write/first-load.js';
import type { DependentContext } from './write/ends.js';
import { EntitySink } from './write/entity-sink.js';
import { writeFlows } from './write/flow-sink.js';
import { writeResults } from './write/quality-sink.js';

type SinkRecord = EntityChange | FlowsChange | ResultRecord;

export class KafkaStages {
  constructor(
    private readonly engine: Engine,
    private readonly tenant: Tenant,
    private readonly inputs: Inputs,
  ) {}

  resolve(): Subscription {
    const { engine, tenant } = this;
    const { catalog } = engine.topics;
    const catalogLog = new CatalogLog(catalog, engine.redis);
    return subscribe(engine, {
      stage: this.inputs.resolve,
      definitions: tenant.definitions,
      input: catalog,
      follow: (records, signal) => catalogLog.changes(records, signal),
      wants: holdsState,
      // One at a time, or the partitions would race each other to create the same System.
      concurrency: 1,
      fetchBytes: 2 * 1024 * 1024,
      onOvertaken: (records) =>
        engine.recheck(records.flatMap(({ subject }) => (subject ? [subjectId(subject.ref)] : []))),
      handle: async (batch) => {
        const states = batch.received.flatMap(({ value: { subject, causes = [] } }) =>
          subject ? [{ subject, causes }] : [],
        );
        const changed = latest(states, ({ subject }) => subjectId(subject.ref));
        const { entities, flows } = await resolve(changed, tenant, batch.outcomes, batch);
        await this.publishChanges(entities);
        await engine.topic(FLOWS).publish(flows.map((value) => ({ key: value.subject, value })));
      },
    });
  }

  entities(): Subscription {
    const { engine, tenant } = this;
    const sink = new EntitySink(tenant);
    return subscribe(engine, {
      stage: this.inputs.entities,
      definitions: tenant.definitions,
      input: engine.topic(CHANGES),
      // The calls within a batch run side by side, and the batches share one index of entities.
      concurrency: 1,
      onAssigned: () => sink.index.clear(),
      onOvertaken: (changes) => engine.recheck(changes.map(({ subject }) => subject)),
      handle: (batch) => sink.write(this.ownIn(batch), this.contextOf(batch)),
    });
  }

  flows(): Subscription {
    const { engine, tenant } = this;
    let firstLoad = new FirstLoad();
    return subscribe(engine, {
      stage: this.inputs.flows,
      definitions: tenant.definitions,
      input: engine.topic(FLOWS),
      concurrency: 8,
      onAssigned: () => (firstLoad = new FirstLoad()),
      onOvertaken: (changes) => engine.recheck(changes.map(({ subject }) => subject)),
      handle: (batch) => writeFlows(this.ownIn(batch), tenant, this.contextOf(batch), firstLoad),
    });
  }

  quality(): Subscription {
    const { engine, tenant } = this;
    return subscribe(engine, {
      stage: this.inputs.quality,
      definitions: tenant.definitions,
      input: engine.topics.results,
      concurrency: 8,
      handle: (batch) => writeResults(this.ownIn(batch), tenant, this.contextOf(batch)),
    });
  }

  /** The stages as a run uses them. It waits for this connection's groups, and for no other's. */
  forRun(task: Task): TenantStages {
    const { engine, tenant, inputs } = this;
    const entitiesWritten = (): Promise<void> => this.entitiesWritten(task);
    return {
      entitiesWritten,
      flushed: async () => {
        await entitiesWritten();
        await engine.progress.passed([inputs.flows, inputs.quality], task);
      },
      writeEntities: async (changes) => {
        await this.publishChanges(changes);
        await engine.progress.passed([inputs.entities], task);
      },
      writeResults: (results, outcomes) =>
        writeResults(results, tenant, {
          ...task,
          outcomes,
          refuse: ({ causes }, reason) => outcomes.report(causes, reason),
          recheck: (subjects, what) => engine.recheck(subjects, what),
          entitiesWritten,
        }),
    };
  }

  private async publishChanges(changes: EntityChange[]): Promise<void> {
    await this.engine.topic(CHANGES).publish(changes.map((value) => ({ key: keyOfChange(value), value })));
  }

  /** Leaves out the records of other connections, and of definitions that have left the configuration. */
  private ownIn<T extends SinkRecord>({ received }: StageBatch<T>): T[] {
    const { connection, definitions } = this.tenant;
    const isOwn = (record: SinkRecord): boolean =>
      ('check' in record || record.connection === connection) &&
      definitions.some(({ name }) => writersOf(record).includes(name));
    return received.map(({ value }) => value).filter(isOwn);
  }

  private contextOf(batch: StageBatch<SinkRecord>): DependentContext {
    const { signal, log, outcomes, received, deadLetters } = batch;
    return {
      signal,
      log,
      outcomes,
      recheck: (subjects, what) => this.engine.recheck(subjects, what),
      entitiesWritten: (isEnough) => this.entitiesWritten(batch, isEnough),
      refuse: (change, reason) => {
        outcomes.report(change.causes, reason);
        const keys = 'records' in change ? change.records.map(resultKey) : [keyOf(change)];
        for (const key of keys) {
          const found = received.findLast(({ value }) => keyOf(value) === key);
          if (!found) continue;
          const { record, value } = found;
          const definition = change.causes[0]?.definition ?? writersOf(value)[0];
          deadLetters.push({ record, reason, definition, item: objectItem(record.topic, record.key) });
        }
      },
    };
  }

  /** Waiting for commits costs a flush interval per stage. What `isEnough` looks for usually arrives sooner, so both are polled. */
  private async entitiesWritten(task: Task, isEnough?: () => Promise<boolean>): Promise<void> {
    const { progress } = this.engine;
    // The ends of flows are known after one round of follow-ups, and on a busy topic each further round takes time.
    const merge = isEnough ? { ...progress.merge, rounds: 2 } : progress.mergeInFull;
    const path = [merge, this.inputs.resolve, this.inputs.entities];
    if (!isEnough) return progress.passed(path, task);
    const ended = new AbortController();
    const signal = AbortSignal.any([task.signal, ended.signal]);
    await Promise.race([progress.passed(path, { signal, log: task.log }), until(isEnough, signal)]).finally(
      () => ended.abort(),
    );
  }
}

function writersOf(record: SinkRecord): string[] {
  return 'definitions' in record ? record.definitions : [record.definition];
}

function keyOf(record: SinkRecord): string {
  return 'check' in record ? resultKey(record) : `${record.connection} ${record.subject}`;
}
