/** Pieces of the regular expressions that find dates and ids in names. */

export const YEAR = String.raw`(?:19|20)\d\d`;
/** For the forms that could as well be a code, such as `202603`. */
export const RECENT_YEAR = String.raw`20[23]\d`;
export const MONTH = '(?:0[1-9]|1[0-2])';
export const MONTH_NAME =
  '(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)';
export const DAY = String.raw`(?:0[1-9]|[12]\d|3[01])`;
/** `5Mar2026`, `March_5_2026` and `2026-Mar-05`. */
export const DATE_WITH_MONTH_NAME = `(?:${[
  String.raw`\d\d?[-_ ]?${MONTH_NAME}[-_ ]?${RECENT_YEAR}`,
  String.raw`(?<![a-z])${MONTH_NAME}[-_ ]?\d\d?[-_ ]${RECENT_YEAR}`,
  String.raw`${RECENT_YEAR}[-_ ]?${MONTH_NAME}[-_ ]?\d\d?`,
].join('|')})`;

export const UUID = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';

/** The end of a file's name, such as `.csv`. */
export const EXTENSION = /\.[a-z][a-z0-9]*$/i;
