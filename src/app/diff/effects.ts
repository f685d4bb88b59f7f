/** Collects what a change does to readers, and words the reasons that several kinds of reader share. */
import { sortBy } from '../../model/collections.js';
import type { Ref } from '../../model/ref.js';
import type { TableChange, TypeChange } from './changes.js';
import { type Effect, type Place, placeOf, type Reader } from './result.js';

/** An INTEGER fits wherever it did before, if it becomes a wider number. */
const WIDER_AND_WIDER = [
  /^(?:tinyint|byte|smallint|short)$/i,
  /^(?:int|int4|int32)$/i,
  /^(?:integer|int8|int64|bigint|long)$/i,
  /^(?:numeric|decimal|bignumeric|number|float|double|real)/i,
];

export class Effects {
  private readonly certain = new Map<string, Effect>();
  private readonly possible = new Map<string, Effect>();

  /** A reader breaks once for each table or column. The first reason counts. */
  addBreak(reader: Reader, place: Place, why: string): void {
    add(this.certain, { ...place, ...reader, why });
  }

  addUnknown(reader: Reader, place: Place, why: string): void {
    add(this.possible, { ...place, ...reader, why });
  }

  addLostTable(reader: Reader, { ref, whole }: TableChange, use = 'reads'): void {
    this.addBreak(reader, placeOf(ref), `It ${use} the table, which is ${whole}.`);
  }

  addNewType(reader: Reader, table: Ref, { column, from, to }: TypeChange): void {
    const [before = -1, after = -1] = [from, to].map((type) =>
      WIDER_AND_WIDER.findIndex((one) => one.test(type)),
    );
    const hasOnlyOtherSize = from.replace(/\(.*/, '').toUpperCase() === to.replace(/\(.*/, '').toUpperCase();
    if (hasOnlyOtherSize || (before >= 0 && after >= before)) return;
    this.addUnknown(
      reader,
      placeOf(table, column),
      `It reads the column, whose type changes from ${from} to ${to}.`,
    );
  }

  get breaks(): Effect[] {
    return sortBy(this.certain.values(), keyOf);
  }

  get unknown(): Effect[] {
    return sortBy(this.possible.values(), keyOf).filter((effect) => !this.certain.has(keyOf(effect)));
  }
}

function add(effects: Map<string, Effect>, effect: Effect): void {
  if (!effects.has(keyOf(effect))) effects.set(keyOf(effect), effect);
}

function keyOf({ namespace, fullName, field, reader, readerNamespace }: Effect): string {
  return [namespace, fullName, field?.toLowerCase(), reader, readerNamespace].join('\0');
}
