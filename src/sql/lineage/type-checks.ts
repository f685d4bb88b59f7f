/** The commonest uses of a value that BigQuery refuses for its type. A type that is not known fits everywhere. */
import { words } from '../syntax/cursor.js';
import { isNumber } from './coercion.js';
import type { Inspection } from './inspection.js';
import { NONE } from './sources.js';
import type { Value } from './values.js';

const COMPARISONS = words('= != <> < <= > >= IN');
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
  if (differInType(a, b)) inspection.noteTypeMisfit(`unites ${a.type} with ${b.type}`, [a, b]);
}

export function checkOperation(
  operator: string | undefined,
  [first, ...others]: readonly Value[],
  inspection: Inspection,
): void {
  if (!first || operator === undefined) return;
  if (COMPARISONS.has(operator)) {
    for (const other of others.filter((one) => differInType(first, one)))
      inspection.noteTypeMisfit(`compares ${first.type} with ${other.type}`, [first, other]);
  } else if (operator === '*' || operator === '/') {
    for (const operand of [first, ...others]) checkNumber(operator, operand, inspection);
  }
}

export function checkCall(name: string, first: Value, inspection: Inspection): void {
  if (TAKE_NUMBER.has(name)) checkNumber(name, first, inspection);
  if (TAKE_TEXT.has(name) && ![undefined, 'STRING', 'BYTES'].includes(familyOf(first)))
    inspection.noteTypeMisfit(`applies ${name} to ${first.type}`, [first]);
}

export function checkArray(value: Value, inspection: Inspection): void {
  if (!value.isRepeated && familyOf(value) !== undefined)
    inspection.noteTypeMisfit(`unnests ${value.type}, which is no array`, [value]);
}

function checkNumber(operation: string, value: Value, inspection: Inspection): void {
  if (![undefined, 'a number', 'INTERVAL'].includes(familyOf(value)))
    inspection.noteTypeMisfit(`applies ${operation} to ${value.type}`, [value]);
}
