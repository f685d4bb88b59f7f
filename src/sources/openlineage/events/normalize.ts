import { type KafkaRecord, positionOf } from '../../../clients/kafka/record.js';
import { allowsJobNamespace, type Definition, isLive } from '../../../engine/definition.js';
import { headerOf } from '../../../engine/headers.js';
import { type BatchMember, isDeadLetter, type Verdict } from '../../../engine/intake.js';
import { type Gap, gap } from '../../../model/gaps.js';
import type { Omission } from '../../../model/omission.js';
import { cleanName } from '../../../sql/masking/texts.js';
import { DAY, formatEventTime, fromMillis } from '../../../model/time.js';
import { messageOf } from '../../../runtime/errors.js';
import { decodeEvent, Rejection } from './decode.js';
import { type JobEvent, type LineageEvent, readEvent } from './event.js';
import { exporterOf } from '../../../model/export-mark.js';
import { type FactRules, factsOf } from './facts.js';
import { JobNaming } from './job-naming.js';
import { Naming } from './naming.js';
import { OmissionRecorder } from './omissions.js';
import type { Repeats } from './repeats.js';
import type { OpenLineageDefinition } from './settings.js';
import { withoutUnprovenWrites } from './spark-table-as-select.js';
import { withLifecycleFromSql } from './sql-lifecycle.js';
import { withLineageFromSql } from './sql-lineage.js';
import { EventTooLarge } from './tally.js';

export interface SentEvent {
  bytes: Buffer | null;
  /** Set, with the reason, if `bytes` is not an event but a Kafka record batch that could not be decoded. */
  unreadable?: string;
  /** When the producer sent the event, in milliseconds since 1970. */
  sentAt: number;
  /** Where people can find it: a line of a file, or an offset of a topic. */
  origin: string;
  /** It was sent to one definition, not found on a topic that others may share. */
  isAddressed?: boolean;
}

const GAPS_PER_EVENT = 50;

/** Judges events for one definition. Each definition reads its topics for itself, at its own pace. */
export class Normalizer {
  private readonly rules: FactRules;
  private readonly jobNaming: JobNaming;
  readonly omissions: OmissionRecorder;

  /** The events that `deployment` has exported are rejected, or they would go round for ever. */
  constructor(
    private readonly definition: OpenLineageDefinition,
    private readonly deployment?: string,
  ) {
    this.rules = {
      definition: definition.name,
      naming: new Naming(definition.rules),
      ownsJobNamespace: (namespace) => allowsJobNamespace(definition, namespace),
      quality: definition.rules.quality,
      storesSourceCode: definition.rules.storeSourceCode,
      drawsIndirectEdges: definition.rules.includeIndirect,
      joinsDatasets: !definition.rules.processLayer || definition.destinations.length > 0,
      followsRemovals: definition.rules.cleanup.enabled,
    };
    this.jobNaming = new JobNaming(this.rules.naming, definition.rules.builtInRewrites.runIds);
    this.omissions = new OmissionRecorder(this.rules.naming);
  }

  /**
   * `candidates` are all the definitions that see this event, in the order of the configuration. Given
   * `repeats`, an event that only repeats an earlier one is accepted with no facts, and is left there.
   */
  judge(sent: SentEvent, candidates: readonly Definition[], repeats?: Repeats): Verdict {
    return this.admit(sent, candidates, (event) => {
      const events = event.kind === 'job' ? this.jobNaming.eventsFor(withoutUnprovenWrites(event)) : [event];
      const omissions = events.length === 0 && event.kind === 'job' ? this.omissionsOfIgnored(event) : [];
      const readings = events.map((one) =>
        repeats
          ? repeats.read(one, this.rules.quality, () => this.readInFull(one, omissions))
          : this.readInFull(one, omissions),
      );
      const facts = readings.flatMap((reading) => reading.facts);
      const gaps = readings.flatMap((reading) => reading.gaps);
      const all = this.lateness(event, sent).concat(gaps).slice(0, GAPS_PER_EVENT);
      const job = events[0]?.kind === 'job' ? events[0].job : undefined;
      return { outcome: 'accepted', at: event.at, job, facts, gaps: all, omissions };
    });
  }

  /** Why an event that is sent to this definition would be a dead letter, without the work of reading its facets. */
  rejectionOf(sent: SentEvent): Gap | undefined {
    const verdict = this.admit(sent, [this.definition], () => undefined);
    const reason = verdict && isDeadLetter(verdict) ? verdict.reason : undefined;
    // A bug in Tributary is not reported to the sender, because the event is retried automatically.
    return reason?.code === 'PROCESSING_FAILED' ? undefined : reason;
  }

  /** Adds to `omissions`. An event that only repeats another is not read, and so costs no time for them. */
  private readInFull(event: LineageEvent, omissions: Omission[]): ReturnType<typeof factsOf> {
    const isOfJob = event.kind === 'job';
    const whole = isOfJob ? withLifecycleFromSql(withLineageFromSql(event, this.rules.naming)) : event;
    const reading = factsOf(whole, this.rules);
    omissions.push(...this.omissions.ofDatasets(reading.omitted, isOfJob ? event.job : undefined));
    return reading;
  }

