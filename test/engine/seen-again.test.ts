import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withTimes } from '../../src/engine/catalog/keys.js';
import { factsForOthers } from '../../src/engine/merge/follow-ups.js';
import { merge } from '../../src/engine/merge/merge.js';
import { takeSeenAgain } from '../../src/engine/merge/seen-again.js';
import { seenIn, textOf, withSeen } from '../../src/engine/catalog/times-text.js';
import { Outcomes } from '../../src/engine/outcomes.js';
import { currentView } from '../../src/model/current.js';
import { edgeKey } from '../../src/model/edges.js';
import { quietOf } from '../../src/model/quiet/quiet.js';
import { subjectId } from '../../src/model/ref.js';
import { LINEAGE_REPLACEMENTS } from '../../src/model/runs-in-force.js';
import { statement } from '../../src/model/statement.js';
import { RUNS_REMEMBERED } from '../../src/model/sightings.js';
import { join } from '../../src/model/subject.js';
import { DAY } from '../../src/model/time.js';
import { plain } from '../support/catalog.js';

const seed = Number(process.env.SEED ?? 3);
const scale = Number(process.env.RUNS ?? 1);
const ref = { type: 'dataset', namespace: 's3://lake', name: 'a' };
const other = (name) => ({ ...ref, name });
const id = 'subject';

const columns = (...names) => names.map((name) => ({ name }));
const describing = (attributes, more?) => ({ kind: 'description', attributes, ...more });
const linking = (inputs, outputs, more?) => ({
  kind: 'lineage',
  inputs: inputs.map(other),
  outputs: outputs.map((name) => ({ dataset: other(name) })),
  ...more,
});
const COMMON = [
  describing({}),
  describing({ description: 'A' }),
  describing({ description: 'B' }),
  describing({ columns: columns('x') }),
  describing({ columns: columns('x'), description: 'A' }, { spelling: 'A' }),
  describing({ columns: columns('x'), columnsArePartial: true }),
  describing({ columns: columns('y') }),
  describing({ columns: columns('z'), columnsArePartial: true }),
  describing({ columns: null }),
  describing({ description: null }),
  describing({ columns: columns('x') }, { written: true, replaces: true }),
  describing({ columns: columns('x', 'y') }, { written: true }),
  linking(['i'], ['o']),
  linking(['j'], ['o'], { outputs: [{ dataset: other('o'), rewritten: true }] }),
  linking(['j'], ['o']),
  linking(['i'], []),
  linking([], ['o']),
  linking([], []),
];
const RARE = [
  linking(['i'], ['p'], { declared: true }),
  linking(['k'], ['o'], { explicit: true }),
  linking(['i'], ['o'], { withdrawsExplicit: true }),
  linking(['i'], [], { outputs: [{ dataset: other('o'), withdrawsSources: true }] }),
  { kind: 'usage', by: other('job'), columns: ['x', 'w'] },
  { kind: 'link', path: ref, table: other('table') },
  { kind: 'link', path: other('path'), table: ref },
  { kind: 'drop' },
  { kind: 'failure', job: subjectId(ref) },
  { kind: 'activity', job: subjectId(ref) },
  { kind: 'usage', by: other('job'), columns: ['x'], isDated: true },
  { kind: 'removed' },
  { kind: 'retired', part: 'flows' },
  { kind: 'rebuilt', columns: ['v'] },
];
const aContent = fc
  .tuple(
    fc.oneof({ weight: 6, arbitrary: fc.constantFrom(...COMMON) }, fc.constantFrom(...RARE)),
    fc.constantFrom('a', 'a', 'a', 'b'),
  )
  .map(([content, definition]) => ({ ...content, definition }));

/** Time and runs move on, but not in order. Most steps repeat the content of the one before. */
const history = fc
  .tuple(
    fc.array(aContent, { minLength: 2, maxLength: 14, size: 'max' }),
    fc.array(fc.tuple(fc.nat(30), fc.nat(12), fc.nat(2), fc.boolean()), { minLength: 70, maxLength: 70 }),
  )
  .map(([contents, steps]) => {
    let content = contents[0];
    return steps.map(([choice, late, earlierRun, completed], step) => {
      content = contents[choice] ?? content;
      const at = (Math.max(0, step - (late > 8 ? late * 2 : late % 2)) * DAY) / 2;
      const run = `r${step - earlierRun * (late % 3)}`;
      const ofRun = { at, run, completed: completed || undefined };
      if (content.kind === 'usage' && !content.isDated) return statement(content);
      if (content.kind === 'failure') return statement(content, { at, run });
      if (content.kind === 'lineage' && !content.declared) return statement(content, ofRun);
      const job = content.job ?? [undefined, subjectId(ref), 'another'][choice % 3];
      const namesJob = job && ['description', 'usage', 'activity'].includes(content.kind);
      return statement(content, namesJob ? { ...ofRun, job } : { at });
    });
  });

