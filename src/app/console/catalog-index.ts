import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import type { TypedTopic } from '../../clients/kafka/typed-topic.js';
import { holdsState, holdsTimes, subjectIdOf } from '../../engine/catalog/log.js';
import type { Definition } from '../../engine/definition.js';
import type { CatalogRecord } from '../../engine/records.js';
import { viewRulesOf } from '../../engine/view.js';
import { type LastRun, lastRunOf, outlineOf } from '../../model/activity.js';
import type { ViewRules } from '../../model/current.js';
import { LineageGraph, type Packing } from '../../model/graph/graph.js';
import { summaryOf } from '../../model/graph/summarize.js';
import { joinSightings, newestFirst } from '../../model/sightings.js';
import type { Statement } from '../../model/statement.js';
import { saidBy, type Subject } from '../../model/subject.js';

/** As one-byte text, since each Buffer would cost more than its content. */
const DEFLATED: Packing = {
  pack: (json) => deflateRawSync(json, { memLevel: 4, chunkSize: 1024 }).toString('latin1'),
  unpack: (packed) => inflateRawSync(Buffer.from(packed, 'latin1'), { chunkSize: 2048 }).toString(),
};

/** Enough for the last run's START and end, even among runs that overlap. */
const SIGHTINGS_KEPT = 4;

/** Keeps a lineage graph, and the last run of each job and check, in step with `catalog`. It keeps no subject. */
export class CatalogIndex {
  readonly graph = new LineageGraph(DEFLATED);
  private readonly rules: ViewRules[];
  /** By subject id, as JSON: the statements from which the last run follows. Fetching them would take too long. */
  private readonly outlines = new Map<string, string>();

  constructor(
    private readonly typedTopic: Pick<TypedTopic<CatalogRecord>, 'decode'>,
    definitions: readonly Definition[],
  ) {
    this.rules = definitions.map(viewRulesOf);
  }

  /** The records come from `CatalogLog.changes`. */
  take(records: readonly KafkaRecord[]): void {
    for (const record of records) {
      if (holdsState(record)) this.takeState(record);
      else if (holdsTimes(record)) this.takeTimes(record);
    }
  }

  lastRuns(ids: readonly string[]): Map<string, LastRun | undefined> {
    return new Map(
      ids.map((id) => {
        const outline = this.outlineOf(id);
        return [id, outline && lastRunOf(outline)];
      }),
    );
  }

  private takeState(record: KafkaRecord): void {
    const { subject } = this.typedTopic.decode(record) ?? {};
    if (!subject) return;
    this.graph.put(summaryOf(subject, this.rules));
    const { ref } = subject;
    if (ref.type === 'dataset') return;
    const said = saidBy(
      subject,
      this.rules.map(({ definition }) => definition),
    );
    const statements = ref.type === 'check' ? said : said.flatMap(outlineOf).filter(bearsOnLastRun);
    this.keep(subjectIdOf(record), { ref, statements });
  }

  private takeTimes(record: KafkaRecord): void {
    const id = subjectIdOf(record);
    const outline = this.outlineOf(id);
    if (!outline) return;
    const moved = new Map(this.typedTopic.decode(record)?.seen?.map(({ hash, seen }) => [hash, seen]));
    for (const one of outline.statements)
      one.seen = joinSightings([...one.seen, ...(moved.get(one.hash) ?? [])]);
    this.keep(id, outline);
  }

  private keep(id: string, { ref, statements }: Subject): void {
    const latest = statements.map((one) => ({
      ...one,
      seen: one.seen.toSorted(newestFirst).slice(0, SIGHTINGS_KEPT),
    }));
    this.outlines.set(id, JSON.stringify({ ref, statements: latest }));
  }

  private outlineOf(id: string): Subject | undefined {
    const json = this.outlines.get(id);
    return json === undefined ? undefined : (JSON.parse(json) as Subject);
  }
}

function bearsOnLastRun({ content }: Statement): boolean {
  return (
    content.kind !== 'description' || Object.values(content.attributes).some((value) => value !== undefined)
  );
}
