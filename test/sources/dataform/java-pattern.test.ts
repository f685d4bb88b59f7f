import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { javaPattern, problemWithJavaPattern } from '../../../src/sources/dataform/analysis/java-pattern.js';

describe('Java patterns', () => {
  // Each answer is that of Pattern.matches in Java 17.
  it.each([
    ['prod-.*', ['prod-orders', 'prod-'], ['Prod-orders', 'x-prod-orders']],
    ['orders', ['orders'], ['prod-orders', 'orders-2']],
    ['a|ab', ['a', 'ab'], ['abc']],
    ['(?<team>sales|hr)_\\d{2,3}?', ['hr_12', 'sales_123'], ['hr_1']],
    ['(?!tmp-).*', ['sales', 'tmp'], ['tmp-sales']],
    ['^(?!.*-sandbox$)(?=sales).*$', ['sales-eu', 'sales-sandbox-2'], ['sales-sandbox', 'hr']],
    ['(?!a).*|ab', ['b', 'ab'], ['ac']],
    ['(?i)(?!tmp).*', ['sales'], ['TMP-sales']],
    ['a(?i)b|c', ['aB', 'C'], ['AB']],
    ['((?i)a)b', ['Ab'], ['AB']],
    ['(?i:[^a-c])', ['d'], ['B']],
    ['(?i)\\u212a', [], ['k']],
    ['\\Qa.1\\E+', ['a.11'], ['ax1', 'a.1a.1']],
    ['[\\Qa-c\\E]', ['-'], ['b']],
    ['\\0101\\u0042\\x43', ['ABC'], []],
    ['[]a]', [']', 'a'], []],
    ['[\\d-z]', ['1', '-', 'z'], ['a']],
    ['\\p{Lower}+\\P{Alpha}\\Z', ['ab1'], ['aB1', 'abc']],
    ['a{02}', ['aa'], ['a{02}']],
  ])('reads %s as Java does', (source, matched, unmatched) => {
    expect([...matched, ...unmatched].filter(javaPattern(source))).toEqual(matched);
  });

  it.each([
    ['(a)\\1', 'a backreference'],
    ['(?<x>a)\\k<x>', 'a backreference'],
    ['.*(?<!-dev)', 'a lookbehind'],
    ['((?!dev).)*', 'a lookahead that is not at the start'],
    ['a*+', 'a possessive quantifier'],
    ['(?>a)', 'an atomic group'],
    ['[a-z&&[^b]]', 'a class intersection'],
    ['[[:alpha:]]', 'a class inside a class'],
    ['(?x)a b', 'the flag (?x)'],
    ['\\v', 'the escape \\v'],
    ['\\p{IsLatin}', 'the character property \\p{IsLatin}'],
    ['(^|a){2}', 'an anchor or boundary under a count'],
    ['a{2}{3}', 'a count after a quantifier'],
    ['{2}a', 'a count with nothing to repeat'],
    ['a{1001}', 'a count above 1000'],
    ['('.repeat(5000), 'groups nested over 100 deep'],
  ])('refuses by name, case %#', (source, construct) => {
    expect(problemWithJavaPattern(source)).toContain(`uses ${construct}`);
  });

  it.each([
    '*-dev',
    'a{,2}',
    'a{3,2}',
    '(?P<x>a)',
    '(a',
    'a)',
    '[a',
    '[z-a]',
    '\\_\\y',
    'a\\',
    '(?<x>a)(?<x>b)',
  ])('refuses %s, as Java does', (source) =>
    expect(problemWithJavaPattern(source)).toMatch(/^is not a Java regular expression: /),
  );

  it('refuses counts that multiply beyond reason', () => {
    expect(problemWithJavaPattern('(a{1000}){1000}')).toBe('is too large, or repeats too much');
  });

  it('answers where backtracking never would', () => {
    expect(javaPattern('(?!(a+)+b)(a|aa)*c')('a'.repeat(500))).toBe(false);
  });

  it('either names a problem or matches, whatever the text', () => {
    const source = fc.string({ unit: fc.constantFrom(...'ab1()[]{}?*+|\\^$-,&!<:iQE.') });
    const holds = (text) =>
      problemWithJavaPattern(text) !== undefined || typeof javaPattern(text)('ab') === 'boolean';
    fc.assert(fc.property(source, holds), { seed: 1, numRuns: 1000 });
  });
});
