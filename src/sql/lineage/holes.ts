/**
 * In a text that is built from constants, a hole stands for a part that is only known when the script runs. SQL with holes
 * can still be traced if each is a mere value: within a string literal, or a number or literal of its own.
 */
import { spend } from '../common/limits.js';
import type { Statement } from '../syntax/ast.js';
import { Lexer } from '../syntax/lexer.js';
import { parseScript } from '../syntax/scripts.js';
import type { Analysis } from './analysis.js';
import { UNKNOWN, type Value } from './values.js';

const HOLE = /[@\0]__hole_(\d+)__/g;

/** A hole for a `value` is written as a query parameter. One for any `text` starts with a character that no SQL has. */
export function hole(kind: 'value' | 'text', value: Value, { fingerprints, holes }: Analysis): string {
  const number = fingerprints.of(value);
  holes.set(number, value);
  return `${kind === 'value' ? '@' : '\0'}__hole_${number}__`;
}

export const hasHole = (text: string): boolean => text.includes('__hole_');

export const withHolesAs = (text: string, replacement: string): string => text.replace(HOLE, replacement);

/** The values that the holes in a text stand for. */
export function holesIn(text: string, { holes }: Analysis): Value[] {
  return Array.from(text.matchAll(HOLE), ([, number]) => holes.get(Number(number)) ?? UNKNOWN);
}

/** Whether the separator occurs in the way that a hole is written. */
export function cutsHole(text: string, separator: string): boolean {
  return text.match(HOLE)?.length !== text.replaceAll(separator, ' ').match(HOLE)?.length;
}

/** The statements of dynamic SQL. Undefined if its text is not known well enough, or is not valid. */
export function parseDynamic({ constant }: Value, analysis: Analysis): Statement[] | undefined {
  if (typeof constant !== 'string') return undefined;
  spend(2 * constant.length);
  const sql = withShardsAsWildcards(constant, analysis);
  if (hasHole(sql) && hasHoleInName(sql)) return undefined;
  const { statements, problems } = parseScript(sql);
  return problems.isEmpty ? statements : undefined;
}

/** A quoted name that ends in a date is one shard of a table, whichever day the script runs on. */
function withShardsAsWildcards(sql: string, analysis: Analysis): string {
  return sql.replace(/_\0__hole_\d+__`/g, (end) =>
    holesIn(end, analysis)[0]?.constant === '%Y%m%d' ? '_*`' : end,
  );
}

function hasHoleInName(sql: string): boolean {
  const lexer = new Lexer(sql);
  for (let token = lexer.next(); token.kind !== 'end'; token = lexer.next())
    if (token.kind === 'quoted' && hasHole(token.text)) return true;
  return false;
}
