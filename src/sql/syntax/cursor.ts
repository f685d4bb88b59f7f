import { LimitExceeded, LIMITS, NAME_TOO_LONG, tooDeep } from '../common/limits.js';
import type { Problems } from '../common/problems.js';
import type { Action, Name, Names, Path } from './ast.js';
import { Lexer, type Token } from './lexer.js';

export const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

const RESERVED = words(`
  ALL AND ANY ARRAY AS ASC ASSERT_ROWS_MODIFIED AT BETWEEN BY CASE CAST COLLATE CONTAINS CREATE CROSS CUBE CURRENT
  DEFAULT DEFINE DESC DISTINCT ELSE END ENUM ESCAPE EXCEPT EXCLUDE EXISTS EXTRACT FALSE FETCH FOLLOWING FOR FROM
  FULL GROUP GROUPING GROUPS HASH HAVING IF IGNORE IN INNER INTERSECT INTERVAL INTO IS JOIN LATERAL LEFT LIKE LIMIT
  LOOKUP MERGE NATURAL NEW NO NOT NULL NULLS OF ON OR ORDER OUTER OVER PARTITION PRECEDING PROTO QUALIFY RANGE
  RECURSIVE RESPECT RIGHT ROLLUP ROWS SELECT SET SOME STRUCT TABLESAMPLE THEN TO TREAT TRUE UNBOUNDED UNION UNNEST
  USING WHEN WHERE WINDOW WITH WITHIN`);

/** A syntax error. It does not extend `Error`, because a script may have many and a stack trace is costly. */
export class Mistake {
  constructor(
    readonly message: string,
    readonly at: number,
  ) {}
}

/** A position among the tokens. It only moves forward, so parsing takes linear time. */
export class Cursor {
  token: Token;
  depth = 0;
  /** What the statement is known to do so far. It stands in for the statement if the rest cannot be parsed. */
  salvage?: Action;
  /** Every undotted table name so far, in lower case. */
  readonly mentions: string[] = [];
  readonly names: Names = {
    tables: [],
    created: [],
    altered: [],
    called: [],
    aliases: new Set(),
    routines: [],
    settings: [],
  };
  /** How many `?` parameters there have been. */
  positionalParameters = 0;

  private readonly lexer: Lexer;
  private readonly ahead: Token[] = [];

  constructor(
    readonly sql: string,
    readonly problems: Problems,
  ) {
    this.lexer = new Lexer(sql);
    this.token = this.lexer.next();
  }

  peek(distance = 1): Token {
    while (this.ahead.length < distance) this.ahead.push(this.lexer.next());
    return this.ahead[distance - 1] ?? this.token;
  }

  advance(): Token {
    const { token } = this;
    this.token = this.ahead.shift() ?? this.lexer.next();
    return token;
  }

  at(key: string, second?: string, third?: string): boolean {
    return (
      this.token.key === key &&
      (second === undefined || this.peek().key === second) &&
      (third === undefined || this.peek(2).key === third)
    );
  }

  atEndOfStatement(): boolean {
    return this.token.key === ';' || this.token.kind === 'end';
  }

  /** Consumes these tokens if all of them come next. */
  take(key: string, second?: string, third?: string): boolean {
    if (!this.at(key, second, third)) return false;
    this.advance();
    if (second !== undefined) this.advance();
    if (third !== undefined) this.advance();
    return true;
  }

  takeAny<Key extends string>(...keys: Key[]): Key | undefined {
    return keys.includes(this.token.key as Key) ? (this.advance().key as Key) : undefined;
  }

  expect(...keys: string[]): void {
    for (const key of keys) if (!this.take(key)) this.fail(/^\w/.test(key) ? key : `"${key}"`);
  }

  expectAny<Key extends string>(...keys: Key[]): Key {
    return this.takeAny(...keys) ?? this.fail(keys.join(' or '));
  }

