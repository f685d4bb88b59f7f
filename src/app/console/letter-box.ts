import { type KafkaRecord, positionOf } from '../../clients/kafka/record.js';
import { deadLetterIn, identityOf, shownLetter } from '../../engine/dead-letters/letters.js';
import { excerpt } from '../../model/gaps.js';
import type { Letter } from './core/knowledge.js';
import { keepLatest } from './core/run-log.js';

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
      const text = [
        code,
        definition,
        destination,
        subject,
        message,
        position,
        letter.excerpt,
        namesIn(value),
      ].join('\n');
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
