/** The commonest uses of a value that BigQuery refuses for its type. A type that is not known fits everywhere. */
import type { Expression } from '../syntax/ast.js';
import { words } from '../syntax/cursor.js';
import { isNumber } from './coercion.js';
import type { Inspection } from './inspection.js';
import { NONE } from './sources.js';
import type { Value } from './values.js';

const COMPARISONS = words('= != <> < <= > >= IN BETWEEN IS');
const TAKE_ALIKE = words('COALESCE IFNULL NULLIF GREATEST LEAST');
const TAKE_NUMBER = words('SUM AVG ABS ROUND FLOOR CEIL SAFE_DIVIDE');
const TAKE_TEXT = words(`
  LOWER UPPER TRIM LTRIM RTRIM SUBSTR SUBSTRING REPLACE SPLIT LENGTH STARTS_WITH ENDS_WITH REGEXP_CONTAINS
  REGEXP_EXTRACT REGEXP_REPLACE STRING_AGG`);

/** Types of one family can be compared and united. Undefined if the type is not known. */
function familyOf({ type }: Value): string | undefined {
  if (isNumber(type)) return 'a number';
  if (type === 'DATETIME') return 'DATE';
  return type === 'NULL' || type === 'SCALAR' ? undefined : type;
}

/** A string literal can stand for a date or a time. */
const isConstantText = ({ type, copied, derived }: Value): boolean =>
  type === 'STRING' && copied === NONE && derived === NONE;

function differInType(a: Value, b: Value): boolean {
  const families = [a, b].map(familyOf);
  if (families.includes(undefined) || families[0] === families[1]) return false;
  return !([a, b].some(isConstantText) && families.some((family) => /^(?:DATE|TIME)/.test(family ?? '')));
}

export function checkUnited(a: Value, b: Value, inspection: Inspection): void {
  checkAlike('unites', [a, b], inspection);
}

/** `verb` says what the SQL does with values that must have one type. */
export function checkAlike(verb: string, [first, ...others]: readonly Value[], inspection: Inspection): void {
  for (const other of others)
    if (first && differInType(first, other))
      inspection.noteTypeMisfit(`${verb} ${first.type} with ${other.type}`, [first, other]);
}

/** For the results of a CASE or the like, any of which may be NULL. */
export function checkChoice(values: readonly Value[], inspection: Inspection): void {
  checkAlike('mixes', values.filter(familyOf), inspection);
}

/** An INTEGER can be stored as a wider number, but not the other way round. */
export function checkStored(value: Value, column: Value, inspection: Inspection): void {
  const isTooWide = column.type === 'INTEGER' && isNumber(value.type) && value.type !== 'INTEGER';
  if (isTooWide || differInType(value, column))
    inspection.noteTypeMisfit(`stores ${value.type} as ${column.type}`, [value, column]);
}

/** The parser leaves a chain of operators flat. AND and OR bind most loosely, so the chain is cut at those. */
export function checkOperation(
  { operator = '', infixes }: Extract<Expression, { kind: 'operation' }>,
  operands: readonly Value[],
  inspection: Inspection,
): void {
  const between = infixes ?? operands.slice(1).map(() => operator);
  let start = 0;
  for (const [end, next] of [...between, 'AND'].entries()) {
    if (next !== 'AND' && next !== 'OR') continue;
    checkTerm(between.slice(start, end), operands.slice(start, end + 1), inspection);
    start = end + 1;
  }
}

function checkTerm(infixes: readonly string[], operands: readonly Value[], inspection: Inspection): void {
  if (infixes.every((infix) => infix === infixes[0] && COMPARISONS.has(infix)))
    return checkAlike('compares', operands, inspection);
  infixes.forEach((infix, position) => {
    for (const operand of operands.slice(position, position + 2)) {
      // Dates and times can be added to and subtracted.
      const isSumOfText = (infix === '+' || infix === '-') && operand.type === 'STRING';
      if (infix === '*' || infix === '/' || isSumOfText) checkNumber(infix, operand, inspection);
      if (infix === 'LIKE' && infixes.length === 1) checkText(infix, operand, inspection);
    }
  });
}

export function checkCall(name: string, args: readonly Value[], inspection: Inspection): void {
  const [first, ...others] = args;
  if (!first) return;
  if (TAKE_ALIKE.has(name)) checkChoice(args, inspection);
  if (name === 'IF') checkChoice(others, inspection);
  if (TAKE_NUMBER.has(name)) checkNumber(name, first, inspection);
  if (TAKE_TEXT.has(name)) checkText(name, first, inspection);
}

export function checkArray(value: Value, inspection: Inspection): void {
  if (!value.isRepeated && familyOf(value) !== undefined)
    inspection.noteTypeMisfit(`unnests ${value.type}, which is no array`, [value]);
}

function checkText(operation: string, value: Value, inspection: Inspection): void {
  if (![undefined, 'STRING', 'BYTES'].includes(familyOf(value)))
    inspection.noteTypeMisfit(`applies ${operation} to ${value.type}`, [value]);
}

function checkNumber(operation: string, value: Value, inspection: Inspection): void {
  if (![undefined, 'a number', 'INTERVAL'].includes(familyOf(value)))
    inspection.noteTypeMisfit(`applies ${operation} to ${value.type}`, [value]);
}
