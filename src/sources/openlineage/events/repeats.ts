import { LRUCache } from 'lru-cache';
import { CONTENT_RESENT_AFTER_MS, type FactWriter, type Repetition } from '../../../engine/facts.js';
import { getOrAdd, groupBy } from '../../../model/collections.js';
import type { Gap } from '../../../model/gaps.js';
import { keptJson } from '../../../model/kept-json.js';
import { subjectId } from '../../../model/ref.js';
import { joinSightings } from '../../../model/sightings.js';
import type { Sighting, Statement } from '../../../model/statement.js';
import type { Subject } from '../../../model/subject.js';
import type { LineageEvent } from './event.js';
import type { EventFacts } from './facts.js';
import { fingerprintOf } from './fingerprint.js';
import type { QualityRules } from './quality.js';
import { type Detail, EventSightings } from './sightings.js';

/** A statement whose content is in the `facts` topic. Those of one subject come together. */
type Pointer = [subject: string, partition: number, hash: string, contentAt: number, detail: Detail];

/** What is kept of an event: enough to state it again at another time. */
interface Pattern {
  pointers: Pointer[];
  gaps: Gap[];
  job?: string;
}

type Writer = Pick<FactWriter, 'offsetOf' | 'partitionOf'>;

interface Reading {
  facts: Subject[];
  gaps: Gap[];
}

/** Enough for about 60,000 jobs. */
const REMEMBERED_BYTES = 40_000_000;
const ENTRY_OVERHEAD_BYTES = 150;

/** The patterns that one definition has published lately, by fingerprint. As JSON, they take a third of the memory. */
export class Patterns extends LRUCache<string, string> {
  constructor(maxSize = REMEMBERED_BYTES) {
    super({
      maxSize,
      sizeCalculation: (json) => json.length + ENTRY_OVERHEAD_BYTES,
      ttl: CONTENT_RESENT_AFTER_MS,
    });
  }
}

/** Spares the events of one stretch of a stream from being read, where an earlier one has said the same. */
export class Repeats {
  private readonly repeated = new Map<string, { pattern: Pattern; events: EventSightings[] }>();
  private readonly firsts = new Map<string, EventFacts>();

  constructor(private readonly patterns: Patterns) {}

  /** A repeat has its gaps but no facts: it is among the `repetitions` instead. */
  read(event: LineageEvent, quality: QualityRules, readInFull: () => EventFacts): Reading {
    const fingerprint = fingerprintOf(event, quality);
    let repeat = this.repeated.get(fingerprint);
    if (!repeat) {
      const json = this.patterns.get(fingerprint);
      if (!json) return this.readFirst(fingerprint, event, readInFull);
      this.repeated.set(fingerprint, (repeat = { pattern: JSON.parse(json) as Pattern, events: [] }));
    }
    repeat.events.push(new EventSightings(event));
    return { facts: [], gaps: repeat.pattern.gaps };
  }

  /** One for each subject, however many kinds of event have named it. */
  repetitions(): Repetition[] {
    const bySubject = new Map<string, Repetition>();
    /** The statements that several kinds of event have made. */
    const gathered = new Map<{ seen: Sighting[] }, Detail>();
    for (const { pattern, events } of this.repeated.values()) {
      const byDetail = new Map<Detail, Sighting[]>();
      const sightingsOf = (detail: Detail): Sighting[] =>
        joined(
          detail,
          events.map((event) => event.of(detail, pattern.job)),
        );
      for (const [subject, partition, hash, contentAt, detail] of pattern.pointers) {
        let repetition = bySubject.get(subject);
        if (!repetition) {
          repetition = { fact: { subject, statements: [] }, partition, hasEnds: false };
          bySubject.set(subject, repetition);
        }
        repetition.hasEnds ||= detail === 'lineage' || detail === 'result';
        const seen = getOrAdd(byDetail, detail, () => sightingsOf(detail));
        const { statements } = repetition.fact;
        const same = statements.find((one) => one.hash === hash);
        if (same) {
          same.seen = same.seen.concat(seen);
          gathered.set(same, detail);
        } else {
          statements.push({ hash, seen, contentAt });
        }
      }
    }
    for (const [one, detail] of gathered) one.seen = joined(detail, one.seen);
    return [...bySubject.values()];
  }

  /** To be called once the facts are published. Only an event that the topic has all of can be pointed to. */
  remember(writer: Writer): void {
    for (const [fingerprint, first] of this.firsts) {
      const pointers = pointersTo(first, writer);
      const { gaps, job } = first;
      if (pointers) this.patterns.set(fingerprint, keptJson({ pointers, gaps, job } satisfies Pattern));
    }
  }

  /** A run's later events often come before its first is published, and so before it can be pointed to. */
  private readFirst(fingerprint: string, event: LineageEvent, readInFull: () => EventFacts): Reading {
    const first = this.firsts.get(fingerprint);
    if (first) return { facts: seenAgain(first, new EventSightings(event)), gaps: first.gaps };
    const reading = readInFull();
    // A measurement differs from run to run, so remembering its event would only displace others.
    if (!reading.facts.some(({ statements }) => statements.some(isMeasurement)))
      this.firsts.set(fingerprint, reading);
    return reading;
  }
}

/** Each run's result is passed on, so none may be forgotten. */
function joined(detail: Detail, seen: Sighting[]): Sighting[] {
  return detail === 'result' ? seen : joinSightings(seen);
}

function isMeasurement({ content }: Statement): boolean {
  return content.kind === 'result' && content.check.isMetric === true;
}

function seenAgain({ facts, details, job }: EventFacts, sightings: EventSightings): Subject[] {
  return facts.map(({ ref, statements }) => ({
    ref,
    statements: statements.map((one) => {
      const detail = details.get(one);
      return { ...one, seen: detail ? [sightings.of(detail, job)] : [] };
    }),
  }));
}

function pointersTo({ facts, details }: EventFacts, writer: Writer): Pointer[] | undefined {
  const pointers: Pointer[] = [];
  for (const [subject, parts] of groupBy(facts, ({ ref }) => subjectId(ref))) {
    for (const one of parts.flatMap(({ statements }) => statements)) {
      const contentAt = writer.offsetOf(subject, one.hash);
      if (contentAt === undefined) return undefined;
      const detail = details.get(one);
      if (detail) pointers.push([subject, writer.partitionOf(subject), one.hash, contentAt, detail]);
    }
  }
  return pointers;
}
