import fc from 'fast-check';
import { expect, test } from 'vitest';
import { QUERIES } from './cases/queries.js';
import { DOUBTS, SCRIPTS } from './cases/scripts.js';
import { analyze, SCHEMAS } from './support.js';

const settings = { seed: Number(process.env.SEED ?? 1), numRuns: 3000 * Number(process.env.RUNS ?? 1) };

const STATEMENTS = Object.values({ ...QUERIES, ...SCRIPTS, ...DOUBTS })
  .flat()
  .map(({ sql }) => sql.match(/`[^`]*`|'[^']*'|\w+|\|>|=>|->|\S/g));
const TOKENS = [
  ...new Set(STATEMENTS.flat()),
  "'",
  '"""',
  '`',
  '/*',
  '\\',
  '\0',
  '\n',
  '\ud800',
  '__proto__',
];
const NAMES = 'id a b c s t u w x k home items tags doc people carts nest sink unseen NULL 1 *'.split(' ');

const statement = fc.constantFrom(...STATEMENTS);

/** Each changes a list of tokens at a position. Swapping names mostly keeps it valid, and so reaches the tracing. */
const mutation = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.constantFrom(...NAMES).map((name) => (tokens, at) => {
      const next = tokens.findIndex((token, index) => index >= at && /^[a-z]/.test(token));
      return next < 0 ? tokens : tokens.with(next, name);
    }),
  },
  fc.constantFrom(...TOKENS).map((token) => (tokens, at) => tokens.toSpliced(at, 0, token)),
  fc.nat(4).map((count) => (tokens, at) => tokens.toSpliced(at, count + 1)),
  fc.constant((tokens, at) => tokens.slice(0, at)),
  fc.tuple(fc.nat(6), fc.constantFrom(1, 2, 400)).map(
    ([length, copies]) =>
      (tokens, at) =>
        [tokens.slice(0, at), Array(copies).fill(tokens.slice(at, at + length + 1)), tokens.slice(at)].flat(
          2,
        ),
  ),
  fc.tuple(statement, fc.nat()).map(([other, from]) => (tokens, at) => [
    ...tokens.slice(0, at),
    ...other.slice(from % other.length),
  ]),
  statement.map((other) => (tokens, at) => tokens.toSpliced(at, 1, '(', ...other, ')')),
  statement.map((other) => (tokens) => ['LOOP', ...other, ';', ...tokens, '; END LOOP']),
);

const mutated = fc
  .tuple(statement, fc.array(fc.tuple(mutation, fc.nat()), { minLength: 1, maxLength: 3 }))
  .map(([tokens, changes]) =>
    changes.reduce((sofar, [change, at]) => change(sofar, at % (sofar.length || 1)), tokens).join(' '),
  );

function expectSound(sql, schemas) {
  const { edges, reads, writes, problems } = analyze(sql, { schemas });
  const isStray = ({ from, to }) =>
    !reads.includes(from.table) || !writes.includes(to.table) || !from.column || !to.column;
  expect(edges.filter(isStray)).toEqual([]);
  expect(problems.filter(({ offset }) => !(offset >= 0 && offset <= sql.length))).toEqual([]);
}

test('a mutated statement gives a sound result, with or without schemas', () => {
  fc.assert(fc.property(mutated, fc.constantFrom(SCHEMAS, {}), expectSound), settings);
}, 600_000);

test('so does any text', () => {
  const text = fc.string({
    unit: fc.oneof(fc.constantFrom(...TOKENS, ' '), fc.string({ unit: 'binary', maxLength: 1 })),
  });
  fc.assert(fc.property(text, fc.constant(SCHEMAS), expectSound), {
    ...settings,
    numRuns: settings.numRuns / 5,
  });
});
