import { type KafkaRecord, positionOf } from '../../clients/kafka/record.js';
import { type Dead, deadLetterIn, identityOf, shownLetter } from '../../engine/dead-letters/letters.js';
import { maskedStartOf } from '../../engine/dead-letters/mask-record.js';
import { namesIn } from '../../engine/dead-letters/record-names.js';
import type { RetriesRecord } from '../../engine/records.js';
import type { Gap } from '../../model/gaps.js';
import { excessIn } from '../../model/json-limits.js';
import { OTHER_SUBJECTS } from '../../model/other-subjects.js';
import { batchMemberOf } from '../../sources/openlineage/events/normalize.js';
import { gapKey } from './core/gap-log.js';
import type { Letter, Letters, OpenedLetter, PendingLetter } from './core/knowledge.js';
import { keepLatest } from './core/latest.js';

const MOST_LETTERS = 1000;
/** How many dead letters are read at the start, and remembered with their gaps. Many may have been settled. */
export const LETTERS_READ_BACK = 10 * MOST_LETTERS;
const MOST_BYTES_SHOWN = 1_000_000;

/** The latest dead letters that have been neither sent again nor dismissed, redacted. */
export class LetterBox implements Letters {
  hasOverflowed = false;
  private readonly pending = new Map<string, PendingLetter>();
  /** By the offset of the dead letter. */
  private readonly gaps = new Map<number, Pick<Gap, 'code' | 'subject'>>();
  private readonly outcomes = new Map<number, 'retried' | 'dismissed'>();

  take(records: readonly KafkaRecord[]): void {
    for (const dead of records.flatMap((record) => deadLetterIn(record) ?? [])) {
      const { offset, value } = dead.original;
      const { code, definition, destination, subject, message } = dead.letter;
      keepLatest(this.gaps, offset, { code, subject }, LETTERS_READ_BACK);
      if (this.outcomes.has(offset)) continue;

      const letter = letterOf(dead);
      const { names, isPartial } = namesIn(value);
      const shown = [
        code,
        definition,
        destination,
        subject,
        message,
        letter.id,
        letter.position,
        letter.excerpt,
      ];
      const identity = identityOf(dead.letter);
      letter.since = this.pending.get(identity)?.letter.since ?? letter.since;
      const text = [...shown, names].join('\n');
      if (keepLatest(this.pending, identity, { letter, text, isPartial }, MOST_LETTERS))
        this.hasOverflowed = true;
    }
  }

  settle(records: readonly RetriesRecord[]): void {
    for (const { offsets, isDismissed } of records)
      for (const offset of offsets) this.outcomes.set(offset, isDismissed ? 'dismissed' : 'retried');
    for (const [identity, { letter }] of this.pending)
      if (this.outcomes.has(letter.offset)) this.pending.delete(identity);
  }

  latest(): PendingLetter[] {
    return [...this.pending.values()].reverse();
  }

  outcomeOf(offset: number): 'retried' | 'dismissed' | undefined {
    return this.outcomes.get(offset);
  }

  settlement(): (gap: Gap) => boolean {
    const areAllSettled = new Map<string, boolean>();
    for (const [offset, gap] of this.gaps) {
      for (const key of [gapKey(gap), gapKey({ code: gap.code, subject: OTHER_SUBJECTS })])
        areAllSettled.set(key, this.outcomes.has(offset) && areAllSettled.get(key) !== false);
    }
    return (gap) => areAllSettled.get(gapKey(gap)) ?? false;
  }
}

function letterOf(dead: Dead): Letter {
  const { letter, original } = dead;
  return {
    ...shownLetter(dead),
    position: positionOf(letter.source),
    offset: original.offset,
    writtenAt: original.timestamp,
    batch: batchMemberOf(original)?.id,
  };
}

export function openedLetter(dead: Dead): OpenedLetter {
  const { value } = dead.original;
  const content = value ? indented(maskedStartOf(value, MOST_BYTES_SHOWN)) : '';
  return { ...letterOf(dead), content, bytesShown: Math.min(value?.length ?? 0, MOST_BYTES_SHOWN) };
}

/** What is not JSON is left as it is, and so is JSON whose nesting would make the indentation huge. */
function indented(text: string): string {
  try {
    const laidOut = excessIn(text) ? text : JSON.stringify(JSON.parse(text), null, 2);
    return laidOut.length <= 4 * MOST_BYTES_SHOWN ? laidOut : text;
  } catch {
    return text;
  }
}
