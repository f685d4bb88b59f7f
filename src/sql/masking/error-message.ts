/** Error messages quote the values and the SQL that caused them. */
import { MASK } from '../../model/redact.js';
import { cleanText } from './texts.js';

const MAX_ERROR_LENGTH = 300;
/** What follows a message's first lines is a stack trace, a plan or a query. */
const LINES_KEPT = 2;

/** Quoted text, unless the word before it says that it is a name. An apostrophe inside a word opens no quote. */
const QUOTED =
  /(\b(?:table|view|relation|column|field|schema|database|dataset|constraint|function|module|task)\b:? (?:named )?)?(?<!\w)(['"])(?:\\.|(?!\2)[^\\])*(?:\2|$)/gis;
/** The values that PostgreSQL, Snowflake and Spark show in brackets. */
const ROW = /(\)=|\b(?:contains|values|record|row|value is)s?:? ?)[([{].*/gis;
const ADDRESS = /[\w.+-]+@[\w-]+\.[\w.-]+/g;
/** Six digits or more, which may be spaced or dashed as in the number of a card or a phone. */
const NUMBER = /(?<![\w.-])\d(?:[ -]?\d){5,}/g;

/** The start of an error message, with the values in it masked. */
export function cleanErrorMessage(message: string): string {
  const start = message
    .trim()
    .slice(0, 10 * MAX_ERROR_LENGTH)
    .split('\n', LINES_KEPT)
    .filter((line) => !/^\s*(?:at |File ")/.test(line))
    .join(' ');
  const masked = cleanText(start)
    .replace(QUOTED, (quoted, noun: string | undefined, quote: string) =>
      noun ? quoted : quote + MASK + quote,
    )
    .replace(ROW, `$1${MASK}`)
    .replace(ADDRESS, MASK)
    .replace(NUMBER, MASK)
    .trim();
  return masked.length > MAX_ERROR_LENGTH
    ? `${masked.slice(0, MAX_ERROR_LENGTH - 1).toWellFormed()}…`
    : masked;
}
