import { LIMITS, NAME_TOO_LONG } from '../common/limits.js';

export interface Token {
  kind: 'word' | 'quoted' | 'string' | 'bytes' | 'number' | 'parameter' | 'symbol' | 'invalid' | 'end';
  /** What the grammar matches: a word in upper case, or a symbol. Empty for anything else. */
  key: string;
  /** Without quotes, and with its escapes resolved. For an invalid token, what is wrong with it. */
  text: string;
  start: number;
  end: number;
}

const WORD = /\w+/y;
const NUMBER = /0x[\da-f]+|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy;
const PARAMETER = /@@?(?:\w+|`[^`\n]*`)/y;
const REST_OF_LINE = /[^\r\n]*/y;
const SPACE = /\s/;
const STRING_PREFIX = /^(?:R|B|RB|BR)$/;
const ESCAPE = /\\(?:x([\da-f]{2})|u([\da-f]{4})|([0-3][0-7]{2})|(.))/gis;
const CONTROLS: Partial<Record<string, string>> = { n: '\n', r: '\r', t: '\t' };

/** `>>` is not here: it also closes two types, so the parser pairs the halves of a shift. */
const PAIRS = new Set(['<=', '>=', '<>', '!=', '<<', '||', '|>', '=>', '->']);
const SYMBOLS = new Set('()[]{},.;:+-*/<>=&|^~?@$');

const isDigit = (code: number): boolean => code >= 48 && code <= 57;
const isLetter = (code: number): boolean => ((code | 32) >= 97 && (code | 32) <= 122) || code === 95;
const isQuote = (char: string | undefined): boolean => char === "'" || char === '"';

/** Reads one token at a time, and passes over spaces and comments. */
export class Lexer {
  private position = 0;
  private previous?: Token;

  constructor(private readonly sql: string) {}

  next(): Token {
    let token = this.read();
    if (token.text.length > LIMITS.name && (token.kind === 'word' || token.kind === 'quoted'))
      token = this.token('invalid', token.end, NAME_TOO_LONG);
    this.position = token.end;
    return (this.previous = token);
  }

  private read(): Token {
    const { sql } = this;
    for (; this.position < sql.length;) {
      const start = this.position;
      const code = sql.charCodeAt(start);
      if (code === 32 || code === 10) {
        this.position++;
        continue;
      }
      if (isLetter(code)) return this.word();
      const char = sql.charAt(start);
      const following = sql.charAt(start + 1);
      if (char === '#' || (char === '-' && following === '-')) this.position = this.endOf(REST_OF_LINE);
      else if (char === '/' && following === '*') {
        const close = sql.indexOf('*/', start + 2);
        if (close < 0) return this.token('invalid', sql.length, 'A comment is not closed');
        this.position = close + 2;
      } else if ((code < 32 || code > 127) && SPACE.test(char)) this.position++;
      else return this.other(char, following);
    }
    return this.token('end', sql.length, '');
  }

  private word(): Token {
    const end = this.endOf(WORD);
    const text = this.sql.slice(this.position, end);
    const key = text.toUpperCase();
    if (key.length <= 2 && isQuote(this.sql[end]) && STRING_PREFIX.test(key))
      return this.quoted(key.includes('B') ? 'bytes' : 'string', end, key.includes('R'));
    return this.token('word', end, text, key);
  }

  private other(char: string, following: string): Token {
    const { sql, position, previous } = this;
    if (isQuote(char)) return this.quoted('string', position);
    if (char === '`') return this.quoted('quoted', position);
    // A name may start with a digit after a dot, as in `logs.2024_01`.
    const touches = previous?.end === position;
    if (isDigit(char.charCodeAt(0))) return touches && previous.key === '.' ? this.word() : this.number();
    if (char === '.' && isDigit(following.charCodeAt(0))) {
      if (!touches || (previous.kind !== 'word' && previous.kind !== 'quoted')) return this.number();
    }
    if (char === '@') {
      const end = this.endOf(PARAMETER);
      if (end > position) return this.token('parameter', end, sql.slice(position, end));
    }
    const symbol = PAIRS.has(char + following) ? char + following : char;
    if (symbol.length > 1 || SYMBOLS.has(char))
      return this.token('symbol', position + symbol.length, symbol, symbol);
    return this.token('invalid', position + 1, `Unexpected character ${JSON.stringify(char.toWellFormed())}`);
  }

  private number(): Token {
    const end = this.endOf(NUMBER);
    return this.token('number', end, this.sql.slice(this.position, end));
  }

  /** A backslash keeps the next character from closing the text, in a raw string too. */
  private quoted(kind: Token['kind'], open: number, isRaw = false): Token {
    const { sql } = this;
    const mark = sql.charAt(open);
    const quote = kind !== 'quoted' && sql.startsWith(mark.repeat(3), open) ? mark.repeat(3) : mark;
    let index = open + quote.length;
    for (; index < sql.length; index++) {
      const char = sql[index];
      if (char === '\\') index++;
      else if (char === '\n' && quote === mark) break;
      else if (char === mark && sql.startsWith(quote, index)) {
        const text = sql.slice(open + quote.length, index);
        if (kind !== 'quoted') return this.token(kind, index + quote.length, isRaw ? text : unescaped(text));
        return text === ''
          ? this.token('invalid', index + 1, 'A quoted name is empty')
          : this.token(kind, index + 1, unescaped(text));
      }
    }
    // An unclosed text ends before the semicolon of its line, so that the next statement is still parsed.
    const end = Math.min(index, sql.length);
    const line = sql.slice(open, end).trimEnd();
    const message = `A ${kind === 'quoted' ? 'quoted name' : 'string'} is not closed`;
    return this.token('invalid', line.endsWith(';') ? open + line.length - 1 : end, message);
  }

  private endOf(pattern: RegExp): number {
    pattern.lastIndex = this.position;
    return pattern.test(this.sql) ? pattern.lastIndex : this.position;
  }

  private token(kind: Token['kind'], end: number, text: string, key = ''): Token {
    return { kind, key, text, start: this.position, end };
  }
}

function unescaped(text: string): string {
  if (!text.includes('\\')) return text;
  return text.replace(ESCAPE, (_, byte?: string, unit?: string, octal?: string, char?: string) => {
    if (char !== undefined) return CONTROLS[char] ?? char;
    return String.fromCharCode(octal ? parseInt(octal, 8) : parseInt(byte ?? unit ?? '', 16));
  });
}
