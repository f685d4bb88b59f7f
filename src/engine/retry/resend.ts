/**
 * Sends what a dead letter stands for through the stages again. A record that holds the state of an object
 * may be out of date by now, so its letter only tells which object to send as it stands today.
 */
import { type KafkaRecord, type OutgoingRecord, positionOf } from '../../clients/kafka/record.js';
import { getOrAdd } from '../../model/collections.js';
import { codeOf } from '../../model/results.js';
import { publishResults, resultKey } from '../catalog/results-log.js';
import { headerOf, HEADERS } from '../headers.js';
import { subjectIdOf } from '../catalog/log.js';
import { resultOf } from '../export/changes.js';
import { orderReplay, replayOrderedBy } from '../export/replay.js';
import type { Pipeline } from '../pipeline.js';
import type { StageInput } from '../progress.js';
import type { DeadLetter, ResultRecord } from '../records.js';
import { type Dead, identityOf, isSetAside, RETRY_HEADER } from '../dead-letters/letters.js';
import { withValue } from '../stages/subscribe.js';

/** The results to send again from one partition. A key maps to whether a run is to report the outcome. */
interface WantedResults {
  from: number;
  keys: Map<string, boolean>;
}

/** Records are sent as they are added. Objects are gathered, and sent by `flush`. */
export class Resender {
  private readonly sent = new Set<string>();
  private readonly replayed = new Set<string>();
  private readonly subjects = { all: new Set<string>(), ends: new Set<string>() };
  private readonly results = new Map<number, WantedResults>();

  constructor(private readonly pipeline: Pipeline) {}

  async add({ letter, original }: Dead): Promise<void> {
    const { catalog, results } = this.pipeline.topics;
    const { code, source, destination } = letter;
    const declared = this.pipeline.declarationOf(source.topic);
    const isOrder =
      destination && replayOrderedBy({ ...original, ...source }, this.pipeline.topics, destination);
    const holdsObject = code !== 'UNREADABLE_RECORD' && original.key !== null && !isOrder;
    if (holdsObject && source.topic === catalog.topic.name) {
      // What a destination failed on was not taken for written, so the connection needs no comparison.
      this.subjects[destination ? 'ends' : 'all'].add(subjectIdOf(original));
    } else if (holdsObject && source.topic === results.topic.name) {
      const wanted = getOrAdd(this.results, source.partition, () => ({ from: Infinity, keys: new Map() }));
      wanted.from = Math.min(wanted.from, source.offset);
      wanted.keys.set(String(original.key), !destination && !isSetAside(letter));
    } else if (holdsObject && declared?.subjectOf) {
      const value = this.pipeline.topic(declared).decode(original);
      if (value) this.subjects.all.add(declared.subjectOf(value));
    } else if (destination) {
      if (!this.replayed.has(destination)) await orderReplay(this.pipeline.topics, destination);
      this.replayed.add(destination);
    } else if (!this.sent.has(identityOf(letter))) {
      await this.sendRecord(letter, original);
      this.sent.add(identityOf(letter));
    }
  }

  async flush(): Promise<void> {
    for (const recheck of ['all', 'ends'] as const) {
      await this.pipeline.recheck(this.subjects[recheck], recheck);
      this.subjects[recheck].clear();
    }
    for (const [partition, wanted] of this.results) await this.sendResults(partition, wanted);
    this.results.clear();
  }

  /** Sends the newest record of each, with its check as it was last described. */
  private async sendResults(partition: number, { from, keys }: WantedResults): Promise<void> {
    const { results } = this.pipeline.topics;
    const { end = 0 } = (await results.topic.extents())[partition] ?? {};
    const checkKey = ({ definition, check }: ResultRecord): string => `${definition} ${codeOf(check)}`;
    const checks = new Map<string, ResultRecord['check']>();
    const newest = new Map<string, ResultRecord>();
    for await (const { value } of results.read(partition, from, end)) {
      checks.set(checkKey(value), value.check);
      // A destination's letter has the id of the result as its key.
      const isReported = keys.get(resultKey(value)) ?? keys.get(resultOf(value)?.id ?? '');
      if (isReported === undefined) continue;
      const causes = isReported ? [{ definition: value.definition }] : [];
      newest.set(resultKey(value), { ...value, causes, mayBeStored: true });
    }
    await publishResults(
      results,
      Array.from(newest.values(), (one) => ({ ...one, check: checks.get(checkKey(one)) ?? one.check })),
    );
  }

