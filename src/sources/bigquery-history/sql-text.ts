/** What is made of a query's text, apart from its lineage. */
import { withoutPeople } from '../../model/addresses.js';
import { patternOf } from '../../model/bounds.js';
import { distinct } from '../../model/collections.js';
import { MASK } from '../../model/redact.js';
import { cleanSql } from '../../sql/masking/texts.js';
import { BIGQUERY, tokenize } from '../../sql/masking/tokens.js';
import { Lexer, type Token } from '../../sql/syntax/lexer.js';
import { stableIdentifier } from './names.js';

/** A string with four digits in a row is taken for a date or an id. */
const CHANGING_VALUE = /\d{4}/;

/**
 * The SQL without what changes between the runs of one statement: comments, spacing, literals, the length of lists, and
 * the dates and ids in table names.
 */
export function templateOf(sql: string): string {
  const lexer = new Lexer(sql);
  const parts: string[] = [];
  let previous: Token | undefined;
  let isInOrdinals = false;
  for (let token = lexer.next(); token.kind !== 'end'; token = lexer.next()) {
    const { kind, key, text, start } = token;
    // These numbers are no values: those of `GROUP BY 1, 2`, and that of the project `shop-123`.
    const followsHyphen = previous?.key === '-' && /\w-/.test(sql.slice(start - 2, start));
    const isValue =
      kind === 'number' ? !isInOrdinals && !followsHyphen : kind === 'string' || kind === 'bytes';
    if (isValue || key === 'NULL' || key === 'TRUE' || key === 'FALSE') parts.push('?');
    else parts.push(kind === 'word' || kind === 'quoted' ? stableIdentifier(text) : text);
    isInOrdinals = key === 'BY' || (isInOrdinals && (kind === 'number' || key === ','));
    previous = token;
  }
  const template = parts
    .join(' ')
    .replace(/(?<=[([,=<>] )- \?/g, '?')
    .replace(/(?<= IN \(| \[) \?(?: , \?)+/gi, ' ?');
  return template
    .split(/(?<= VALUES )(?=\()/i)
    .map((piece, index) => (index === 0 ? piece : withDistinctRows(piece)))
    .join('');
}

/** Takes a template from the first row of a VALUES on, and keeps each form of row once. A row may have calls in it. */
function withDistinctRows(template: string): string {
  const rows: string[] = [];
  let start = 0;
  let depth = 0;
  for (const { 0: bracket, index } of template.matchAll(/[()]/g)) {
    depth += bracket === '(' ? 1 : -1;
    if (depth > 0) continue;
    const end = index + 1;
    rows.push(template.slice(start, end));
    if (!template.startsWith(' , (', end)) return distinct(rows).join(' , ') + template.slice(end);
    start = end + ' , '.length;
  }
  return template;
}

/**
 * The strings that tell a statement from another of the same template. Dynamic SQL always does. So does any other text
 * in a scheduled query, since its SQL is fixed: `CALL sync('orders')` is not `CALL sync('refunds')`.
 */
export function tellingLiterals(sql: string, isScheduled: boolean): string[] {
  const isDynamic = /\bEXECUTE\s+IMMEDIATE\b/i.test(sql);
  const literals: string[] = [];
  const lexer = new Lexer(sql);
  for (let token = lexer.next(); token.kind !== 'end'; token = lexer.next()) {
    if (token.kind !== 'string') continue;
    if (isDynamic && /\b(?:SELECT|INSERT|MERGE|CREATE|UPDATE|DELETE)\s/i.test(token.text))
      literals.push(templateOf(token.text));
    else if (isScheduled) literals.push(CHANGING_VALUE.test(token.text) ? patternOf(token.text) : token.text);
  }
  return distinct(literals);
}

/** Whether the literals of the SQL can change its lineage, as they do where they name columns, tables or files. */
export function dependsOnLiterals(sql: string): boolean {
  return /\b(?:(?:UN)?PIVOT|EXECUTE|CALL|EXTERNAL_QUERY)\b|\b(?:gs|s3|azure):\/\//i.test(sql);
}

/** The variables that a script declares. The text of a child job names them, but does not say that they are not columns. */
export function variablesOf(template: string): string[] {
  const declarations = template.matchAll(/\bDECLARE (\w+(?: , \w+)*)|\bFOR (\w+) IN \( (?:SELECT|WITH)\b/gi);
  return distinct(
    [...declarations].flatMap(([, declared, looped = '']) => (declared ?? looped).split(' , ')),
  );
}

export function procedureCalledBy(template: string): string | undefined {
  return /\bCALL ([^(]+)\(/i.exec(template)?.[1]?.replaceAll(' ', '');
}

/**
 * The SQL as the catalog shows it. It is masked like that of an event. So are people's addresses, and the dates and ids
 * that would otherwise rewrite the job's routine after every run.
 */
export function shownSql(sql: string): string {
  const shown = Array.from(tokenize(cleanSql(sql), BIGQUERY), ({ kind, text }) => {
    if (kind === 'string' || kind === 'quoted')
      return CHANGING_VALUE.test(text) || text.includes('@') ? `'${MASK}'` : text;
    if (kind === 'backticked') return `\`${stableIdentifier(text.slice(1, -1))}\``;
    return /^\d{4,}$/.test(text) ? MASK : stableIdentifier(text);
  });
  return withoutPeople(shown.join(''));
}
