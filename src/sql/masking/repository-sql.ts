/** Masks a Dataform repository's SQL. People review it, so only options and connection strings are masked. */
import { isPasswordName, MASK, redactCredentials } from '../../model/redact.js';
import { BIGQUERY, type Token, tokenize } from './tokens.js';

/** Lines keep their numbers, and no name changes, so the result has the lineage of the original. */
export function maskRepositorySql(sql: string): string {
  return mask(sql, false);
}

/** `isQuoted` is set for the text of a literal or a comment, which may be SQL in its turn. */
function mask(sql: string, isQuoted: boolean): string {
  let output = '';
  let copied = 0;
  let position = 0;
  let depthInOptions = 0;
  let previous = '';
  let followsPassword = false;
  for (const token of tokenize(sql, BIGQUERY)) {
    const { kind, text } = token;
    const isLiteral = kind === 'string' || kind === 'quoted';
    let shown = text;
    if (isLiteral && (depthInOptions > 0 || followsPassword)) shown = withContent(token, blank);
    else if (!isQuoted && (isLiteral || kind === 'comment')) shown = withContent(token, maskQuoted);
    if (shown !== text) {
      output += sql.slice(copied, position) + shown;
      copied = position + text.length;
    }
    position += text.length;

    if (kind === 'space' || kind === 'comment') continue;
    if (text === '(' && (depthInOptions > 0 || /^options$/i.test(previous))) depthInOptions += 1;
    if (text === ')' && depthInOptions > 0) depthInOptions -= 1;
    if (text === ';') depthInOptions = 0;
    followsPassword = (text === '=' || text === '=>') && isPasswordName(previous);
    previous = text;
  }
  return output + sql.slice(copied);
}

function maskQuoted(text: string): string {
  return redactCredentials(/options\s*\(/i.test(text) ? mask(text, true) : text);
}

function blank(content: string): string {
  return content && MASK + content.replace(/[^\n]+/g, '');
}

/** Changes what is between the quotes of a literal or the signs of a comment. */
function withContent({ text }: Token, change: (content: string) => string): string {
  const [opening = '', quote] = /^(?:\w{0,2}('''|"""|['"])|\/\*|--|#)/.exec(text) ?? [];
  const closing = quote ?? (opening === '/*' ? '*/' : '');
  const isClosed = text.length >= opening.length + closing.length && text.endsWith(closing);
  const end = isClosed ? text.length - closing.length : text.length;
  return opening + change(text.slice(opening.length, end)) + text.slice(end);
}