/** What any reader would see, apart from which statements an edge comes from. */
const viewsOf = (subject) =>
  [['a'], ['b'], ['a', 'b']].flatMap((definitions) =>
    LINEAGE_REPLACEMENTS.map((lineageReplacement) => {
      const rules = definitions.map((definition) => ({ definition, lineageReplacement }));
      const { claims, entity, edges } = currentView(subject, rules);
      return { claims, entity, edges: edges.map(edgeKey) };
    }),
  );

function takeShortWay(arrived, times, cause = { definition: 'a' }) {
  const outcomes = new Outcomes();
  const received = [{ value: { cause, facts: [{ subject: id, statements: arrived }] } }];
  // What paths pass on is compared in repeated-runs.test.ts.
  const writer = { offsetOf: () => undefined };
  const { rest } = takeSeenAgain(received, new Map(times && [[id, times]]), writer, outcomes);
  return rest[0].value.facts.length === 0 ? outcomes : undefined;
}

test('what takes the short way would have changed no view on the long way, and leaves the same state', () => {
  const taken = { description: 0, lineage: 0, amongOthers: 0 };
  fc.assert(
    fc.property(history, (statements) => {
      let [known, written, times] = [new Map()];
      for (const one of statements) {
        const outcomes = new Outcomes();
        const facts = [{ id, ref, statements: [one] }];
        const { updates, followUps } = merge([{ cause: { definition: 'a' }, facts }], known, outcomes);
        const before = known.get(id)?.subject;
        known = new Map([...known, ...updates.map((update) => [id, update])]);
        const { subject } = known.get(id);

        const counted = takeShortWay([one], times);
        if (!counted) {
          [written, times] = [
            subject,
            { quiet: quietOf(subject, factsForOthers(subject)), seen: textOf([]) },
          ];
          continue;
        }
        const kind =
          times.quiet.exceptions && one.content.kind === 'lineage' ? 'amongOthers' : one.content.kind;
        if (kind in taken) taken[kind] += 1;
        // When a path's past changes in a part that its table does not get, the table is sent the same past again.
        const pastsSent = factsForOthers(before).map(({ past }) => past && plain(past));
        for (const fact of followUps.flatMap((delivery) => delivery.facts)) {
          expect(fact.statements).toEqual([]);
          expect(pastsSent).toContainEqual(plain(fact.past));
        }
        if (updates.some(({ isNews }) => isNews)) expect(viewsOf(subject)).toEqual(viewsOf(before));
        else expect(JSON.stringify(counted.entries([]))).toBe(JSON.stringify(outcomes.entries([])));
        expect(plain(withTimes(written, seenIn(times.seen)).statements)).toEqual(plain(subject.statements));
      }
    }),
    { seed, numRuns: 100 * scale, endOnFailure: true },
  );
  for (const count of Object.values(taken)) expect(count).toBeGreaterThan(30);
});

const said = (attributes, at) => statement({ ...describing(attributes), definition: 'a' }, { at });
const timesOf = (...statements) => ({ quiet: quietOf(join(ref, statements), []), seen: textOf([]) });

test('A after B goes the long way, and producers that agree take turns on the short one', () => {
  const [a, b, reader] = [{ description: 'A' }, { description: 'B' }, {}];
  const times = timesOf(said(a, 1), said(reader, 2), said(b, 3));
  const isShort = [a, reader, b].map((one) => takeShortWay([said(one, 4)], times) !== undefined);
  expect(isShort).toEqual([false, true, true]);
});

test.each([[{ run: 'batch' }], [{ recheck: 'all' }]])(
  'a fact with the cause %j goes the long way',
  (cause) => {
    expect(takeShortWay([said({}, 2)], timesOf(said({}, 1)), cause)).toBeUndefined();
  },
);

test('the text of the times stays short, and joins as all sightings do', () => {
  const content = { ...linking(['i'], ['o']), definition: 'a' };
  const sightings = Array.from({ length: 500 }, (_, step) => ({
    at: 1000 + ((step * 37) % 500),
    run: `"seen":[${100 + (step % 170)}`,
    completed: step % 3 === 0 || undefined,
  }));
  const first = statement(content, { at: 0, run: 'first' });
  let text = textOf([]);
  for (const sighting of sightings) {
    text = withSeen(text, [{ hash: first.hash, seen: [sighting] }]);
    expect(seenIn(text)[0].seen.length).toBeLessThan(RUNS_REMEMBERED * 4);
  }
  expect(plain(withTimes(join(ref, [first]), seenIn(text)))).toEqual(
    plain(join(ref, [first, statement(content, ...sightings)])),
  );
});
