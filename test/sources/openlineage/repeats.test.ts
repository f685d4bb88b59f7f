import fc from 'fast-check';
import { expect, test } from 'vitest';
import { subjectId } from '../../../src/model/ref.js';
import { join } from '../../../src/model/subject.js';
import { readEvent } from '../../../src/sources/openlineage/events/event.js';
import { fingerprintOf } from '../../../src/sources/openlineage/events/fingerprint.js';
import { Normalizer } from '../../../src/sources/openlineage/events/normalize.js';
import { Patterns, Repeats } from '../../../src/sources/openlineage/events/repeats.js';
import { anEvent } from '../../support/arbitrary-events.js';
import { definitionOf, plain } from '../../support/catalog.js';
import {
  asserted,
  bytesOf,
  changed,
  documented,
  dropped,
  minute,
  runEvent,
  table,
} from '../../support/events.js';

const seed = Number(process.env.SEED ?? 5);
const scale = Number(process.env.RUNS ?? 1);
const definition = definitionOf({ ignoredNamespaces: ['snowflake://*'], quality: { enabled: true } });
const normalizer = new Normalizer(definition);
const sent = (event) => ({ bytes: bytesOf(event), sentAt: Date.now(), origin: 'a test' });
/** A name's omission is given only the first time, whichever way the event is read. */
const judge = (event, repeats?) => ({ ...normalizer.judge(event, [definition], repeats), omissions: [] });
const fingerprint = (event) => fingerprintOf(readEvent(plain(event)));

/** Takes each event as a stretch of its own, and gives what merge would make of each, with its gaps. */
function normalize(events, patterns?) {
  const topic = [];
  const offsetOf = (subject, hash) => {
    const offset = topic.findIndex((one) => one.subject === subject && one.statement.hash === hash);
    return offset < 0 ? undefined : offset;
  };
  let spared = 0;
  const outcomes = events.map((event) => {
    const repeats = patterns && new Repeats(patterns);
    const { facts = [], ...verdict } = judge(sent(event), repeats);
    const stated = facts.flatMap(({ ref, statements }) =>
      statements.map((statement) => ({ subject: subjectId(ref), statement })),
    );
    topic.push(...stated);
    for (const { fact } of repeats?.repetitions() ?? []) {
      spared += 1;
      for (const { contentAt, seen } of fact.statements)
        stated.push({ subject: fact.subject, statement: { ...topic[contentAt].statement, seen } });
    }
    repeats?.remember({ offsetOf, partitionOf: () => 0 });
    const timed = stated
      .filter(({ statement }) => statement.seen.length > 0)
      .map(({ subject, statement }) =>
        JSON.stringify([subject, join(undefined, [statement]), statement.seen]),
      );
    return { ...verdict, timed: timed.sort() };
  });
  return { outcomes, contents: new Set(topic.map((one) => one.subject + one.statement.hash)), spared };
}

const parent = (run, name = 'dag') => ({ parent: { run: { runId: run }, job: { namespace: 'etl', name } } });
const rich = [
  runEvent({ inputs: [table('a')], outputs: [table('b', changed('OVERWRITE'))] }),
  runEvent({ inputs: [asserted(table('a'), { 'not_null id': true })], runFacets: parent('p') }),
  runEvent({ outputs: [dropped(table('a')), table('b', { schema: { fields: 7 } })] }),
];

/** The event with the value at one of its paths replaced. */
function altered(event, choice, value) {
  const copy = plain(event);
  const places = [];
  const visit = (object) =>
    Object.entries(object).forEach(([key, inner]) => {
      places.push([object, key]);
      if (inner && typeof inner === 'object') visit(inner);
    });
  visit(copy);
  const [object, key] = places[choice % places.length];
  object[key] = value;
  return copy;
}

test('a repeat gives the facts and gaps that reading it in full gives, however little it differs', () => {
  const variant = fc.record({
    at: fc.nat(50),
    type: fc.constantFrom('START', 'COMPLETE', 'FAIL'),
    change: fc.option(fc.tuple(fc.nat(), fc.constantFrom('x', '', 1, '1', true, null, [], {}, undefined)), {
      freq: 3,
    }),
  });
  let spared = 0;
  fc.assert(
    fc.property(
      fc.oneof(anEvent, fc.constantFrom(...rich)),
      fc.array(variant, { minLength: 8, maxLength: 12 }),
      (base, variants) => {
        const events = variants.map(({ at, type, change }) => {
          const run = base.run && { ...base.run, runId: `run ${at}` };
          const event = { ...base, eventTime: minute(at), eventType: type, run };
          return change ? altered(event, ...change) : event;
        });
        const [fast, slow] = [normalize(events, new Patterns()), normalize(events)];
        expect([fast.outcomes, fast.contents]).toEqual([slow.outcomes, slow.contents]);
        spared += fast.spared;
      },
    ),
    { seed, numRuns: 150 * scale },
  );
  expect(spared).toBeGreaterThan(500);
});

