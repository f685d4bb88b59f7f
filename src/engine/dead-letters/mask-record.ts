/** Masks a rejected record for people to look at. It is meant to be JSON, but may be broken, cut or something else. */
import { isSecretName, looksRandom, MASK, redact } from '../../model/redact.js';
import { maskSql } from '../../sql/masking/event-sql.js';

/** A brace; a string, which may be unclosed, with the colon that makes it a key; or a word that JSON does not have, with all after it. */
const PIECE =
  /[{}]|"((?:[^"\\]|\\[^]?)*)("?)(\s*:)?|\b(?:true|false|null|NaN|Infinity|\d[\d.eE+-]*)\b|([\p{L}\p{N}'][^]*)/gu;
const SQL_KEY = /^(?:query|queryText|sql)$/;
const CODE_KEY = /^(?:source|sourceCode|source_code|text|definition)$|script$|command$/i;
const NAME_KEY = /^(?:name|namespace|field|column|eventTime)$/;

/** The record as masked text. Of one that is too long, only the start is read. */
export function maskedStartOf(record: Buffer, mostBytes: number): string {
  const text = record.toString('utf8', 0, mostBytes);
  // A secret that is cut in two might not be recognized, so the text ends before the last string.
  const end = record.length > mostBytes ? text.lastIndexOf('"') : -1;
  return maskRecord(unescapedText(end < 0 ? text : text.slice(0, end)));
}

/**
 * Undoes the escapes that JSON allows and does not need. Python writes `é` as `\u00e9`, which no search would find, and
 * Gson writes `=` as `\u003d`, which would hide a password from masking.
 */
export function unescapedText(json: string): string {
  return json.replace(/\\(?:u([\da-fA-F]{4})|[^])/g, (escape, code?: string) => {
    const character = code ? String.fromCharCode(parseInt(code, 16)) : escape.slice(1);
    return character === '/' || (code && !/["\\\p{Cc}\p{Cf}]/u.test(character)) ? character : escape;
  });
}

/** Names and single words stay, so that the record can be recognized. Longer text may be SQL or a script, and goes. */
export function maskRecord(record: string): string {
  let key = '';
  let depth = 0;
  /** The depth of the outermost open object that is the value of a secret's key, such as `credentials`. */
  let secretDepth = Infinity;
  let secretKey = '';
  const masked = record.replace(
    PIECE,
    (piece, content?: string, closing?: string, colon?: string, rest?: string) => {
      if (piece === '{') {
        depth += 1;
        if (depth < secretDepth && isSecretName(key)) {
          secretDepth = depth;
          secretKey = key;
        }
        return piece;
      }
      if (piece === '}') {
        depth -= 1;
        // The next item of a list belongs to the list's key, and not to the last key of this object.
        if (depth === secretDepth - 1) {
          secretDepth = Infinity;
          key = secretKey;
        }
        return piece;
      }
      if (rest !== undefined)
        return /^[a-z ]{1,40}$/i.test(rest) && !/\w +\w+ +\w+ +\w/.test(rest) && !isSecretName(rest)
          ? rest
          : MASK;
      const isInSecret = depth >= secretDepth;
      if (content === undefined) return isInSecret || isSecretName(key) ? MASK : piece;
      if (colon && /^[\w.$@-]*$/.test(content)) {
        key = content;
        return piece;
      }
      const value = isInSecret ? MASK : maskValue(key, content);
      // What follows `"db password":` or `"--password",` is that secret.
      if ((colon || content.startsWith('-')) && isSecretName(content)) key = content;
      // Only the value of a name's own key is shown as it is.
      else if (colon && NAME_KEY.test(key)) key = '';
      return `"${value}${closing ?? ''}${colon ?? ''}`;
    },
  );
  return redact(masked);
}

function maskValue(key: string, escaped: string): string {
  if (SQL_KEY.test(key)) return JSON.stringify(maskSql(unescaped(escaped))).slice(1, -1);
  if (CODE_KEY.test(key) || isSecretName(key) || key === 'value') return MASK;
  if (NAME_KEY.test(key)) return escaped;
  return /[\s\\'(]/.test(escaped) || looksRandom(escaped) ? MASK : escaped;
}

function unescaped(escaped: string): string {
  try {
    return JSON.parse(`"${escaped}"`) as string;
  } catch {
    return MASK;
  }
}
