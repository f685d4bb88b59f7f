/** Masks SQL that an event brings. Only what is known to be harmless stays, whatever the dialect. */
import { MASK, redact } from '../../model/redact.js';
import { maskQuery } from './query.js';
import { type Lexeme, masked, partsOf, setOf, VERBS } from './statements.js';
import { certainTokens, type Token } from './tokens.js';

const MOST_PASSES = 4;
/** A template that only names a variable, a model or a source, or that only branches. */
const PLAIN_TEMPLATE =
  /^(?:\$\{(?:\w+:)?[\w.]+\}|\{\{[\s\w.|()]*\}\}|\{\{ ?(?:ref|source)\((?:['"]\w+['"](?:, ?)?){1,2}\) ?\}\}|\{%-? ?(?:if|elif|else|end|for)[\s\w.(),-]*%\})$/;

/** Masking the result again changes nothing, so an exported catalog is read back as it was. */
export function maskSql(sql: string): string {
  let current = sql;
  // In text that is not valid SQL, a mask can change how its neighbours are read.
  for (let pass = 0; pass < MOST_PASSES; pass += 1) {
    const next = maskOnce(current);
    if (next === current) return next;
    current = next;
  }
  return MASK;
}

function maskOnce(sql: string): string {
  const { tokens, isWhole } = certainTokens(sql);
  if (!isWhole) tokens.push({ kind: 'symbol', text: MASK });
  let output = '';
  let statement: Lexeme[] = [];
  let lead = '';
  for (const token of tokens) {
    const { kind } = token;
    const text = shown(token);
    const isAside = kind === 'template' && (statement.length === 0 || text.startsWith('{%'));
    if (kind === 'space' || kind === 'comment' || isAside) {
      lead += text;
      continue;
    }
    if (text === ';') {
      output += maskStatement(statement) + lead + text;
      statement = [];
    } else {
      const key = kind === 'word' || kind === 'symbol' ? text.toUpperCase() : kind;
      statement.push({ kind, text, key, lead });
    }
    lead = '';
  }
  return output + maskStatement(statement) + lead;
}

function maskStatement(statement: Lexeme[]): string {
  const parts = Array.from(partsOf(statement), ({ isQuery, lexemes }, index) =>
    isQuery ? maskQuery(lexemes) : outline(lexemes, index === 0),
  );
  return parts.join('');
}

/** Comments and templates are masked wherever they stand. */
function shown({ kind, text }: Token): string {
  if (kind !== 'comment' && (kind !== 'template' || PLAIN_TEMPLATE.test(text))) return text;
  const opening = text.startsWith('#') ? '#' : text.slice(0, 2);
  const closing = { '/*': ' */', '{#': ' #}', '{{': ' }}', '{%': ' %}', '${': ' }' }[opening] ?? '';
  return `${opening} ${MASK}${closing}`;
}

// Masks SQL that is not a query. Only its first keywords are kept, and the table names among them.

const BEFORE_NAME = setOf(`
  CALL CLONE COPY DATABASE EXEC EXISTS FROM FUNCTION INDEX INTO LIKE OPTIMIZE PROCEDURE SCHEMA TABLE TO TRUNCATE USE
  USING VACUUM VIEW`);
const KEYWORDS = setOf(`
  AS CASCADE CATALOG CONNECTION CREDENTIAL CREDENTIALS DATA DYNAMIC EXTERNAL FILES FOREIGN GLOBAL IDENTIFIED
  IMMEDIATE INFILE INPATH INSERT INTEGRATION LINK LOCAL LOGIN MATERIALIZED NOT OPTIONS OR OVERWRITE REPAIR REPLACE
  ROLE SECRET SECURE SERVER SESSION SETTINGS STAGE TEMP TEMPORARY TRANSACTION TRANSIENT UNIQUE UNLOGGED USER`);
const NAME_KINDS: Lexeme['kind'][] = ['word', 'quoted', 'backticked', 'template'];
const NAME_SIGNS = setOf('. - / [ ]');

/** `startsStatement` is false for what follows a query, such as the `TO` of `COPY (…) TO`. */
function outline(lexemes: Lexeme[], startsStatement: boolean): string {
  const isSql = !startsStatement || VERBS.has(lexemes[0]?.key ?? '');
  const headLength = isSql ? lengthOfHead(lexemes) : 0;
  const rest = lexemes.slice(headLength);
  // The AS of `CREATE TABLE … AS SELECT` stays with the query that follows.
  const tail = isSql && rest.at(-1)?.key === 'AS' ? rest.splice(-1) : [];
  const shown = (some: Lexeme[]): string =>
    some.map((one) => one.lead + (one.kind === 'string' ? masked(one) : one.text)).join('');
  const gap = rest[0] ? (rest[0].lead || (headLength > 0 || !startsStatement ? ' ' : '')) + MASK : '';
  return shown(lexemes.slice(0, headLength)) + gap + shown(tail);
}

function lengthOfHead(lexemes: Lexeme[]): number {
  let index = 0;
  for (let lexeme = lexemes[0]; lexeme; lexeme = lexemes[index]) {
    const previous = lexemes[index - 1]?.key ?? '';
    // A setting can have any name, that of a keyword too.
    if (previous === 'SET') break;
    const followsNamingWord = BEFORE_NAME.has(previous);
    const isKeyword = [VERBS, KEYWORDS, BEFORE_NAME].some((words) => words.has(lexeme.key));
    const nameEnd = followsNamingWord ? endOfName(lexemes, index) : index;
    if (nameEnd > index + 1) index = nameEnd;
    else if (isKeyword || (followsNamingWord && lexeme.kind === 'string')) index += 1;
    else if (nameEnd > index) index = nameEnd;
    else break;
  }
  return index;
}

/** Finds the end of a name, which has no spaces. A list of columns after it is included; call arguments are not. */
function endOfName(lexemes: Lexeme[], start: number): number {
  let end = start;
  while (isPartOfName(lexemes[end]) && (end === start || lexemes[end]?.lead === '')) end += 1;
  const mayHaveColumns = end > start && ['COPY', 'INTO', 'VIEW'].includes(lexemes[start - 1]?.key ?? '');
  if (!mayHaveColumns || lexemes[end]?.key !== '(' || KEYWORDS.has(lexemes[end - 1]?.key ?? '')) return end;
  let last = end + 1;
  while (isPartOfName(lexemes[last]) && lexemes[last + 1]?.key === ',') last += 2;
  return isPartOfName(lexemes[last]) && lexemes[last + 1]?.key === ')' ? last + 2 : end;
}

/** Some dialects accept a URL as a quoted name, and a URL may hold credentials. */
function isPartOfName(lexeme: Lexeme | undefined): boolean {
  if (!lexeme) return false;
  const { kind, key, text } = lexeme;
  if (kind === 'quoted' || kind === 'backticked') return !/[:=]/.test(text) && redact(text) === text;
  return NAME_KINDS.includes(kind) || NAME_SIGNS.has(key);
}
