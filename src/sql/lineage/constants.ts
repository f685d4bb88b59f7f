/** Works out the values that follow from constants, for dynamic SQL and URIs. Numbers and truths are kept as text too. */
import { LIMITS, spend } from '../common/limits.js';
import type { Expression } from '../syntax/ast.js';
import type { Analysis } from './analysis.js';
import { isNumber } from './coercion.js';
import { cutsHole, hasHole, hole, holesIn } from './holes.js';
import { changed, computed, constant, UNKNOWN, type Value } from './values.js';

/** What an operator or a function gives: a text in pieces, or the elements of an array. */
type Folded = { pieces: readonly string[] } | { elements: readonly Value[] } | undefined;

const MOST_ELEMENTS = 100;

/** The formats in which a date names a folder or a shard. The value of its hole keeps the format as its constant. */
const DATE_FORMATS = ['%F', '%Y-%m-%d', '%Y%m%d'];

export function literalValue(
  { type, text }: Extract<Expression, { kind: 'literal' }>,
  analysis: Analysis,
): Value {
  const parameter = type === undefined && /^[@?]/.test(text) && analysis.state.variable(text);
  if (parameter) return parameter;
  const value = hasHole(text) ? computed(holesIn(text, analysis), type) : constant(type);
  if (!analysis.isFolding) return value;
  const project = analysis.context.defaultProject;
  if (type === undefined && text.toLowerCase() === '@@project_id' && project) return known('STRING', project);
  if (type === 'BOOLEAN') return known(type, text.toLowerCase());
  const isKept = type === 'STRING' || (type === 'INTEGER' && /^(?:0|-?[1-9]\d*)$/.test(text));
  return isKept ? changed(value, { constant: text }) : value;
}

const known = (type: string, text: string): Value => changed(constant(type), { constant: text });

const textIn = (value: Value | undefined): string | undefined =>
  typeof value?.constant === 'string' ? value.constant : undefined;

/** The text of a constant that has no hole. */
export function wholeTextIn(value: Value | undefined): string | undefined {
  const text = textIn(value);
  return text !== undefined && hasHole(text) ? undefined : text;
}

export function integerIn(value: Value | undefined): number | undefined {
  const number = value?.type === 'INTEGER' ? Number(textIn(value)) : NaN;
  return Number.isSafeInteger(number) ? number : undefined;
}

export function truthIn(value: Value | undefined): boolean | undefined {
  const text = value?.type === 'BOOLEAN' ? textIn(value) : undefined;
  return text === undefined ? undefined : text === 'true';
}

export function elementsIn(value: Value | undefined): readonly Value[] | undefined {
  return typeof value?.constant === 'object' ? value.constant : undefined;
}

/** Undefined unless both are whole constants of one type. */
export function areEqual(left: Value | undefined, right: Value | undefined): boolean | undefined {
  const a = wholeTextIn(left);
  const b = wholeTextIn(right);
  return a === undefined || b === undefined || left?.type !== right?.type ? undefined : a === b;
}

function textOrHole(value: Value, analysis: Analysis): string {
  const isValue = isNumber(value.type) || value.type === 'BOOLEAN';
  return textIn(value) ?? hole(isValue ? 'value' : 'text', value, analysis);
}

/** The length is checked before the pieces are joined, since a script can double a text in each statement. */
function withConstant(result: Value, folded: Folded): Value {
  if (!folded) return result;
  if ('elements' in folded) return changed(result, { constant: folded.elements });
  const length = folded.pieces.reduce((sum, piece) => sum + piece.length, 0);
  if (length > LIMITS.length) return result;
  spend(folded.pieces.length + (length >> 3));
  return changed(result, {
    type: result.type === 'SCALAR' ? 'STRING' : (result.type ?? 'STRING'),
    constant: folded.pieces.join(''),
  });
}

const single = (value: string | number | boolean | undefined): Folded =>
  value === undefined ? undefined : { pieces: [String(value)] };

function joined(parts: readonly Value[], separator: string, analysis: Analysis): Folded {
  return {
    pieces: between(
      parts.map((part) => textOrHole(part, analysis)),
      separator,
    ),
  };
}

const between = (pieces: readonly string[], separator: string): string[] =>
  pieces.flatMap((piece, position) => (position === 0 ? piece : [separator, piece]));

/** The result of an operation, with its constant if that follows from the operands. */
export function foldedOperation(
  { yields, operator }: Extract<Expression, { kind: 'operation' }>,
  operands: readonly Value[],
  result: Value,
  analysis: Analysis,
): Value {
  const isText = yields === 'concatenation' && result.type === 'STRING' && !result.isRepeated;
  return withConstant(
    result,
    isText ? joined(operands, '', analysis) : single(calculated(operator, operands)),
  );
}

