import { getOrAdd } from '../../model/collections.js';
import { spend } from '../common/limits.js';
import { membersOf, type Source, type Sources } from './sources.js';
import type { Column, Value } from './values.js';

/** Gives equal values the same number. That shows when another pass over a loop has added nothing. */
export class Fingerprints {
  private readonly ofValues = new Map<Value, number>();
  private readonly numbers = new Map<Source | string, number>();

  of(value: Value): number {
    return getOrAdd(this.ofValues, value, () => {
      spend(10);
      const { type, isRepeated, copied, derived, indirect, struct, constant } = value;
      const sets = [copied, derived, indirect].map((sources) => this.ofSources(sources));
      const columns = struct?.columns.map((column) => this.ofColumn(column));
      spend(constant?.length ?? 0);
      const known = typeof constant === 'object' ? constant.map((item) => this.of(item)) : constant;
      return this.number(JSON.stringify([type, isRepeated, sets, columns, known]));
    });
  }

  private ofColumn({ name, value, rest }: Column): unknown[] {
    return [name, this.of(value), rest && [...rest.except].sort()];
  }

  private ofSources(sources: Sources): number[] {
    spend(3 * membersOf(sources).length);
    return sources.members.map((source) => this.number(source)).sort((a, b) => a - b);
  }

  private number(key: Source | string): number {
    return getOrAdd(this.numbers, key, () => this.numbers.size);
  }
}
