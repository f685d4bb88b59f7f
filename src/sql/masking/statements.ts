/** Cuts SQL into statements, and statements into the queries that they hold and the rest. */
import { MASK } from '../../model/redact.js';
import type { Token } from './tokens.js';

/** A token that is neither space nor a comment. */
export interface Lexeme extends Pick<Token, 'kind' | 'text'> {
  /** A word in upper case, a symbol as it is, and for anything else its kind. */
  key: string;
  /** The space and the masked comments before it. */
  lead: string;
}

export interface Part {
  isQuery: boolean;
  lexemes: Lexeme[];
}

export function setOf(words: string): ReadonlySet<string> {
  return new Set(words.trim().split(/\s+/));
}

/** The first words of statements that are no queries. Text that starts with another word may not be SQL at all. */
export const VERBS = setOf(`
  ALTER ANALYZE ASSERT ATTACH BACKUP BEGIN BULK CACHE CALL COMMENT COMMIT COPY CREATE DECLARE DENY DESCRIBE DETACH
  DO DROP ELSE END EXEC EXECUTE EXPLAIN EXPORT FOR GO GRANT IF IMPORT INSTALL LOAD LOCK MSCK OPEN OPTIMIZE PRAGMA
  PREPARE PUT REFRESH RENAME RESET RESTORE REVOKE ROLLBACK SET SHOW START TRUNCATE UNCACHE UNLOAD USE VACUUM WHILE`);

/** In these statements, SELECT and INSERT are names of privileges. */
const GRANTS = setOf('DENY GRANT REVOKE');
/** These words end a query wherever they stand. Other verbs are common names, and do so only at a line's start. */
const RESERVED_VERBS = setOf('ALTER CREATE DECLARE EXEC EXECUTE GRANT IDENTIFIED SET');
const VERBS_OF_QUERIES = setOf('ELSE END FOR IF START');
/** After one of these, a word is a name. */
const BEFORE_NAME = setOf(`
  . , = < > + - / || |> ALL AND AS BY CASE CHARACTER DISTINCT ELSE FROM HAVING INTO JOIN NOT ON OR SELECT SET TABLE
  THEN UPDATE WHEN WHERE`);
const AFTER_SUBQUERY = setOf('EXCEPT INTERSECT LIMIT MINUS ORDER UNION');

const LOOK_AHEAD = 16;
const QUERY_OPENERS = setOf('( DELETE INSERT MERGE REPLACE SELECT UPDATE UPSERT WITH');
const QUERY_START = new RegExp(
  `^(?:\\( )*(?:${[
    'SELECT ',
    String.raw`WITH (?:RECURSIVE )?\S+ (?:AS (?:\(|NOT|MATERIALIZED)|\( \S+ [,)])`,
    String.raw`(?:INSERT|REPLACE|UPSERT) (?:\S+ ){0,2}(?:INTO|OVERWRITE) `,
    String.raw`(?:INSERT|MERGE|UPDATE|DELETE) (?:\S+ )*(?:VALUES|SELECT|USING|SET|JOIN|FROM|WHERE) `,
    'MERGE INTO ',
  ].join('|')})`,
);
const OPTIONS_START =
  /^(?:(?:OPTIONS|CREDENTIALS?|TBLPROPERTIES|ENCRYPTION) [(=]|(?:SETTINGS|WITH \() \S+ =)/;
const OPTIONS_OPENERS = setOf('CREDENTIAL CREDENTIALS ENCRYPTION OPTIONS SETTINGS TBLPROPERTIES WITH');

export function* partsOf(statement: Lexeme[]): Generator<Part> {
  const verb = statement[0]?.key ?? '';
  const isQuery = startsQuery(statement, 0) || isUnusualQuery(statement);
  const mayHoldQuery = isQuery || (VERBS.has(verb) && !GRANTS.has(verb));
  for (let start = 0; start < statement.length;) {
    const startsHere = start === 0 ? isQuery : startsQuery(statement, start);
    let end = start + 1;
    if (startsHere) end = endOfQuery(statement, start);
    else while (end < statement.length && !(mayHoldQuery && startsQuery(statement, end))) end += 1;
    yield { isQuery: startsHere, lexemes: statement.slice(start, end) };
    start = end;
  }
}

function startsQuery(statement: Lexeme[], index: number): boolean {
  return QUERY_OPENERS.has(statement[index]?.key ?? '') && QUERY_START.test(keysFrom(statement, index));
}

/** Hive and pipe syntax put FROM first, and ClickHouse has WITH before any expression. */
function isUnusualQuery(statement: Lexeme[]): boolean {
  const verb = statement[0]?.key;
  return (
    (verb === 'FROM' || verb === 'WITH') && statement.some(({ key }) => key === 'SELECT' || key === '|>')
  );
}

/** A query ends at options, and at the next statement, for which SQL Server needs no semicolon. */
function endOfQuery(statement: Lexeme[], start: number): number {
  const isInBrackets = statement[start]?.key === '(';
  let depth = 0;
  let awaitsSet = false;
  for (let index = start; index < statement.length; index += 1) {
    const { key, lead } = statement[index] as Lexeme;
    const previous = statement[index - 1]?.key ?? '';
    if (index > start) {
      if (isInBrackets && depth === 0 && previous === ')' && !AFTER_SUBQUERY.has(key)) return index;
      if (key === '\\' || (key === ')' && depth === 0)) return index;
      const isVerb = lead.includes('\n') && VERBS.has(key) && !VERBS_OF_QUERIES.has(key);
      const endsQuery =
        (OPTIONS_OPENERS.has(key) && OPTIONS_START.test(keysFrom(statement, index))) ||
        (depth === 0 && (isVerb || RESERVED_VERBS.has(key)) && !(key === 'SET' && awaitsSet));
      if (endsQuery && !BEFORE_NAME.has(previous)) return index;
    }
    if (key === '(') depth += 1;
    if (key === ')') depth -= 1;
    if (key === 'UPDATE' || key === 'SET') awaitsSet = key === 'UPDATE';
  }
  return statement.length;
}

function keysFrom(statement: Lexeme[], index: number): string {
  const keys = statement.slice(index, index + LOOK_AHEAD).map(({ key }) => key);
  return `${keys.join(' ')} `;
}

/** The lexeme as it is shown when its text may be a secret. */
export function masked({ kind }: Lexeme): string {
  const quote = { string: "'", quoted: '"', backticked: '`' }[kind as string] ?? '';
  return quote + MASK + quote;
}
