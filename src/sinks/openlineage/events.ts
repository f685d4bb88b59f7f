/** A batch as OpenLineage events. Nothing here has I/O or a clock, so a batch that is sent again is the same to the byte. */
import type {
  ExportBatch,
  ExportedEntity,
  ExportedResult,
  ExportedSubject,
} from '../../engine/export/destination.js';
import type { LastRun } from '../../model/activity.js';
import { chunks, groupBy } from '../../model/collections.js';
import type { JsonObject } from '../../model/json.js';
import { type Ref, refKey, refLabel } from '../../model/ref.js';
import type { Finding } from '../../runtime/finding.js';
import type { Task } from '../../runtime/waiting.js';
import { Envelope, type JobBody } from './envelope.js';
import {
  datasetFacets,
  type Facets,
  jobEventFacets,
  nameOf,
  REMOVED_JOB,
  RETURNED_DATASET,
  runEventJobFacets,
  stamped,
  withDeletions,
  WITHDRAWN_LINEAGE,
  qualityFacets,
} from './facets.js';
import { Lineage } from './lineage.js';
import type { EventStyle } from './settings.js';

export interface OutgoingEvent {
  /** Of the subject or the results that it was made from. */
  ids: string[];
  /** The dataset or job. Its events must keep their order. */
  about: Ref;
  json: JsonObject;
}

/** A RunEvent needs a job, so a job in this namespace carries what is said of a dataset alone. */
const CARRIER = { namespace: 'tributary', name: 'catalog' };

/** Each result and each job repeats a table's schema, so the events of a batch can be far larger than it is. */
const EVENTS_PER_TURN = 200;

/** A result, as one of the tables that it tests has it. `at` is in milliseconds. */
interface Tested {
  result: ExportedResult;
  table: Ref;
  at: number;
}

/** In turns: a consumer may need to know a dataset before the lineage or the results that name it. */
export function* eventsOf(
  batch: Omit<ExportBatch, 'id'>,
  style: EventStyle,
  producer: string,
): Generator<OutgoingEvent[]> {
  const events = new Events(batch, style, producer);
  const ofType = (type: Ref['type']): ExportedSubject[] =>
    batch.subjects.filter(({ ref }) => ref.type === type);
  for (const datasets of chunks(ofType('dataset'), EVENTS_PER_TURN))
    yield datasets.flatMap((dataset) => events.ofDataset(dataset));
  for (const jobs of chunks(ofType('job'), EVENTS_PER_TURN)) yield jobs.flatMap((job) => events.ofJob(job));
  for (const groups of chunks(events.resultsByTableAndTime(), EVENTS_PER_TURN))
    yield groups.map((together) => events.ofResults(together));
}

class Events {
  private readonly envelope: Envelope;

  constructor(
    private readonly batch: Omit<ExportBatch, 'id'>,
    private readonly style: EventStyle,
    private readonly producer: string,
  ) {
    this.envelope = new Envelope(producer);
  }

  ofDataset(subject: ExportedSubject): OutgoingEvent[] {
    const { id, ref, changedAt, edges, table, hasStatedLineage } = subject;
    const lineage = new Lineage(ref, edges);
    const dataset = this.dataset(ref, { ...this.stateOf(subject), ...ownLineage(subject, lineage) });
    const datasets = {
      inputs: lineage.inputs.map((input) => this.describedDataset(input)),
      outputs: [dataset],
    };
    const events: JsonObject[] = [];
    if (this.style === 'RUN') {
      events.push(this.carried(changedAt, datasets));
    } else if (this.style === 'MIXED' && hasStatedLineage) {
      // Marquez keeps lineage only through a job, and only the latest of each job. So each view gets a job of its own.
      events.push(this.carried(changedAt, datasets, refLabel(ref)));
    } else {
      // Marquez would make a table that it does not know yet an alias of the path.
      if (this.style === 'MIXED' && table && this.entityAt(table))
        events.push(this.envelope.datasetEvent(changedAt, this.describedDataset(table)));
      events.push(this.envelope.datasetEvent(changedAt, dataset));
    }
    return events.map((json) => ({ ids: [id], about: ref, json }));
  }

  /** Gives nothing for a job that has never had a dataset, because its removal would create it. */
  ofJob(subject: ExportedSubject): OutgoingEvent[] {
    const { id, ref, changedAt, entity, edges, mayHaveLostLineage } = subject;
    if (!entity && !mayHaveLostLineage) return [];
    const lineage = new Lineage(ref, edges);
    const lastRun = entity?.activity.lastRun;
    const job = (facetsOf: (entity: ExportedEntity) => Facets): JsonObject => {
      const facets = entity
        ? withDeletions({ ...facetsOf(entity), ...lineage.ofJob() }, entity)
        : REMOVED_JOB;
      return { ...nameOf(ref), facets: stamped(facets, 'Job', this.producer) };
    };
    const inputs = lineage.inputs.map((input) => this.describedDataset(input));
    const outputs = lineage.outputs.map((output) => this.describedDataset(output, lineage.columnsOf(output)));
    const jobEvent = (): JsonObject =>
      this.envelope.jobEvent(changedAt, { job: job(jobEventFacets), inputs, outputs });
    const runEvents = (): JsonObject[] => {
      const written = lineage.outputs.map((output, index) => ({
        ...outputs[index],
        outputFacets: this.statisticsOf(output, lastRun),
      }));
      const body = { job: job(runEventJobFacets), inputs, outputs: written };
      // Marquez adds up the datasets and schemas of a run, so a run that has lost any needs a new id.
      const identity = [ref, edges, lineage.outputs.map((output) => this.described(output).schema)];
      return this.envelope.runEvents(changedAt, body, identity, lastRun);
    };

    const events: JsonObject[] = [];
    if (this.style === 'MIXED') {
      // Marquez takes column lineage and lost datasets only from a run, and a run's table lineage only once it has ended.
      const needsRun = lastRun !== undefined || inputs.length + outputs.length > 0 || mayHaveLostLineage;
      if (!needsRun || lastRun?.state === 'RUNNING') events.push(jobEvent());
      if (needsRun) events.push(...runEvents());
    } else {
      events.push(...(this.style === 'STATIC' ? [jobEvent()] : runEvents()));
    }
    return events.map((json) => ({ ids: [id], about: ref, json }));
  }

