import { setImmediate as turn } from 'node:timers/promises';
import { type KafkaRecord, positionOf } from '../../clients/kafka/record.js';
import type { Topic } from '../../clients/kafka/topic.js';
import { deadLetterIn, identityOf, shownLetter } from '../../engine/dead-letters/letters.js';
import { chunks } from '../../model/collections.js';
import { excerpt } from '../../model/gaps.js';
import type { Letter } from './core/knowledge.js';
import { keepLatest } from './core/run-log.js';

/** Requests, and the other roles of the process, get a turn after so many. */
const RECORDS_AT_ONCE = 200;

/** Reads a topic on from where it last stopped. It joins no group and commits nothing. */
export class Tail {
  private readonly next: number[] = [];
  /** How many offsets there are to read, and how many have been. */
  readonly progress = { total: 0, done: 0 };
  /** Whether it began after the start of the topic. */
  hasSkipped = false;

  constructor(
    private readonly topic: Topic,
    private readonly take: (records: KafkaRecord[], signal: AbortSignal) => Promise<void> | void,
    /** How many offsets before the end of a partition it begins. */
    private readonly lookBack = Infinity,
  ) {}

  async catchUp(signal: AbortSignal): Promise<void> {
    const ranges = (await this.topic.extents()).map(({ partition, start, end }) => {
      const from = this.next[partition] ?? end - this.lookBack;
      this.hasSkipped ||= this.next[partition] === undefined && from > start;
      return { partition, from: Math.min(end, Math.max(start, from)), end };
    });
    this.progress.total = ranges.reduce((sum, { from, end }) => sum + end - from, this.progress.done);
    for (const { partition, from, end } of ranges) {
      this.next[partition] = from;
      for await (const fetched of this.topic.read(partition, from, end)) {
        for (const records of chunks(fetched, RECORDS_AT_ONCE)) {
          signal.throwIfAborted();
          await this.take(records, signal);
          this.advance(partition, (records.at(-1) as KafkaRecord).offset + 1);
          await turn();
        }
      }
      this.advance(partition, end);
    }
  }

  private advance(partition: number, to: number): void {
    this.progress.done += to - (this.next[partition] ?? to);
    this.next[partition] = to;
  }
}

export const MOST_LETTERS = 1000;
const MOST_NAME_TEXT = 4000;
/** A dead letter may be one that used up the memory of a stage. */
const MOST_BYTES_SEARCHED = 2 ** 21;

/** The latest dead letters that have been neither sent again nor dismissed, redacted. */
export class LetterBox {
  private readonly held = new Map<string, { offset: number; letter: Letter; text: string }>();
  private readonly retried = new Set<number>();
  hasOverflowed = false;

  take(records: readonly KafkaRecord[]): void {
    for (const dead of records.flatMap((record) => deadLetterIn(record) ?? [])) {
      const { offset, value } = dead.original;
      if (this.retried.has(offset)) continue;
      const letter = { ...shownLetter(dead), position: positionOf(dead.letter.source) };
      const { code, definition, destination, subject, message, position } = letter;
      const shown = [code, definition, destination, subject, message, position, letter.excerpt];
      const text = [...shown, namesIn(value)].join('\n');
      const identity = identityOf(dead.letter);
      letter.since = this.held.get(identity)?.letter.since ?? letter.since;
      this.hasOverflowed ||= this.held.size === MOST_LETTERS && !this.held.has(identity);
      keepLatest(this.held, identity, { offset, letter, text }, MOST_LETTERS);
    }
  }

  noteRetried(offsets: readonly number[]): void {
    for (const offset of offsets) this.retried.add(offset);
    for (const [identity, { offset }] of this.held) if (this.retried.has(offset)) this.held.delete(identity);
  }

  /** Newest first. */
  latest(): { letter: Letter; text: string }[] {
    return [...this.held.values()].reverse();
  }
}

/** An event's tables come long after its excerpt ends. The bytes need not be valid JSON. */
function namesIn(value: Buffer | null): string {
  const found = (value?.toString('utf8', 0, MOST_BYTES_SEARCHED) ?? '').matchAll(
    /"(?:name|namespace)"\s{0,8}:\s{0,8}"([^"\n]{1,300})"/g,
  );
  const names = [...new Set(Array.from(found, ([, name = '']) => name.replaceAll('\\/', '/')))];
  // Where not all fit, qualified names matter more than those of columns.
  const isPlain = (name: string): number => Number(!/[./]/.test(name));
  const text = excerpt(names.sort((a, b) => isPlain(a) - isPlain(b)).join('\n'), MOST_NAME_TEXT);
  // A copy, as a part of a text keeps the whole of it in memory.
  return Buffer.from(text).toString();
}
