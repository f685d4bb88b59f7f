/** A batch as OpenLineage events. Nothing here has I/O or a clock, so a batch that is sent again is the same to the byte. */
import { hash } from 'node:crypto';
import { v7 as uuidV7 } from 'uuid';
import type {
  ExportBatch,
  ExportedEntity,
  ExportedResult,
  ExportedSubject,
} from '../../engine/export/destination.js';
import { chunks, groupBy } from '../../model/collections.js';
import type { JsonObject } from '../../model/json.js';
import { type Ref, refKey } from '../../model/ref.js';
import type { Finding } from '../../runtime/finding.js';
import { VERSION } from '../../runtime/version.js';
import type { Task } from '../../runtime/waiting.js';
import {
  CORE_SCHEMA,
  datasetFacets,
  type Facets,
  jobFacets,
  nameOf,
  ownFacet,
  REMOVED_JOB,
  RETURNED_DATASET,
  stamped,
  withDeletions,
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

/** A RunEvent needs a job, so this one carries what is said of a dataset alone. */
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
    yield datasets.map((dataset) => events.ofDataset(dataset));
  for (const jobs of chunks(ofType('job'), EVENTS_PER_TURN))
    yield jobs.flatMap((job) => events.ofJob(job) ?? []);
  for (const groups of chunks(events.resultsByTableAndTime(), EVENTS_PER_TURN))
    yield groups.map((together) => events.ofResults(together));
}

class Events {
  constructor(
    private readonly batch: Omit<ExportBatch, 'id'>,
    private readonly style: EventStyle,
    private readonly producer: string,
  ) {}

  ofDataset(subject: ExportedSubject): OutgoingEvent {
    const { id, ref, changedAt, edges } = subject;
    const lineage = new Lineage(ref, edges);
    const dataset = this.dataset(ref, { ...this.stateOf(subject), ...ownLineage(subject, lineage) });
    const json =
      this.style === 'STATIC'
        ? this.event('DatasetEvent', changedAt, { dataset })
        : this.carried(changedAt, {
            inputs: lineage.inputs.map((input) => this.input(input)),
            outputs: [dataset],
          });
    return { ids: [id], about: ref, json };
  }

  /** Nothing for a job that has never had a dataset, as to remove it would be to create it. */
  ofJob(subject: ExportedSubject): OutgoingEvent | undefined {
    const { id, ref, changedAt, entity, edges, mayHaveLostLineage } = subject;
    if (!entity && !mayHaveLostLineage) return undefined;
    const lineage = new Lineage(ref, edges);
    const facets = entity
      ? withDeletions({ ...jobFacets(entity, this.style), ...lineage.ofJob() }, entity)
      : REMOVED_JOB;
    const body = {
      job: { ...nameOf(ref), facets: stamped(facets, 'Job', this.producer) },
      inputs: lineage.inputs.map((input) => this.input(input)),
      // Marquez keeps column lineage only into the fields that the same event lists.
      outputs: lineage.outputs.map((output) =>
        this.dataset(output, { ...this.described(output), ...lineage.columnsOf(output) }),
      ),
    };
    const json =
      this.style === 'STATIC' ? this.event('JobEvent', changedAt, body) : this.run(changedAt, body);
    return { ids: [id], about: ref, json };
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
    const described = this.described(table);
    const inputFacets = stamped(quality, 'InputDataset', this.producer);
    const json =
      this.style === 'STATIC'
        ? this.event('DatasetEvent', at, { dataset: this.dataset(table, { ...described, ...quality }) })
        : this.carried(at, { inputs: [{ ...this.dataset(table, described), inputFacets }], outputs: [] });
    return { ids: together.map(({ result }) => result.id), about: table, json };
  }

  /** A path that has turned out to hold a table is not dropped, but named as that table. */
  private stateOf({ ref, entity, table }: ExportedSubject): Facets {
    if (entity)
      return {
        ...withDeletions(datasetFacets(ref, entity), entity),
        ...(entity.hasReturned && RETURNED_DATASET),
      };
    if (!table || this.isRemoved(table)) return { lifecycleStateChange: { lifecycleStateChange: 'DROP' } };
    const held = this.entityAt(table);
    return {
      symlinks: {
        identifiers: [{ namespace: table.namespace, name: held?.spelling ?? table.name, type: 'TABLE' }],
      },
      ...(held && ownFacet(table, held)),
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
    return entity ? datasetFacets(ref, entity) : {};
  }

  private input(ref: Ref): JsonObject {
    const entity = this.entityAt(ref);
    return this.dataset(ref, entity ? ownFacet(ref, entity) : {});
  }

  private dataset(ref: Ref, facets: Facets): JsonObject {
    return { ...nameOf(ref), facets: stamped(facets, 'Dataset', this.producer) };
  }

  private carried(at: number, datasets: { inputs: JsonObject[]; outputs: JsonObject[] }): JsonObject {
    const facets = stamped({ tributary: { isCarrier: true } }, 'Job', this.producer);
    return this.run(at, { job: { ...CARRIER, facets }, ...datasets });
  }

  /** The id is of version 7, as some consumers read a run's time from it. DataHub needs an engine to file a job under. */
  private run(at: number, body: JsonObject): JsonObject {
    const content = JSON.stringify(body, (key, value: unknown) => (key === '_producer' ? undefined : value));
    const runId = uuidV7({ msecs: Math.max(at, 0), random: hash('sha256', content, 'buffer') });
    const facets = stamped(
      { processing_engine: { name: 'Tributary', version: VERSION } },
      'Run',
      this.producer,
    );
    return this.event('RunEvent', at, { eventType: 'COMPLETE', run: { runId, facets }, ...body });
  }

  private event(kind: string, at: number, body: JsonObject): JsonObject {
    const { producer } = this;
    return {
      eventTime: new Date(at).toISOString(),
      producer,
      schemaURL: `${CORE_SCHEMA}#/$defs/${kind}`,
      ...body,
    };
  }
}

/** The lineage that leads to a dataset with no job between, as that of a view. */
function ownLineage({ ref, entity, table, mayHaveLostLineage }: ExportedSubject, lineage: Lineage): Facets {
  const target = table ?? ref;
  if (lineage.inputs.length > 0) return { ...lineage.columnsOf(target), lineage: lineage.sourcesOf(target) };
  if (!entity || !mayHaveLostLineage) return {};
  return { columnLineage: { _deleted: true, fields: {} }, lineage: { _deleted: true } };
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