function calculated(
  operator: string | undefined,
  [left, right]: readonly Value[],
): number | boolean | undefined {
  const negated = (truth: boolean | undefined): boolean | undefined =>
    truth === undefined ? undefined : !truth;
  if (operator === 'NOT') return negated(truthIn(left));
  if (operator === '=') return areEqual(left, right);
  if (operator === '!=' || operator === '<>') return negated(areEqual(left, right));
  const a = integerIn(left);
  const b = integerIn(right);
  if (a === undefined || b === undefined || !Number.isSafeInteger(Math.abs(a) + Math.abs(b)))
    return undefined;
  return { '+': a + b, '-': a - b, '<': a < b, '<=': a <= b, '>': a > b, '>=': a >= b }[operator ?? ''];
}

/** A date that is cast to a text is a hole that is still known to be a date. */
export function foldedCast(operand: Value, result: Value, analysis: Analysis): Value {
  const isDate = operand.type === 'DATE' && result.type === 'STRING';
  return isDate ? withConstant(result, single(hole('text', operand, analysis))) : result;
}

/** The result of a built-in function, with its constant if that follows from the arguments. */
export function foldedCall(name: string, args: readonly Value[], result: Value, analysis: Analysis): Value {
  return withConstant(result, called(name, args, analysis));
}

function called(name: string, args: readonly Value[], analysis: Analysis): Folded {
  const [first, second, third] = args;
  const text = textIn(first);
  const whole = wholeTextIn(first);
  const elements = elementsIn(first);
  const separator = wholeTextIn(second);
  switch (name) {
    case 'CONCAT':
      return args.some(textIn) ? joined(args, '', analysis) : undefined;
    case 'FORMAT':
      return text ? formatted(text, args.slice(1), analysis) : undefined;
    case 'FORMAT_DATE':
      return DATE_FORMATS.includes(whole ?? '')
        ? single(hole('text', changed(computed(args, 'DATE'), { constant: whole }), analysis))
        : undefined;
    case 'REPLACE':
      if (!text || !separator || !third || cutsHole(text, separator)) return undefined;
      return { pieces: between(text.split(separator), textOrHole(third, analysis)) };
    case 'LOWER':
      return single(whole?.toLowerCase());
    case 'UPPER':
      return single(whole?.toUpperCase());
    case 'TRIM':
      return second ? undefined : single(whole?.trim());
    case 'IF':
      return truthIn(first) === undefined ? undefined : single(textIn(truthIn(first) ? second : third));
    case 'ARRAY_TO_STRING':
      return elements && separator !== undefined ? joined(elements, separator, analysis) : undefined;
    case 'ARRAY_LENGTH':
      return single(elements?.length);
    case 'SPLIT':
      return split(whole, second ? separator : ',');
    case 'GENERATE_ARRAY':
      return third ? undefined : range(integerIn(first), integerIn(second));
    default:
      return undefined;
  }
}

function split(text: string | undefined, separator: string | undefined): Folded {
  if (text === undefined || !separator) return undefined;
  const parts = text.split(separator, MOST_ELEMENTS + 1);
  return parts.length > MOST_ELEMENTS ? undefined : { elements: parts.map((part) => known('STRING', part)) };
}

function range(from: number | undefined, to: number | undefined): Folded {
  if (from === undefined || to === undefined || to - from >= MOST_ELEMENTS) return undefined;
  return {
    elements: Array.from({ length: to - from + 1 }, (_, step) => known('INTEGER', String(from + step))),
  };
}

/** Undefined if the arguments do not fit the format. */
function formatted(format: string, args: readonly Value[], analysis: Analysis): Folded {
  const pieces: string[] = [];
  let used = 0;
  // Splitting on a group puts the specifiers at the odd positions.
  for (const [position, piece] of format.split(/(%[-+ #'.\d]*[a-z%])/i).entries()) {
    if (position % 2 === 0 && piece.includes('%')) return undefined;
    const isText = position % 2 === 0 || piece === '%%';
    pieces.push(isText ? piece.replace('%%', '%') : specified(piece, args[used++] ?? UNKNOWN, analysis));
  }
  return used === args.length ? { pieces } : undefined;
}

function specified(specifier: string, value: Value, analysis: Analysis): string {
  const text = textIn(value);
  if (specifier === '%s' || specifier === '%t') return textOrHole(value, analysis);
  if (specifier === '%T' && text !== undefined) return value.type === 'STRING' ? JSON.stringify(text) : text;
  const integer = /^%(?:0(\d))?[di]$/.exec(specifier);
  if (integer && text !== undefined && !text.startsWith('-'))
    return text.padStart(Number(integer[1] ?? 0), '0');
  return hole(/[diTfFeEgG]$/.test(specifier) ? 'value' : 'text', value, analysis);
}
