/**
 * Works out the text of strings that are built from constants, for dynamic SQL and URIs.
 *
 * A part that is only known when the script runs becomes a hole. SQL with holes can still be traced if each hole is
 * a mere value: within a string literal, or a number or literal of its own. A hole in a name or a clause is a gap.
 */
import { LIMITS, spend } from '../common/limits.js';
import type { Expression, Query, QueryBody, Statement } from '../syntax/ast.js';
import { Lexer } from '../syntax/lexer.js';
import { parseScript } from '../syntax/scripts.js';
import type { Analysis } from './analysis.js';
import { isNumber } from './coercion.js';
import { evaluate } from './expressions.js';
import type { Scope } from './scope.js';
import { selected } from './select.js';
import { NONE } from './sources.js';
import { changed, type Column, computed, constant, structOf, UNKNOWN, type Value } from './values.js';

/** A hole for a value is written as a query parameter. One for any text starts with a character that no SQL has. */
const HOLE = /[@\0]__hole_(\d+)__/g;

export const hasHole = (text: string): boolean => text.includes('__hole_');

export const withHolesAs = (text: string, replacement: string): string => text.replace(HOLE, replacement);

function hole(value: Value, isValue: boolean, { fingerprints, holes }: Analysis): string {
  const number = fingerprints.of(value);
  holes.set(number, value);
  return `${isValue ? '@' : '\0'}__hole_${number}__`;
}

export function literalValue(
  { type, text }: Extract<Expression, { kind: 'literal' }>,
  analysis: Analysis,
): Value {
  const parameter = type === undefined && /^[@?]/.test(text) && analysis.state.variable(text);
  if (parameter) return parameter;
  const project =
    analysis.isFolding &&
    type === undefined &&
    text.toLowerCase() === '@@project_id' &&
    analysis.context.defaultProject;
  if (project) return changed(constant('STRING'), { constant: project });
  const hasSources = analysis.holes.size > 0 && hasHole(text);
  const value = hasSources
    ? computed(
        Array.from(text.matchAll(HOLE), ([, number]) => analysis.holes.get(Number(number)) ?? UNKNOWN),
        type,
      )
    : constant(type);
  const isKept =
    analysis.isFolding && (type === 'STRING' || (type === 'INTEGER' && /^(?:0|-?[1-9]\d*)$/.test(text)));
  return isKept ? changed(value, { constant: text }) : value;
}

const textIn = (value: Value | undefined): string | undefined =>
  typeof value?.constant === 'string' ? value.constant : undefined;

function wholeTextIn(value: Value | undefined): string | undefined {
  const text = textIn(value);
  return text !== undefined && hasHole(text) ? undefined : text;
}

function textOrHole(value: Value, analysis: Analysis): string {
  return textIn(value) ?? hole(value, isNumber(value.type) || value.type === 'BOOLEAN', analysis);
}

/** Gives the value the joined text. The length is checked first, since a script can double a text in each statement. */
function withText(value: Value, pieces: readonly string[] | undefined): Value {
  const length = pieces?.reduce((sum, piece) => sum + piece.length, 0) ?? 0;
  if (!pieces || length > LIMITS.length) return value;
  spend(pieces.length + (length >> 3));
  return changed(value, { type: 'STRING', constant: pieces.join('') });
}

export function concatenated(parts: readonly Value[], result: Value, analysis: Analysis): Value {
  return withText(
    result,
    parts.map((part) => textOrHole(part, analysis)),
  );
}

/** The result of a built-in function, with its text if that follows from the arguments. */
export function foldedCall(name: string, args: readonly Value[], result: Value, analysis: Analysis): Value {
  const [first, second, third] = args;
  const text = textIn(first);
  const whole = wholeTextIn(first);
  const separator = wholeTextIn(second);
  if (name === 'CONCAT' && args.some(textIn)) return concatenated(args, result, analysis);
  if (name === 'FORMAT' && text) return withText(result, formatted(text, args.slice(1), analysis));
  if (name === 'REPLACE' && text && separator && third && !cutsHole(text, separator))
    return withText(result, between(text.split(separator), textOrHole(third, analysis)));
  if (name === 'ARRAY_TO_STRING' && typeof first?.constant === 'object' && separator !== undefined)
    return withText(
      result,
      between(
        first.constant.map((item) => textOrHole(item, analysis)),
        separator,
      ),
    );
  if (name === 'LOWER' && whole) return withText(result, [whole.toLowerCase()]);
  if (name === 'UPPER' && whole) return withText(result, [whole.toUpperCase()]);
  if (name === 'TRIM' && whole && !second) return withText(result, [whole.trim()]);
  return result;
}

