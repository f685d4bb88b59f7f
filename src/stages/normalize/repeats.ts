import { LRUCache } from 'lru-cache';
import { greatest, groupBy } from '../../model/collections.js';
import type { Gap } from '../../model/gaps.js';
import { subjectId } from '../../model/ref.js';
import type { Sighting } from '../../model/statement.js';
import type { Subject } from '../../model/subject.js';
import type { LineageEvent } from '../../openlineage/event.js';
import { sightingOf } from '../../openlineage/facts.js';
import { fingerprintOf } from '../../openlineage/fingerprint.js';
import { CONTENT_RESENT_AFTER_MS, type FactWriter, type Repetition } from '../merge/fact-wire.js';

/** A statement whose content is in the `facts` topic. Those of one subject come together. */
type Pointer = [subject: string, hash: string, contentAt: number, isLineage: boolean];

/** What is kept of an event: enough to state it again at another time. */
interface Pattern {
  pointers: Pointer[];
  gaps: Gap[];
}

interface Reading {
  facts: Subject[];
  gaps: Gap[];
}

/** Enough for about 80,000 jobs. */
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
  private readonly repeated = new Map<string, { pattern: Pattern; sightings: Sighting[] }>();
  private readonly firsts = new Map<string, Reading>();

  constructor(private readonly patterns: Patterns) {}

  /** A repeat has its gaps but no facts: it is among the `repetitions` instead. */
  read(event: LineageEvent, readInFull: () => Reading): Reading {
    const fingerprint = fingerprintOf(event);
    let repeat = this.repeated.get(fingerprint);
    if (!repeat) {
      const json = this.patterns.get(fingerprint);
      if (!json) return this.readFirst(fingerprint, readInFull);
      this.repeated.set(fingerprint, (repeat = { pattern: JSON.parse(json) as Pattern, sightings: [] }));
    }
    repeat.sightings.push(sightingOf(event));
    return { facts: [], gaps: repeat.pattern.gaps };
  }

  repetitions(): Repetition[] {
    const all: Repetition[] = [];
    for (const { pattern, sightings } of this.repeated.values()) {
      const latest = [{ at: greatest(sightings.map(({ at }) => at)) }];
      let current: Repetition | undefined;
      for (const [subject, hash, contentAt, isLineage] of pattern.pointers) {
        if (current?.fact.subject !== subject)
          all.push((current = { fact: { subject, statements: [] }, hasEnds: false }));
        current.fact.statements.push({ hash, seen: isLineage ? sightings : latest, contentAt });
        current.hasEnds ||= isLineage;
      }
    }
    return all;
  }

  /** To be called once the facts are published. Only an event that the topic has all of can be pointed to. */
  remember(writer: Pick<FactWriter, 'offsetOf'>): void {
    for (const [fingerprint, { facts, gaps }] of this.firsts) {
      const pointers = pointersTo(facts, writer);
      if (pointers)
        this.patterns.set(fingerprint, flat(JSON.stringify({ pointers, gaps } satisfies Pattern)));
    }
  }

  private readFirst(fingerprint: string, readInFull: () => Reading): Reading {
    const reading = readInFull();
    this.firsts.set(fingerprint, reading);
    return reading;
  }
}

function pointersTo(facts: Subject[], writer: Pick<FactWriter, 'offsetOf'>): Pointer[] | undefined {
  const pointers: Pointer[] = [];
  for (const [subject, parts] of groupBy(facts, ({ ref }) => subjectId(ref))) {
    for (const { hash, content, seen } of parts.flatMap(({ statements }) => statements)) {
      const contentAt = writer.offsetOf(subject, hash);
      // Each run has a result of its own.
      if (contentAt === undefined || content.kind === 'result') return undefined;
      if (seen.length > 0) pointers.push([subject, hash, contentAt, content.kind === 'lineage']);
    }
  }
  return pointers;
}

/** `JSON.stringify` gives a string in pieces, which take far more memory than it does. */
function flat(text: string): string {
  return Buffer.from(text).toString();
}
