import fc from 'fast-check';
import { expect, test } from 'vitest';
import { slicesOf, subjectsOf } from '../../src/engine/merge/slices.js';

const factsOf = (subject, received) =>
  received.flatMap(({ record, value }) =>
    value.facts.filter((fact) => fact.subject === subject).map((fact) => [record, value.cause, fact]),
  );

test('each subject is in one slice, with all its facts in their order, and only the last slice is short', () => {
  const records = fc.array(fc.array(fc.constantFrom(...'abcdefghij')));
  fc.assert(
    fc.property(records, fc.integer({ min: 1, max: 5 }), (named, size) => {
      const received = named.map((subjects, offset) => ({
        record: { offset },
        value: { cause: { run: `run ${offset}` }, facts: subjects.map((subject, at) => ({ subject, at })) },
      }));
      const slices = slicesOf(received, size);

      expect(slices.flatMap(subjectsOf).sort()).toEqual(subjectsOf(received).sort());
      for (const slice of slices) {
        if (slice === slices.at(-1)) expect(subjectsOf(slice).length).toBeLessThanOrEqual(size);
        else expect(subjectsOf(slice)).toHaveLength(size);
        for (const subject of subjectsOf(slice))
          expect(factsOf(subject, slice)).toEqual(factsOf(subject, received));
      }
    }),
    { seed: 18 },
  );
});
