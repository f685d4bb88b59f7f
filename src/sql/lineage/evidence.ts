/**
 * What a project shows of the tables that have no schema. `SELECT o.total FROM shop.orders AS o` shows that the table has
 * a column `total`, and `SUM(o.total)` that the column is no STRUCT. Nothing shows which other columns the table has.
 */
import { getOrAdd } from '../../model/collections.js';
import { showGa4Layout } from './ga4.js';

interface Member {
  name: string;
  /** Undefined until the project shows it. False once a statement has dropped or renamed the column. */
  isPresent?: boolean;
  layout: Layout;
}

/** What is shown of one type. A column and its exact copies share a layout, so what is shown of one holds for all. */
class Layout {
  /** By name in lower case. */
  readonly members = new Map<string, Member>();
  isScalar = false;
  isStruct = false;
  fieldCount?: number;
  private mergedInto?: Layout;

  /** The layout that stands for this one after all merges. */
  get current(): Layout {
    let last = this.mergedInto;
    if (!last) return this;
    while (last.mergedInto) last = last.mergedInto;
    return (this.mergedInto = last);
  }

  member(name: string): Member {
    return getOrAdd(this.members, name.toLowerCase(), () => ({ name, layout: new Layout() }));
  }

  names(): string[] {
    return [...this.members.values()].filter(({ isPresent }) => isPresent).map(({ name }) => name);
  }

  merge(other: Layout): void {
    const pending: [Layout, Layout][] = [[this, other]];
    for (const [{ current: merged }, { current: kept }] of pending) {
      if (merged === kept) continue;
      merged.mergedInto = kept;
      kept.isScalar ||= merged.isScalar;
      kept.isStruct ||= merged.isStruct;
      kept.fieldCount ??= merged.fieldCount;
      for (const { name, isPresent, layout } of merged.members.values()) {
        const member = kept.member(name);
        member.isPresent ??= isPresent;
        pending.push([layout, member.layout]);
      }
    }
  }
}

/** The layout of each table's row. It only grows, as scripts are traced. */
export class Evidence {
  private readonly tables = new Map<string, Layout>();

  layoutOf(table: string): Layout {
    const known = this.tables.get(table);
    if (known) return known;
    const layout = new Layout();
    this.tables.set(table, layout);
    showGa4Layout(table, Shown.table(table, this, new Questions()));
    return layout;
  }

  /** Notes that a table has a column, given as a dotted path. */
  document(table: string, path: string): void {
    let shown = Shown.table(table, this, new Questions());
    for (const name of path.split('.')) {
      shown = shown.field(name);
      shown.setPresent();
    }
    shown.setOutsideJson();
  }
}

/** What one tracing asked of the project, with the answers. It must be done again only if an answer has changed. */
export class Questions {
  private readonly asked: { question: () => unknown; answer: unknown }[] = [];

  ask<T>(question: () => T): T {
    const answer = question();
    this.asked.push({ question, answer });
    return answer;
  }

  haveNewAnswers(): boolean {
    return this.asked.some(({ question, answer }) => {
      const now = question();
      return now !== answer && JSON.stringify(now) !== JSON.stringify(answer);
    });
  }
}

/** The evidence of one table, column or field, as one tracing reads it and adds to it. */
export class Shown {
  private found?: Layout;
  private asked?: Set<string>;

  /** `name` is that of the column or field within `parent`, or else that of the table. */
  private constructor(
    private readonly parent: Shown | Evidence,
    private readonly name: string,
    private readonly questions: Questions,
  ) {}

  static table(name: string, evidence: Evidence, questions: Questions): Shown {
    return new Shown(evidence, name, questions);
  }

  field(name: string): Shown {
    return new Shown(this, name, this.questions);
  }

  /** `key` is the name of a column or field, in lower case. */
  has(key: string): boolean {
    return this.ask(`has ${key}`, () => this.layout.members.get(key)?.isPresent === true);
  }

  /** Whether all the fields are shown, and this is not one of them. */
  lacks(key: string): boolean {
    return this.ask(`lacks ${key}`, () => {
      const { layout } = this;
      if (layout.members.get(key)?.isPresent) return false;
      return (
        layout.isScalar || (layout.fieldCount !== undefined && layout.fieldCount === layout.names().length)
      );
    });
  }

  /** Whether it is shown to be no STRUCT. JSON is a scalar. */
  isScalar(): boolean {
    return this.ask('scalar', () => this.layout.isScalar);
  }

  isStruct(): boolean {
    return this.ask('struct', () => this.layout.isStruct);
  }

  names(): string[] {
    return this.ask('names', () => this.layout.names());
  }

  setPresent(): void {
    const member = this.member();
    if (member) member.isPresent ??= true;
  }

  setAbsent(): void {
    const member = this.member();
    if (member) member.isPresent = false;
  }

  setScalar(): void {
    if (this.parent instanceof Shown) this.layout.isScalar = true;
  }

  /** Notes that this is no member of a JSON value, so that each step of its path is the field of a STRUCT. */
  setOutsideJson(): void {
    for (let outer = this.parent; outer instanceof Shown; outer = outer.parent) outer.layout.isStruct = true;
  }

  setFieldCount(count: number): void {
    this.layout.fieldCount ??= count;
  }

  setCopyOf(original: Shown): void {
    this.layout.merge(original.layout);
  }

  /** It is looked up when first needed, which for a column with a known type is never. */
  private get layout(): Layout {
    const { parent, name } = this;
    this.found ??= parent instanceof Shown ? parent.layout.member(name).layout : parent.layoutOf(name);
    return this.found.current;
  }

  private member(): Member | undefined {
    return this.parent instanceof Shown ? this.parent.layout.member(this.name) : undefined;
  }

  /** Only the first answer to each question is kept. If a later one differs, the first has changed. */
  private ask<T>(key: string, question: () => T): T {
    this.asked ??= new Set();
    if (this.asked.has(key)) return question();
    this.asked.add(key);
    return this.questions.ask(question);
  }
}