  private omissionsOfIgnored(event: JobEvent): Omission[] {
    const rules = this.jobNaming.rulesIgnoring(event);
    return rules.length > 0 ? this.omissions.ofEvent(event, rules) : [];
  }

  private omissionsOfForeign(event: JobEvent): Omission[] {
    const rule = { key: 'allowedJobNamespaces', value: event.job.namespace } as const;
    return this.omissions.ofEvent(event, [rule, ...this.jobNaming.rulesIgnoring(event)]);
  }

  private admit<T>(
    sent: SentEvent,
    candidates: readonly Definition[],
    accept: (event: LineageEvent) => T,
  ): T | Verdict {
    try {
      const decoded = sent.unreadable
        ? new Rejection('UNREADABLE_BATCH', sent.unreadable)
        : decodeEvent(sent.bytes);
      const event = decoded instanceof Rejection ? decoded : readEvent(decoded.json);
      if (event instanceof Rejection) return this.rejectUnowned(event, sent, candidates);
      return this.turnAway(event, sent, candidates) ?? accept(event);
    } catch (error) {
      if (error instanceof EventTooLarge)
        return { outcome: 'rejected', reason: gap('EVENT_TOO_LARGE', sent.origin, error.message) };
      // A fault of ours on one odd event must not stop the partition.
      return this.rejectUnowned(new Rejection('PROCESSING_FAILED', messageOf(error)), sent, candidates);
    }
  }

  private turnAway(
    event: LineageEvent,
    sent: SentEvent,
    candidates: readonly Definition[],
  ): Verdict | undefined {
    if (this.deployment !== undefined && exporterOf(event) === this.deployment) {
      const rejection = new Rejection('OWN_EVENT', 'It has come back from a destination', 'exported events');
      return this.rejectUnowned(rejection, sent, candidates);
    }
    const namespace = event.kind === 'job' ? event.job.namespace : undefined;
    const owner = candidates.find(
      (candidate) => namespace === undefined || allowsJobNamespace(candidate, namespace),
    );
    if (!owner) {
      const rejection = new Rejection(
        'JOB_NAMESPACE_NOT_ALLOWED',
        `Job namespace not allowed: ${namespace}`,
        namespace,
      );
      const verdict = this.rejectUnowned(rejection, sent, candidates);
      if (verdict.outcome === 'for another definition' || event.kind !== 'job') return verdict;
      return { ...verdict, omissions: this.omissionsOfForeign(event) };
    }
    if (owner !== this.definition) return { outcome: 'for another definition' };
    // A producer with a wrong clock sets the record's timestamp by that clock too.
    if (event.at > fromMillis(Math.min(sent.sentAt, Date.now())) + DAY) {
      const message = `eventTime ${formatEventTime(event.at)} is over a day after the event was sent`;
      return { outcome: 'rejected', reason: gap('FUTURE_EVENT', sent.origin, message) };
    }
    return undefined;
  }

  private lateness(event: LineageEvent, { sentAt }: SentEvent): Gap[] {
    const { maxEventAgeDays } = this.definition.rules.limits;
    if (fromMillis(Date.now() - sentAt) <= maxEventAgeDays * DAY) return [];
    const subject = event.kind === 'job' ? event.job.namespace : 'DatasetEvent';
    return [gap('LATE_EVENT', subject, `It waited for more than ${maxEventAgeDays} days`)];
  }

  /**
   * The topic's first definition rejects such an event. So does the first live one, as a dry run writes no dead letter.
   */
  private rejectUnowned(
    { code, message, subject }: Rejection,
    sent: SentEvent,
    candidates: readonly Definition[],
  ): Verdict {
    const answerable = [candidates[0], candidates.find(isLive)];
    if (!answerable.includes(this.definition)) return { outcome: 'for another definition' };
    const isForeign =
      code === 'JOB_NAMESPACE_NOT_ALLOWED' ||
      (code === 'INVALID_JOB_NAMESPACE' &&
        !candidates.some((candidate) => allowsJobNamespace(candidate, subject ?? '')));
    if (
      isForeign &&
      !sent.isAddressed &&
      candidates.some(({ unclaimedEvents }) => unclaimedEvents === 'skip')
    )
      return { outcome: 'skipped' };
    return { outcome: 'rejected', reason: gap(code, subject ?? sent.origin, message) };
  }
}

const MAX_BATCH_ID_LENGTH = 200;

/** With any of the three headers missing or senseless, the record is part of the stream. */
export function batchMemberOf(record: KafkaRecord): BatchMember | undefined {
  const id = headerOf(record, 'batchId');
  if (!id || id.length > MAX_BATCH_ID_LENGTH) return undefined;
  const [index = NaN, size = NaN] = (['batchIndex', 'batchSize'] as const).map((name) =>
    Number(/^\d{1,9}$/.exec(headerOf(record, name) ?? '')?.[0]),
  );
  return index < size ? { id: cleanName(id), index, size } : undefined;
}

export function sentEventOf(record: KafkaRecord): SentEvent {
  return {
    bytes: record.value,
    unreadable: record.unreadable,
    sentAt: record.timestamp > 0 ? record.timestamp : Date.now(),
    origin: headerOf(record, 'origin') ?? positionOf(record),
    isAddressed: headerOf(record, 'definition') !== undefined,
  };
}
