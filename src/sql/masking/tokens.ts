/** Finds the literals and comments of SQL in any dialect, in linear time. It never fails. */

export interface Token {
  /** A `quoted` token is in double quotes, which hold a name in some dialects and a string in others. */
  kind: 'space' | 'comment' | 'template' | 'word' | 'string' | 'quoted' | 'backticked' | 'symbol';
  text: string;
  /** Another dialect may end this token elsewhere. */
  isAmbiguous?: boolean;
  /** The token is not closed, or cannot stand where it does. */
  isBroken?: boolean;
}

export interface Dialect {
  backslashEscapes?: true;
  nestedComments?: true;
  tripleQuotes?: true;
}

export const BIGQUERY: Dialect = { backslashEscapes: true, tripleQuotes: true };

/** Postgres and SQL Server; Oracle and Trino; MySQL and Snowflake; Spark; BigQuery. */
const DIALECTS: Dialect[] = [
  { nestedComments: true },
  {},
  { backslashEscapes: true },
  { backslashEscapes: true, nestedComments: true },
  BIGQUERY,
];

const SPACE = /\s+/y;
const WORD = /[@\p{L}\p{N}_][@$\p{L}\p{N}\p{M}_]*/uy;
const SYMBOL = /\*\*\*|<=>|->>?|#>>?|[<>!=:]=|<>|=>|\|[|>]|::|!?~\*?|[^]/uy;
const LINE_COMMENT = /(?:--|\/\/|#(?!>))[^\n]*/y;
const OPENING_QUOTE = /(?:[benrx]|br|rb|u&|_[a-z\d]{3,10})?['"]|`/iy;
const ORACLE_QUOTE = /n?q'\S/iy;
const DOLLAR_QUOTE = /\$(?:[a-z_]\w*)?\$/iy;
const TEMPLATE_OPENING = /\{[{%#]|\$\{/y;
/** A template call such as `{{ var('day') }}`, whose quotes do not close the string around it. */
const TEMPLATE_IN_STRING = /\{\{[ \w.|]+[([][^{}\n'"]*(?:(?:'[^{}\n'"]*'|"[^{}\n'"]*")[^{}\n'"]*){1,8}\}\}/y;
const TEMPORARY_TABLE = /(?<=\b(?:from|join|into|table|update|exists) )##?\w+|##?\w+(?=\.\w)/iy;
/** What may follow a closing quote. Anything else shows that the quote did not close the string. */
const AFTER_QUOTE = /$|[\s,;.:()[\]}|=<>!+*/%~…-]|(?:as|and|or|then|else|end|from|when|where|day)\b/iy;

const CLOSINGS: Record<string, string> = {
  '[': ']',
  '(': ')',
  '{': '}',
  '<': '>',
  '{{': '}}',
  '{%': '%}',
  '{#': '#}',
  '${': '}',
};

/**
 * The tokens of SQL whose dialect is not known, as far as they are certain. A dialect is ruled out if the text is
 * broken in it. If none remains, or the remaining ones disagree, the tokens end before the first doubtful one.
 */
export function certainTokens(sql: string): { tokens: Token[]; isWhole: boolean } {
  const first = [...tokenize(sql, BIGQUERY)];
  const readings = first.some(({ isAmbiguous }) => isAmbiguous)
    ? DIALECTS.map((dialect) => [...tokenize(sql, dialect)])
    : [first];
  const [sound, ...others] = readings.filter((tokens) => !tokens.some(({ isBroken }) => isBroken));
  if (sound && others.every((other) => other.every(({ text }, index) => text === sound[index]?.text)))
    return { tokens: sound, isWhole: true };
  const doubtful = first.findIndex(({ isAmbiguous, isBroken }) => isAmbiguous === true || isBroken);
  return { tokens: first.slice(0, doubtful), isWhole: false };
}

/** The texts of the tokens add up to the SQL. */
export function* tokenize(sql: string, dialect: Dialect): Generator<Token> {
  for (let start = 0; start < sql.length;) {
    const token = tokenAt(sql, start, dialect);
    yield token;
    start += token.text.length;
  }
}

/** What stands between the quotes of a string or a quoted name, with its escapes unread. */
export function contentOf({ text }: Pick<Token, 'text'>): string {
  return text.slice(text.search(/['"`$]/) + 1, -1);
}

function tokenAt(sql: string, start: number, dialect: Dialect): Token {
  const match = (pattern: RegExp): string | undefined => matchAt(pattern, sql, start);
  const space = match(SPACE);
  if (space) return { kind: 'space', text: space };

  const oracleQuote = match(ORACLE_QUOTE);
  if (oracleQuote) {
    const delimiter = oracleQuote.slice(-1);
    return enclosed('string', sql, start, oracleQuote, `${CLOSINGS[delimiter] ?? delimiter}'`);
  }
  const quote = match(OPENING_QUOTE);
  if (quote) return quotedAt(sql, start, quote, dialect);
  const word = match(WORD) ?? match(TEMPORARY_TABLE);
  if (word) return { kind: 'word', text: word };

  const dollarQuote = match(DOLLAR_QUOTE);
  if (dollarQuote) return enclosed('string', sql, start, dollarQuote, dollarQuote);
  const template = match(TEMPLATE_OPENING);
  if (template)
    return enclosed(template === '{#' ? 'comment' : 'template', sql, start, template, CLOSINGS[template]);
  if (sql.startsWith('/*', start)) return blockCommentAt(sql, start, dialect);
  const comment = match(LINE_COMMENT);
  // Where `#` and `//` are operators, the rest of their line can open a literal or a comment.
  if (comment)
    return { kind: 'comment', text: comment, isAmbiguous: /^[#/].*?(?:['"$]|\/\*)/s.test(comment) };
  const endsComment = sql.startsWith('*/', start) && sql[start + 2] !== '*';
  return { kind: 'symbol', text: match(SYMBOL) ?? sql.charAt(start), isBroken: endsComment };
}

function enclosed(
  kind: Token['kind'],
  sql: string,
  start: number,
  opening: string,
  closing = opening,
): Token {
  const end = sql.indexOf(closing, start + opening.length);
  return end < 0
    ? { kind, text: sql.slice(start), isBroken: true }
    : { kind, text: sql.slice(start, end + closing.length) };
}

/** `opening` is the quote with its prefix, such as `N'`. */
function quotedAt(sql: string, start: number, opening: string, dialect: Dialect): Token {
  const quote = opening.slice(-1);
  const afterOpening = start + opening.length;
  const looksTriple =
    quote !== '`' && sql.startsWith(quote + quote, afterOpening) && sql[afterOpening + 2] !== quote;
  const closing = looksTriple && dialect.tripleQuotes ? quote.repeat(3) : quote;
  const escapes = quote !== '`' && (dialect.backslashEscapes ?? /^e/i.test(opening));
  const kind = opening === '`' ? 'backticked' : opening === '"' && !looksTriple ? 'quoted' : 'string';

  let position = afterOpening + closing.length - 1;
  while (position < sql.length) {
    const char = sql[position];
    const isDoubled = closing === quote && char === quote && sql[position + 1] === quote;
    if (isDoubled || (escapes && char === '\\')) position += 2;
    else if (char === '{') position += matchAt(TEMPLATE_IN_STRING, sql, position)?.length ?? 1;
    else if (sql.startsWith(closing, position)) break;
    else position += 1;
  }
  const end = position + closing.length;
  const text = sql.slice(start, end);
  return {
    kind,
    text,
    isAmbiguous:
      looksTriple ||
      text.includes(`\\${quote}`) ||
      (text.includes('{{') && contentOf({ text }).includes(quote)),
    isBroken: end > sql.length || matchAt(AFTER_QUOTE, sql, end) === undefined,
  };
}

function blockCommentAt(sql: string, start: number, { nestedComments }: Dialect): Token {
  let depth = 1;
  let isAmbiguous = false;
  let position = start + 2;
  while (depth > 0 && position < sql.length) {
    const opens = sql.startsWith('/*', position);
    isAmbiguous ||= opens;
    const change = sql.startsWith('*/', position) ? -1 : Number(opens && nestedComments === true);
    depth += change;
    position += change === 0 ? 1 : 2;
  }
  return { kind: 'comment', text: sql.slice(start, position), isAmbiguous, isBroken: depth > 0 };
}

function matchAt(pattern: RegExp, text: string, position: number): string | undefined {
  pattern.lastIndex = position;
  return pattern.exec(text)?.[0];
}