  /** The standard cannot take a result back, and a result for a removed dataset would bring that back. */
  resultsByTableAndTime(): [Tested, ...Tested[]][] {
    const tested = this.batch.results
      .filter(({ isWithdrawn }) => !isWithdrawn)
      .flatMap((result) =>
        result.tables.map((table) => ({ result, table, at: Math.floor(result.at / 1000) })),
      )
      // The check of a job has no dataset to carry it.
      .filter(({ table }) => table.type === 'dataset' && !this.isRemoved(table))
      .sort((a, b) => a.at - b.at);
    return [...groupBy(tested, ({ table, at }) => `${refKey(table)} ${at}`).values()];
  }

  ofResults(together: [Tested, ...Tested[]]): OutgoingEvent {
    const [{ table, at }] = together;
    const quality = qualityFacets(together.map(({ result }) => result));
    const inputFacets = stamped(quality, 'InputDataset', this.producer);
    const json =
      this.style === 'RUN'
        ? this.carried(at, { inputs: [{ ...this.describedDataset(table), inputFacets }], outputs: [] })
        : this.envelope.datasetEvent(at, this.describedDataset(table, quality));
    return { ids: together.map(({ result }) => result.id), about: table, json };
  }

  /** A path that has turned out to hold a table is not dropped, but named as that table. */
  private stateOf({ ref, entity, table }: ExportedSubject): Facets {
    if (entity)
      return {
        ...withDeletions(datasetFacets(ref, entity, this.style), entity),
        ...(entity.hasReturned && RETURNED_DATASET),
      };
    if (!table || this.isRemoved(table)) return { lifecycleStateChange: { lifecycleStateChange: 'DROP' } };
    const name = this.entityAt(table)?.spelling ?? table.name;
    return {
      ...this.described(table),
      symlinks: { identifiers: [{ namespace: table.namespace, name, type: 'TABLE' }] },
    };
  }

  private entityAt(ref: Ref): ExportedEntity | undefined {
    return this.batch.ends.get(refKey(ref))?.entity;
  }

  private isRemoved(ref: Ref): boolean {
    const end = this.batch.ends.get(refKey(ref));
    return end !== undefined && end.goneFor.length > 0 && !end.entity && !end.table;
  }

  private described(ref: Ref): Facets {
    const entity = this.entityAt(ref);
    return entity ? datasetFacets(ref, entity, this.style) : {};
  }

  /**
   * Every mention of a dataset describes it in full. Marquez erases a description that an event lacks, and keeps column
   * lineage only between fields that it already knows or that the same event lists.
   */
  private describedDataset(ref: Ref, more?: Facets): JsonObject {
    return this.dataset(ref, { ...this.described(ref), ...more });
  }

  private dataset(ref: Ref, facets: Facets): JsonObject {
    return { ...nameOf(ref), facets: stamped(facets, 'Dataset', this.producer) };
  }

  /** The output's row count, if its last write was the end of this run. */
  private statisticsOf(output: Ref, lastRun: LastRun | undefined): JsonObject | undefined {
    const { at, rows } = this.entityAt(output)?.activity.lastWrite ?? {};
    if (rows === undefined || at !== lastRun?.at) return undefined;
    return stamped({ outputStatistics: { rowCount: rows } }, 'OutputDataset', this.producer);
  }

  private carried(at: number, datasets: Omit<JobBody, 'job'>, name = CARRIER.name): JsonObject {
    const facets = stamped({ tributary: { isCarrier: true } }, 'Job', this.producer);
    return this.envelope.completedRun(at, { job: { ...CARRIER, name, facets }, ...datasets });
  }
}

/** The lineage that leads to a dataset with no job between, as that of a view. */
function ownLineage({ ref, entity, table, mayHaveLostLineage }: ExportedSubject, lineage: Lineage): Facets {
  const target = table ?? ref;
  if (lineage.inputs.length > 0) return { ...lineage.columnsOf(target), lineage: lineage.sourcesOf(target) };
  if (!entity || !mayHaveLostLineage) return {};
  return WITHDRAWN_LINEAGE;
}

export interface Refused {
  event: OutgoingEvent;
  message: string;
  /** It was not refused, but keeps failing while others pass. */
  hasFailed?: true;
}

/** A way out for events. It keeps the order of those that are about one dataset or job. */
export interface Transport {
  send(events: readonly OutgoingEvent[], task: Task): Promise<Refused[]>;
  check(task: Task): Promise<Finding>;
  onAssigned?(): void;
  close?(): Promise<void>;
}
