/** Masks a rejected record for people to look at. It is meant to be JSON, but may be broken, cut or something else. */
import { isSecretName, MASK, redact } from '../../model/redact.js';
import { maskSql } from '../../sql/masking/event-sql.js';

/** A string, which may be unclosed, with the colon that makes it a key; or a word that JSON does not have, with all after it. */
const PIECE =
  /"((?:[^"\\]|\\[^]?)*)("?)(\s*:)?|\b(?:true|false|null|NaN|Infinity|\d[\d.e+-]*)\b|([\p{L}\p{N}'][^]*)/gu;
const SQL_KEY = /^(?:query|queryText|sql)$/;
const CODE_KEY = /^(?:source|sourceCode|source_code|text|definition)$|script$|command$/i;
const NAME_KEY = /^(?:name|namespace|field|column|eventTime)$/;

/** Names and single words stay, so that the record can be recognized. Longer text may be SQL or a script, and goes. */
export function maskRecord(record: string): string {
  let key = '';
  const masked = record.replace(
    PIECE,
    (piece, content?: string, closing?: string, colon?: string, rest?: string) => {
      if (rest !== undefined)
        return /^[a-z ]{1,40}$/i.test(rest) && !/\w +\w+ +\w+ +\w/.test(rest) && !isSecretName(rest)
          ? rest
          : MASK;
      if (content === undefined) return isSecretName(key) ? MASK : piece;
      if (colon && /^[\w.$@-]*$/.test(content)) {
        key = content;
        return piece;
      }
      return `"${maskValue(key, content)}${closing ?? ''}${colon ?? ''}`;
    },
  );
  return redact(masked);
}

function maskValue(key: string, escaped: string): string {
  if (SQL_KEY.test(key)) return JSON.stringify(maskSql(unescaped(escaped))).slice(1, -1);
  if (CODE_KEY.test(key) || isSecretName(key) || key === 'value') return MASK;
  return NAME_KEY.test(key) || !/[\s\\'(]/.test(escaped) ? escaped : MASK;
}

function unescaped(escaped: string): string {
  try {
    return JSON.parse(`"${escaped}"`) as string;
  } catch {
    return MASK;
  }
}