  private async sendRecord(letter: DeadLetter, original: KafkaRecord): Promise<void> {
    const { topics, kafka } = this.pipeline;
    const { code, source, item } = letter;
    const record = { ...original, partition: source.partition };
    if (item !== undefined) record.headers = { ...record.headers, [RETRY_HEADER]: Buffer.from(item) };
    const own = this.pipeline.declarationOf(source.topic);
    if (own) {
      const again = letter.hasCrashed ? record : this.outsideItsRun(source.topic, record);
      if (again) await this.pipeline.topic(own).topic.write([outgoing(again)]);
    } else if (code === 'UNREADABLE_RECORD') {
      await kafka.producer.send(source.topic, [outgoing(record)]);
    } else {
      await topics.inbox.write([forInbox(this.pipeline, source, record)]);
    }
  }

  /** The run has had its report, so the record joins the stream. Facts are dated, and old ones undo no newer ones. */
  private outsideItsRun(topic: string, record: KafkaRecord): KafkaRecord | undefined {
    const { facts, runs } = this.pipeline.topics;
    const ofFacts = topic === facts.topic.name ? facts.decode(record) : undefined;
    if (ofFacts) return withValue(record, { ...ofFacts, cause: { ...ofFacts.cause, run: undefined } });
    const ofRuns = topic === runs.topic.name ? runs.decode(record) : undefined;
    if (!ofRuns) return record;
    const { entry } = ofRuns;
    // Coming late, the end of a drop could cut short the grace period of a newer one.
    if (entry.type === 'drop' && !entry.isDropped) return undefined;
    const isOfAnyRun = entry.type === 'effects' || entry.type === 'names' || entry.type === 'drop';
    return isOfAnyRun ? withValue(record, { ...ofRuns, entry: { ...entry, run: undefined } }) : record;
  }
}

/** It gets a new timestamp, or retention could take it at once. */
function outgoing({ partition, key, value, headers }: KafkaRecord): OutgoingRecord {
  return { partition, key, value, headers };
}

/** Not to the topic that it came from, which others read too. Its batch has had its report, so it joins the stream. */
function forInbox(
  { topics: { inbox } }: Pipeline,
  source: DeadLetter['source'],
  original: KafkaRecord,
): OutgoingRecord {
  const ours: string[] = Object.values(HEADERS);
  const routing: string[] = source.topic === inbox.name ? [HEADERS.definition, HEADERS.sourceTopic] : [];
  const kept = Object.entries(original.headers).filter(
    ([name]) => !ours.includes(name) || routing.includes(name),
  );
  const headers = {
    ...Object.fromEntries(kept),
    ...(source.topic !== inbox.name && { [HEADERS.sourceTopic]: source.topic }),
    [HEADERS.origin]: headerOf(original, 'origin') ?? positionOf(source),
  };
  return {
    partition: inbox.partitionOf(positionOf(source)),
    key: original.key,
    value: original.value,
    headers,
  };
}

/**
 * The stages that a letter passes when it is sent again, ending with the one that failed on it.
 * There are none if its sink or its definition has left the configuration.
 */
export function retryPath(pipeline: Pipeline, letter: DeadLetter): StageInput[] {
  const { config, progress, liveDefinitions } = pipeline;
  const ofSinks = config.sinks.flatMap((sink) => sink.retryPath(letter, pipeline));
  if (ofSinks.length > 0 || letter.destination) return ofSinks;
  const others = [progress.merge, progress.runs, ...config.sources.flatMap(({ needs }) => needs.inputs)];
  const failed = others.find(({ topic }) => topic === letter.source.topic);
  if (failed) return [failed];
  const reader = liveDefinitions.find(({ name }) => name === letter.definition);
  return reader ? progress.sourceInputs(reader).slice(0, 1) : [];
}