test('so does one that comes before the first of its kind is published', () => {
  fc.assert(
    fc.property(fc.oneof(anEvent, fc.constantFrom(...rich)), (base) => {
      const repeats = new Repeats(new Patterns());
      for (const [at, eventType] of ['START', 'COMPLETE', 'COMPLETE', 'START'].entries()) {
        const event = sent({ ...base, eventTime: minute(at), eventType, run: base.run && { runId: at } });
        expect(judge(event, repeats)).toEqual(judge(event));
      }
    }),
    { seed, numRuns: 40 * scale },
  );
});

test('what changes with every run leaves the fingerprint as it is', () => {
  const ofRun = (at, type) =>
    runEvent({
      at,
      type,
      runFacets: { ...parent(`parent ${at}`), nominalTime: { nominalStartTime: minute(at) } },
      facets: { sql: { _producer: `version ${at}`, query: 'select 1' } },
      outputs: [{ ...table('a', { version: { datasetVersion: at } }), outputFacets: { statistics: { at } } }],
    });
  expect(fingerprint(ofRun(1, 'START'))).toBe(fingerprint(ofRun(2, 'COMPLETE')));
});

test('any other value has another fingerprint, also in long text and far into a large event', () => {
  const long = 'x'.repeat(2000);
  const large = Array(20_000).fill('column');
  const values = [
    ...['', 'a', 'š', 'Ā', '\u0080', '\u0081', '1', 1, 'null', null, 'true', true, [], {}, [[]], ['']],
    ...[['a', 'b'], ['ab'], ['a\u0081b'], { a: 'b' }, { _producer: 1 }, { _producer: 2 }],
    ...[`${long}\ud800`, `${long}\ud801`, ['a', ...large], ['b', ...large], [...large, 'a'], [...large, 'b']],
  ];
  const all = values.map((value) => fingerprint(runEvent({ facets: documented(value) })));
  expect(new Set(all).size).toBe(values.length);
});

test('the patterns stay within their bound, and an event that is forgotten is read again', () => {
  const patterns = new Patterns(2000);
  const events = Array.from({ length: 30 }, (_, job) =>
    runEvent({ job: `job ${job}`, inputs: [table('a')] }),
  );
  const twice = [...events, ...events.toReversed()];
  const fast = normalize(twice, patterns);
  expect(patterns.size).toBeLessThan(10);
  expect(fast.spared).toBeGreaterThan(0);
  expect(fast.outcomes).toEqual(normalize(twice).outcomes);
});

test('an event whose content did not reach the topic is not pointed to', () => {
  const patterns = new Patterns();
  const repeats = new Repeats(patterns);
  normalizer.judge(sent(runEvent()), [definition], repeats);
  repeats.remember({ offsetOf: () => undefined });
  expect(patterns.size).toBe(0);
});

test('the receiver is given the reason that normalize will give', () => {
  const events = ['{', '[]', runEvent({ namespace: 'other' }), runEvent({ at: 1e8 }), runEvent(), ...rich];
  const reasons = events.map((event) => normalizer.rejectionOf(sent(event)));
  expect(reasons).toEqual(events.map((event) => normalizer.judge(sent(event), [definition]).reason));
  expect(reasons.filter(Boolean)).toHaveLength(4);
});

test('each run keeps its quality results, however many repeat them in one stretch', () => {
  const checking = definitionOf({ quality: { enabled: true } });
  const checker = new Normalizer(checking);
  const tested = (at) => sent(runEvent({ at, inputs: [asserted(table('a'), { 'not_null id': true })] }));
  const patterns = new Patterns();
  const first = new Repeats(patterns);
  const check = checker.judge(tested(0), [checking], first).facts.find(({ ref }) => ref.type === 'check');
  first.remember({ offsetOf: () => 0, partitionOf: () => 0 });

  const later = new Repeats(patterns);
  const times = Array.from({ length: 40 }, (_, index) => index + 1);
  expect(times.flatMap((at) => checker.judge(tested(at), [checking], later).facts)).toEqual([]);
  const { fact, hasEnds } = later.repetitions().find((one) => one.fact.subject === subjectId(check.ref));
  const inFull = times.map((at) =>
    checker.judge(tested(at), [checking]).facts.find(({ ref }) => ref.type === 'check'),
  );
  expect(fact.statements[0].seen).toEqual(inFull.flatMap(({ statements }) => statements[0].seen));
  expect(hasEnds).toBe(true);
});

test('metrics count for the fingerprint only if they are read', () => {
  const measured = (rowCount) =>
    readEvent(plain(runEvent({ inputs: [table('a', { dataQualityMetrics: { rowCount } })] })));
  const differ = (quality) => fingerprintOf(measured(1), quality) !== fingerprintOf(measured(2), quality);
  expect([true, false].map((metricsEnabled) => differ({ enabled: true, metricsEnabled }))).toEqual([
    true,
    false,
  ]);
});
