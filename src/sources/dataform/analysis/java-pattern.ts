/**
 * Java regular expressions over repository ids, in linear time. A pattern is parsed as Java would and
 * written anew for RE2, since the two read much of the same text differently. An id is ASCII with no
 * line break, so the flags and anchors that differ only on other text are the same here.
 */
import { RE2JS, RE2JSException } from 're2js';
import { codeOf, invalid, PatternError, readCharacter, refuse, Scanner, spell } from './java-characters.js';

const MAX_REPETITIONS = 1000;
const MAX_DEPTH = 100;
const QUANTIFIER = /^[*+?{]/;

/** Whether the pattern matches a whole id. Throws if `problemWithJavaPattern` finds one. */
export function javaPattern(source: string): (id: string) => boolean {
  const alternatives = new Translator(source).alternatives().map(({ lookaheads, body }) => {
    const whole = RE2JS.compile(body);
    const conditions = lookaheads.map(({ body, isWanted }) => ({ start: RE2JS.compile(body), isWanted }));
    return (id: string) =>
      whole.matches(id) &&
      conditions.every(({ start, isWanted }) => start.matcher(id).lookingAt() === isWanted);
  });
  return (id) => alternatives.some((matches) => matches(id));
}

/** Why the pattern cannot be used, if it cannot, in words that follow the name of its key. */
export function problemWithJavaPattern(source: string): string | undefined {
  try {
    return void javaPattern(source);
  } catch (error) {
    if (error instanceof PatternError) return error.message;
    if (error instanceof RE2JSException) return 'is too large, or repeats too much';
    throw error;
  }
}

/** RE2 has no lookahead, but one at the very start is just a second test of the id. */
interface Alternative {
  lookaheads: { body: string; isWanted: boolean }[];
  body: string;
}

class Translator {
  private readonly scanner: Scanner;
  private readonly groupNames = new Set<string>();
  private anyCase = false;
  private depth = 0;
  private anchorsRead = 0;

  constructor(source: string) {
    this.scanner = new Scanner(withoutQuotes(source));
  }

  alternatives(): Alternative[] {
    const alternatives: Alternative[] = [];
    do alternatives.push({ lookaheads: this.leadingLookaheads(), body: this.sequence() });
    while (this.scanner.take(/^\|/));
    return this.scanner.sees(/^$/) ? alternatives : invalid('a ) closes nothing');
  }

  private leadingLookaheads(): Alternative['lookaheads'] {
    const lookaheads: Alternative['lookaheads'] = [];
    for (;;) {
      if (this.inlineFlags() || this.scanner.take(/^(?:\^|\\A)(?![*+?{])/)) continue;
      const opening = this.scanner.take(/^\(\?([=!])/);
      if (!opening) return lookaheads;
      lookaheads.push({ body: this.groupBody(), isWanted: opening[1] === '=' });
      if (this.scanner.sees(QUANTIFIER)) refuse('a repeated lookahead');
    }
  }

  private sequence(): string {
    let sequence = '';
    while (!this.scanner.sees(/^(?:$|[|)])/)) {
      if (this.inlineFlags()) continue;
      const anchorsBefore = this.anchorsRead;
      sequence += this.atom() + this.quantifier(this.anchorsRead > anchorsBefore);
    }
    return sequence;
  }

  private atom(): string {
    if (this.scanner.sees(/^\{\d/)) refuse('a count with nothing to repeat');
    if (this.scanner.sees(QUANTIFIER)) invalid('a *, +, ? or { has nothing to repeat; any text is .*');
    if (this.scanner.take(/^\(/)) return `(?:${this.group()})`;
    if (this.scanner.take(/^\./)) return '.';
    if (this.scanner.sees(/^\\b\{g/)) refuse('a grapheme boundary');
    const anchor = this.scanner.take(/^(?:[$^]|\\[AbBzZ])/)?.[0];
    if (!anchor) return readCharacter(this.scanner, this.anyCase);
    this.anchorsRead++;
    return `(?:${anchor === '\\Z' ? '$' : anchor})`;
  }

  private quantifier(repeatsAnchor: boolean): string {
    const [quantifier, min = 0, max = min] = this.scanner.take(/^(?:[*+?]|\{(\d+)(?:,(\d+)?)?\})/) ?? [];
    if (!quantifier) return this.scanner.sees(/^\{/) ? invalid('a { starts no count such as {2,5}') : '';
    if (+max < +min) invalid(`${quantifier} counts backwards`);
    if (+max > MAX_REPETITIONS) refuse(`a count above ${MAX_REPETITIONS}`);
    // Java stops repeating at the first empty match, even short of the count.
    if (repeatsAnchor && +min > 1) refuse('an anchor or boundary under a count');
    if (this.scanner.sees(/^\+/)) refuse('a possessive quantifier');
    // Reluctance changes what is captured, not what matches.
    this.scanner.take(/^\?/);
    if (this.scanner.sees(/^\{/)) refuse('a count after a quantifier');
    return quantifier.replace(/\d+/g, (digits) => String(+digits));
  }

  private group(): string {
    if (this.scanner.sees(/^\?[=!]/)) refuse('a lookahead that is not at the start of the pattern');
    if (this.scanner.sees(/^\?<[=!]/)) refuse('a lookbehind');
    if (this.scanner.sees(/^\?>/)) refuse('an atomic group');
    const name = this.scanner.take(/^\?<([a-zA-Z][a-zA-Z\d]*)>/)?.[1];
    if (name) {
      if (this.groupNames.has(name)) invalid(`two groups are named ${name}`);
      this.groupNames.add(name);
    } else if (this.scanner.sees(/^\?/)) {
      const flags = this.scanner.take(/^\?([a-zA-Z]*-?[a-zA-Z]*):/) ?? invalid('a (? starts no known group');
      return this.groupBody(flags[1]);
    }
    return this.groupBody();
  }

  /** Reads through the closing parenthesis, where flags end. */
  private groupBody(flags = ''): string {
    if (++this.depth > MAX_DEPTH) refuse(`groups nested over ${MAX_DEPTH} deep`);
    const outerAnyCase = this.anyCase;
    this.setFlags(flags);
    const sequences = [this.sequence()];
    while (this.scanner.take(/^\|/)) sequences.push(this.sequence());
    if (!this.scanner.take(/^\)/)) invalid('a ( is not closed');
    this.anyCase = outerAnyCase;
    this.depth--;
    return sequences.join('|');
  }

  private inlineFlags(): boolean {
    const flags = this.scanner.take(/^\(\?([a-zA-Z]*-?[a-zA-Z]*)\)/);
    if (flags) this.setFlags(flags[1] ?? '');
    return flags !== undefined;
  }

  private setFlags(flags: string): void {
    const unknown = /[^-idmsuxUc]/.exec(flags);
    if (unknown) invalid(`there is no flag ${unknown[0]}`);
    const [on = '', off = ''] = flags.split('-');
    const unsupported = /[uxUc]/.exec(on);
    if (unsupported) refuse(`the flag (?${unsupported[0]})`);
    this.anyCase = (this.anyCase || on.includes('i')) && !off.includes('i');
  }
}

/** Java too turns `\Q…\E` into escaped characters before it reads anything else. */
function withoutQuotes(source: string): string {
  return source.replace(/\\Q(.*?)(?:\\E|$)|\\./gs, (escape, quoted?: string) =>
    quoted === undefined ? escape : quoted.replace(/[^a-zA-Z]/gu, (character) => spell(codeOf(character))),
  );
}