const between = (pieces: readonly string[], separator: string): string[] =>
  pieces.flatMap((piece, position) => (position === 0 ? piece : [separator, piece]));

function cutsHole(text: string, separator: string): boolean {
  return text.match(HOLE)?.length !== text.replaceAll(separator, ' ').match(HOLE)?.length;
}

/** Undefined if the arguments do not fit the format. */
function formatted(format: string, args: readonly Value[], analysis: Analysis): string[] | undefined {
  const pieces: string[] = [];
  let used = 0;
  // Splitting on a group puts the specifiers at the odd positions.
  for (const [position, piece] of format.split(/(%[-+ #'.\d]*[a-z%])/i).entries()) {
    if (position % 2 === 0 && piece.includes('%')) return undefined;
    if (position % 2 === 0 || piece === '%%') {
      pieces.push(piece.replace('%%', '%'));
      continue;
    }
    const value = args[used++];
    if (!value) return undefined;
    pieces.push(specified(piece, value, analysis));
  }
  return used === args.length ? pieces : undefined;
}

function specified(specifier: string, value: Value, analysis: Analysis): string {
  const text = textIn(value);
  if (/^%[stdi]$/.test(specifier) && text !== undefined) return text;
  if (specifier === '%T' && text !== undefined) return value.type === 'STRING' ? JSON.stringify(text) : text;
  return /[st]$/.test(specifier) && specifier.length === 2
    ? textOrHole(value, analysis)
    : hole(value, /[diTfFeEgG]$/.test(specifier), analysis);
}

/** The statements of dynamic SQL. Undefined if its text is not known well enough, or is not valid. */
export function parseDynamic(value: Value): Statement[] | undefined {
  const sql = textIn(value);
  if (sql === undefined) return undefined;
  spend(2 * sql.length);
  if (hasHole(sql) && hasHoleInName(sql)) return undefined;
  const { statements, problems } = parseScript(sql);
  return problems.isEmpty ? statements : undefined;
}

function hasHoleInName(sql: string): boolean {
  const lexer = new Lexer(sql);
  for (let token = lexer.next(); token.kind !== 'end'; token = lexer.next())
    if (token.kind === 'quoted' && hasHole(token.text)) return true;
  return false;
}

/** The rows of a query that spells them out: a SELECT with no table or from a written array, or a UNION of such. */
export function knownRows(query: Query, scope: Scope): Value[] | undefined {
  const rows = scope.analysis.folding(() => rowsOf(query, scope));
  const first = rows?.[0];
  if (!rows || !first || rows.some((row) => row.length !== first.length || row.some(({ rest }) => rest)))
    return undefined;
  return rows.map((row) =>
    structOf(row.map(({ value }, position) => ({ name: first[position]?.name, value }))),
  );
}

function rowsOf(body: QueryBody, scope: Scope): Column[][] | undefined {
  if (body.kind === 'query') {
    const [step, ...later] = body.steps;
    const isUnion = step?.kind === 'set' && step.operator === 'UNION' && !step.byName;
    if (body.with || later.length > 0 || (step && !isUnion)) return undefined;
    const operands = [body, ...(isUnion ? step.operands : [])].map((operand) => rowsOf(operand.body, scope));
    return operands.every((rows) => rows !== undefined) ? operands.flat() : undefined;
  }
  if (body.kind !== 'select' || body.as || body.where || body.keys.some(({ subtype }) => subtype !== 'SORT'))
    return undefined;
  if (!body.from) return [selected(body, scope.child())];
  const { source, alias, offset, reshapes } = body.from.first;
  if (source.kind !== 'unnest' || offset || reshapes.length + body.from.joins.length > 0) return undefined;
  const elements = evaluate(source.array, scope).constant;
  if (typeof elements !== 'object') return undefined;
  const scopes = elements.map((row) =>
    scope.child().addRelation({ row, isValue: true, filters: NONE }, alias),
  );
  const rows = scopes.map((inner) => selected(body, inner));
  return scopes.some(({ aggregates }) => aggregates > 0) ? undefined : rows;
}
