/** The parts of a Java regular expression that stand for one character, spelled out for RE2. */

export class PatternError extends Error {}

export function refuse(construct: string): never {
  throw new PatternError(`uses ${construct}, which is not supported`);
}

export function invalid(reason: string): never {
  throw new PatternError(`is not a Java regular expression: ${reason}`);
}

export class Scanner {
  constructor(private rest: string) {}

  sees(pattern: RegExp): boolean {
    return pattern.test(this.rest);
  }

  /** The pattern must start with `^`. */
  take(pattern: RegExp): RegExpExecArray | undefined {
    const match = pattern.exec(this.rest) ?? undefined;
    if (match) this.rest = this.rest.slice(match[0].length);
    return match;
  }
}

/** A code point, or a set of them as it is written inside an RE2 class. */
type Member = number | string;

const CONTROLS: Partial<Record<string, number>> = { t: 9, n: 10, f: 12, r: 13, a: 7, e: 27 };
const SHORTHANDS: Partial<Record<string, string>> = {
  d: '\\d',
  D: '\\D',
  w: '\\w',
  W: '\\W',
  s: '[:space:]',
  S: '[:^space:]',
};
const POSIX_CLASS = /^(?:Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)$/;
const CATEGORY = /^(?:L|Lu|Ll|N|Nd)$/;

export function codeOf(character: string): number {
  return character.codePointAt(0) ?? 0;
}

export function spell(code: number): string {
  return `\\x{${code.toString(16)}}`;
}

/** Reads a literal, an escape or a class. */
export function readCharacter(scanner: Scanner, anyCase: boolean): string {
  if (scanner.take(/^\[/)) return readClass(scanner, anyCase);
  const member = readMember(scanner, anyCase);
  return `[${typeof member === 'string' ? member : range(member, member, anyCase)}]`;
}

function readClass(scanner: Scanner, anyCase: boolean): string {
  const negation = scanner.take(/^\^/) ? '^' : '';
  let members = '';
  do {
    if (scanner.sees(/^$/)) invalid('a [ is not closed');
    if (scanner.sees(/^&&/)) refuse('a class intersection (&&)');
    if (scanner.sees(/^\[/)) refuse('a class inside a class');
    const first = readMember(scanner, anyCase);
    if (typeof first === 'string') {
      members += first;
      continue;
    }
    const last = scanner.take(/^-(?=[^[\]])/) ? readMember(scanner, anyCase) : first;
    if (typeof last === 'string' || last < first) invalid('a range has no valid end');
    members += range(first, last, anyCase);
  } while (!scanner.take(/^\]/));
  return `[${negation}${members}]`;
}

/** Java ignores the case of ASCII letters only, and RE2 of all, so the other case is written out. */
function range(first: number, last: number, anyCase: boolean): string {
  const plain = `${spell(first)}-${spell(last)}`;
  if (!anyCase) return plain;
  const others = ['a', 'A'].map(codeOf).map((a) => {
    const [from, to] = [Math.max(first, a), Math.min(last, a + 25)];
    return from <= to ? range(from ^ 32, to ^ 32, false) : '';
  });
  return plain + others.join('');
}

function readMember(scanner: Scanner, anyCase: boolean): Member {
  const literal = scanner.take(/^(?:([^\\])|\\([^a-zA-Z\d]))/u);
  if (literal) return codeOf(literal[1] ?? literal[2] ?? '');

  const octal = scanner.take(/^\\0([0-3][0-7]{2}|[0-7]{1,2})/);
  if (octal) return parseInt(octal[1] ?? '', 8);

  const hex = scanner.take(/^\\(?:x[\da-fA-F]{2}|x\{[\da-fA-F]+\}|u[\da-fA-F]{4})/);
  if (hex) {
    const code = parseInt(hex[0].replace(/[\\xu{}]/g, ''), 16);
    if (code >= 0xd800 && code <= 0xdfff) refuse('an escaped surrogate');
    return code <= 0x10ffff ? code : invalid(`${hex[0]} is no character`);
  }

  const property = scanner.take(/^\\([pP])(?:\{([^}]+)\}|([A-Z]))/);
  if (property) return namedClass(property[2] ?? property[3] ?? '', property[1] === 'P', anyCase);

  const letter = scanner.take(/^\\(.)/)?.[1] ?? invalid('it ends in a backslash');
  if (/[1-9k]/.test(letter)) refuse('a backreference');
  if (/[cGhHNRvVX]/.test(letter)) refuse(`the escape \\${letter}`);
  return CONTROLS[letter] ?? SHORTHANDS[letter] ?? invalid(`\\${letter} is not a valid escape here`);
}

function namedClass(name: string, isNegated: boolean, anyCase: boolean): string {
  const negation = isNegated ? '^' : '';
  if (anyCase && /^(?:Lower|Upper|Lu|Ll)$/.test(name)) {
    // Java 8 and later versions disagree on it.
    refuse(`\\p{${name}} together with (?i)`);
  }
  if (POSIX_CLASS.test(name)) return `[:${negation}${name.toLowerCase()}:]`;
  return CATEGORY.test(name) ? `\\p{${negation}${name}}` : refuse(`the character property \\p{${name}}`);
}