  /** A string's text is never quoted in the message, as it may be a secret. */
  fail(expected: string): never {
    const { kind, text, start } = this.token;
    if (kind === 'invalid' && text === NAME_TOO_LONG) throw new LimitExceeded(text);
    let found = `"${text.slice(0, 60)}"`;
    if (kind === 'end') found = 'the end of the SQL';
    if (kind === 'string' || kind === 'bytes') found = 'a string';
    // oxlint-disable-next-line typescript/only-throw-error
    throw new Mistake(kind === 'invalid' ? text : `Expected ${expected}, but found ${found}`, start);
  }

  descend(): void {
    if (++this.depth > LIMITS.depth) throw tooDeep();
  }

  /** Leaves the level that `descend` entered. */
  ascend<T>(parsed: T): T {
    this.depth--;
    return parsed;
  }

  list<T>(item: (cursor: Cursor) => T): T[] {
    const items = [item(this)];
    while (this.take(',')) items.push(item(this));
    return items;
  }

  /** A list between brackets, which may be empty or end in a comma. */
  enclosed<T>(item: (cursor: Cursor) => T, open = '(', close = ')'): T[] {
    const items: T[] = [];
    this.expect(open);
    while (!this.at(close)) {
      items.push(item(this));
      if (!this.take(',')) break;
    }
    this.expect(close);
    return items;
  }

  parenthesized<T>(inner: (cursor: Cursor) => T): T {
    this.expect('(');
    const parsed = inner(this);
    this.expect(')');
    return parsed;
  }

  isName(token = this.token): boolean {
    return token.kind === 'quoted' || (token.kind === 'word' && !RESERVED.has(token.key));
  }

  name(): Name {
    if (!this.isName()) this.fail('a name');
    const { text, start } = this.advance();
    return { text, at: start };
  }

  /** Reads a name in a place where a reserved word is allowed too, as after a dot. */
  word(): string {
    if (this.token.kind !== 'word' && this.token.kind !== 'quoted') this.fail('a name');
    return this.advance().text;
  }

  alias(): string | undefined {
    return this.take('AS') || this.isName() ? this.name().text : undefined;
  }

  /** The name of a table or a routine, such as `example.com:my-project`.sales.events_* or my-project-1.logs.2024. */
  path(): Path {
    const at = this.token.start;
    const parts: string[] = [];
    if (!this.isName() && this.peek().key !== '-') this.fail('a name');
    for (let continues = true; continues;) {
      if (this.token.kind === 'quoted') {
        parts.push(this.advance().text);
        continues = this.take('.');
        continue;
      }
      const pieces = this.unquotedRun().split('.');
      continues = pieces.at(-1) === '';
      for (const piece of pieces) if (piece !== '') parts.push(piece);
      continues ||= this.take('.');
    }
    if (parts.join('.').length > LIMITS.name) throw new LimitExceeded(NAME_TOO_LONG);
    return { parts, at };
  }

  /** The name of a table, which is also added to a list of `names`. */
  tablePath(list: 'tables' | 'created' = 'tables'): Path {
    const path = this.path();
    this.names[list].push(path);
    return path;
  }

  /** Parses text that names columns of the table and gives no lineage, and adds it to the `settings` of `names`. */
  setting<T>(table: Path | undefined, parse: () => T): T {
    const { start } = this.token;
    const parsed = parse();
    if (table) this.names.settings.push({ table, sql: this.sql.slice(start, this.token.start) });
    return parsed;
  }

  /** Reads adjacent tokens as one text, because the lexer takes the `1.` of `project-1.logs` for a number. */
  private unquotedRun(): string {
    if (this.token.kind !== 'word' && this.token.kind !== 'number') this.fail('a name');
    const { start } = this.token;
    let { end } = this.advance();
    while (this.token.start === end && continuesPath(this.token)) ({ end } = this.advance());
    return this.sql.slice(start, end);
  }
}

const PATH_SYMBOLS = words('- . : * $');

function continuesPath({ kind, key }: Token): boolean {
  return kind === 'word' || kind === 'number' || PATH_SYMBOLS.has(key);
}
