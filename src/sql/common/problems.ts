import { figure, LIMITS } from './limits.js';
import type { ProblemCode, SqlProblem } from './types.js';

const LINE_BREAK = /\r\n?|\n/g;

export class Problems {
  /** Loops and routines are traced many times, and must report each place once. */
  private readonly found = new Map<string, Omit<SqlProblem, 'line' | 'column'>>();

  private readonly furthest = new Map<ProblemCode, number>();

  /** While SQL from another text is traced: the offset of the call that led there. */
  private caller?: number;

  constructor(earlier?: Problems) {
    for (const { code, offset, message } of earlier?.found.values() ?? []) this.report(code, offset, message);
  }

  get isEmpty(): boolean {
    return this.found.size === 0;
  }

  get isInOtherText(): boolean {
    return this.caller !== undefined;
  }

  /** Traces dynamic SQL, or a routine of another script. Its problems are placed at the call. */
  inOtherText<T>(callAt: number, trace: () => T): T {
    const { caller } = this;
    this.caller ??= callAt;
    const result = trace();
    this.caller = caller;
    return result;
  }

  /** The offset at which a problem found now would be placed. */
  placeOf(at: number): number {
    return this.caller ?? at;
  }

  hasFrom(code: ProblemCode, at: number): boolean {
    return (this.furthest.get(code) ?? -1) >= this.placeOf(at);
  }

  report(code: ProblemCode, at: number, message: string): void {
    const { found } = this;
    const offset = this.placeOf(at);
    const key = `${offset} ${code}`;
    if (found.has(key)) return;
    this.furthest.set(code, Math.max(offset, this.furthest.get(code) ?? 0));
    if (found.size < LIMITS.problems || code === 'LIMIT_EXCEEDED') found.set(key, { code, message, offset });
    else if (!found.has('more')) {
      const message = `Only the first ${figure(LIMITS.problems)} problems are listed`;
      found.set('more', { code: 'LIMIT_EXCEEDED', message, offset });
    }
  }

  /** In the order of the text. */
  locatedIn(sql: string): SqlProblem[] {
    const breaks = sql.matchAll(LINE_BREAK);
    let [line, lineStart, next] = [1, 0, breaks.next()];
    return [...this.found.values()]
      .sort((a, b) => a.offset - b.offset)
      .map(({ code, message, offset }) => {
        for (; !next.done && next.value.index < offset; next = breaks.next()) {
          line++;
          lineStart = next.value.index + next.value[0].length;
        }
        return { code, message, line, column: offset - lineStart + 1, offset };
      });
  }
}
