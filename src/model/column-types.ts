/** The names that engines have for one type. The first of each list stands for the others. */
const SYNONYMS = [
  ['integer', 'int', 'int4', 'int32'],
  ['bigint', 'long', 'int8', 'int64'],
  ['smallint', 'short', 'int2'],
  ['double', 'double precision', 'float8', 'float64'],
  ['boolean', 'bool'],
  ['string', 'text', 'varchar', 'character varying'],
  ['decimal', 'numeric'],
  ['struct', 'record'],
];
const USUAL_NAMES = new Map(SYNONYMS.flatMap((names) => names.map((name) => [name, names[0]])));

/** BigQuery's API has older names for two of the types that its SQL has. Elsewhere they are types of their own. */
const BIGQUERY_PAIRS = ['INT64 INTEGER', 'FLOAT FLOAT64'];

/** Whether two types differ at most in their spelling. A length or a precision is part of the type. */
export function isSameType(a: string, b: string): boolean {
  return usualSpelling(a) === usualSpelling(b) || BIGQUERY_PAIRS.includes([a, b].sort().join(' '));
}

function usualSpelling(type: string): string {
  return type
    .toLowerCase()
    .replace(/^[a-z][a-z\d ]*/, (name) => USUAL_NAMES.get(name.trim()) ?? name)
    .replaceAll(' ', '');
}
