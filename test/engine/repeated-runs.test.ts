import { expect, test } from 'vitest';
import { withTimes } from '../../src/engine/catalog/keys.js';
import { seenIn, textOf } from '../../src/engine/catalog/times-text.js';
import { Intake } from '../../src/engine/intake.js';
import { merge } from '../../src/engine/merge/merge.js';
import { quietAfter, takeSeenAgain } from '../../src/engine/merge/seen-again.js';
import { Outcomes } from '../../src/engine/outcomes.js';
import { MOST_OF_A_KIND } from '../../src/model/bounds.js';
import { currentView } from '../../src/model/current.js';
import { edgeKey } from '../../src/model/edges.js';
import { LINEAGE_REPLACEMENTS } from '../../src/model/runs-in-force.js';
import { Normalizer } from '../../src/sources/openlineage/events/normalize.js';
import { definitionOf } from '../support/catalog.js';
import {
  bytesOf,
  changed,
  DAY,
  dropped,
  file,
  HIVE,
  runEvent,
  schema,
  symlink,
  table,
} from '../support/events.js';
import { repeatedRuns } from '../support/repeated-runs.js';

const seed = Number(process.env.SEED ?? 1);
const scale = Number(process.env.RUNS ?? 1);
const definitions = { a: definitionOf({}, 'a'), b: definitionOf({}, 'b') };
const normalizers = { a: new Normalizer(definitions.a), b: new Normalizer(definitions.b) };

function deliveriesOf(name, ...events) {
  const intake = new Intake(definitions[name], 'a test');
  for (const event of events)
    intake.add(
      0,
      undefined,
      normalizers[name].judge({ bytes: bytesOf(event), sentAt: Date.now() }, [definitions[name]]),
    );
  return intake.deliveries();
}

/** Merge as its stage runs it, with or without the fast path. `published` is what the sinks have been given. */
class Catalog {
  published = new Map();
  fast = [];
  slow = [];
  #written = new Map();
  #times = new Map();
  #contents = [];

  constructor(hasFastPath) {
    this.hasFastPath = hasFastPath;
  }

  subject(id) {
    return withTimes(this.#written.get(id).subject, seenIn(this.#times.get(id).seen));
  }

  /** Gives the ids of the subjects that the facts reached. */
  take(deliveries) {
    const reached = new Set();
    for (let next = deliveries; next.length > 0;) {
      for (const { id } of next.flatMap(({ facts }) => facts)) reached.add(id);
      next = this.#round(next);
    }
    return [...reached];
  }

  #round(deliveries) {
    const received = deliveries.map(({ cause, facts }) => ({
      value: { cause, facts: facts.map((fact) => ({ ...fact, subject: fact.id })) },
    }));
    const writer = {
      offsetOf: (id, hash) => this.#contents.findLastIndex((one) => one.id === id && one.hash === hash),
      partitionOf: () => 0,
    };
    const times = this.hasFastPath ? this.#times : new Map();
    const { moved, passedOn, rest } = takeSeenAgain(received, times, writer, new Outcomes());
    const loud = rest.map(({ value }) => value);
    const ids = loud.flatMap(({ facts }) => facts.map(({ id }) => id)).filter((id) => this.#written.has(id));
    const known = new Map(ids.map((id) => [id, { ...this.#written.get(id), subject: this.subject(id) }]));
    const { updates, followUps } = merge(loud, known, new Outcomes());
    for (const update of updates) {
      const { id, subject, isNews } = update;
      if (isNews) this.published.set(id, subject);
      this.#written.set(id, update);
      this.#times.set(id, { quiet: this.hasFastPath && quietAfter(update, known), seen: textOf([]) });
    }
    this.fast.push(...[...moved.keys()].map((id) => this.published.get(id).ref));
    this.slow.push(...updates.map(({ subject }) => subject.ref));

    for (const { id, statements } of followUps.flatMap(({ facts }) => facts))
      for (const { hash, content } of statements) this.#contents.push({ id, hash, content });
    const restored = ({ fact: { subject, statements } }) => ({
      id: subject,
      statements: statements.map(({ hash, seen, contentAt }) => ({
        hash,
        seen,
        content: this.#contents[contentAt].content,
      })),
    });
    return [
      ...followUps,
      ...Array.from(passedOn, ([definition, relayed]) => ({
        cause: { definition },
        facts: relayed.map(restored),
      })),
    ];
  }
}

/** What any reader would see, apart from which statements an edge comes from. */
function viewsOf(subject) {
  const isOfBoth = new Set(subject.statements.map(({ content }) => content.definition)).size > 1;
  const modes = subject.ref.type === 'job' ? LINEAGE_REPLACEMENTS : ['AUTO'];
  return [['a', 'b'], ...(isOfBoth ? [['a'], ['b']] : [])].flatMap((names) =>
    modes.map((lineageReplacement) => {
      const viewWith = (processLayer) =>
        currentView(
          subject,
          names.map((definition) => ({
            definition,
            lineageReplacement,
            processLayer,
            includeIndirect: true,
          })),
        );
      const { claims, table, entity, edges } = viewWith(true);
      const shown = entity && { ...entity, everStated: entity.everStated.toSorted() };
      return JSON.stringify([
        claims,
        table,
        shown,
        [edges, viewWith(false).edges].map((all) => all.map(edgeKey)),
      ]);
    }),
  );
}

test(
  'with the fast path, the sinks have after each event what they would have without it',
  () => {
    const counts = { job: 0, dataset: 0 };
    // The last three each need a rare condition: failed runs of old lineage, a shared parent, and a forgotten START.
    for (const history of [...Array.from({ length: 5 * scale }, (_, index) => seed + index), 20, 117, 342]) {
      const [fast, slow] = [new Catalog(true), new Catalog(false)];
      const views = new WeakMap();
      const shown = (subject) => views.get(subject) ?? views.set(subject, viewsOf(subject)).get(subject);
      repeatedRuns(history, 60).forEach(([definition, event], index) => {
        const deliveries = deliveriesOf(definition, event);
        for (const id of new Set([...fast.take(deliveries), ...slow.take(deliveries)])) {
          const where = `SEED=${history}, event ${index}, ${slow.published.get(id).ref.name}`;
          expect(shown(fast.published.get(id)), where).toEqual(shown(slow.published.get(id)));
        }
      });
      for (const id of slow.published.keys()) {
        const timesOf = (catalog) => {
          const { lastRun, lastWrite } = currentView(
            catalog.subject(id),
            [{ definition: 'a' }, { definition: 'b' }].map((one) => ({
              ...one,
              processLayer: true,
              includeJobsWithoutDatasets: true,
            })),
          );
          return { lastRun, lastWrite };
        };
        expect(timesOf(fast), `SEED=${history}`).toEqual(timesOf(slow));
      }
      for (const { type } of fast.fast) counts[type] += 1;
    }
    expect(Math.min(counts.job, counts.dataset)).toBeGreaterThan(200);
  },
  120_000 * scale,
);

const wide = table('orders', schema('id', 'total', 'day'));
const lake = file('warehouse/visits', { ...schema('id'), ...symlink(HIVE, 'sales.visits') });
const rewritten = (one) => ({ ...one, facets: { ...one.facets, ...changed('OVERWRITE') } });
const run = (at, job, first, last = first) => [
  runEvent({ at, run: at, job, type: 'START', ...first }),
  runEvent({ at: at + 1, run: at, job, ...last }),
];

test.each([
  [
    'names its output only on completing',
    [],
    (at) => run(at, 'load', { inputs: [wide] }, { inputs: [wide], outputs: [table('b')] }),
  ],
  [
    'reads fewer columns than another writes',
    [],
    (at) => [
      ...run(at, 'load', { outputs: [rewritten(wide)] }),
      ...run(at + 2, 'ship', { inputs: [table('orders', schema('day'))] }),
    ],
  ],
  [
    'reads other columns than the only other reader',
    [],
    (at) =>
      ['id', 'day'].flatMap((column, index) =>
        run(at + index * 2, column, { inputs: [table('orders', schema(column))] }),
      ),
  ],
  [
    'writes a path with a symlink, which another reads without it',
    [],
    (at) => [
      ...run(at, 'load', { outputs: [lake] }),
      ...run(at + 2, 'ship', { inputs: [file('warehouse/visits', schema('id'))] }),
    ],
  ],
  [
    'writes a table that was once dropped',
    run(0, 'drop', { outputs: [dropped(wide)] }),
    (at) => run(at, 'load', { outputs: [wide] }),
  ],
  [
    'read another table until lately',
    run(0, 'load', { inputs: [table('old')] }),
    (at) => run(at, 'load', { inputs: [wide] }),
  ],
  [
    'has failed before',
    [runEvent({ type: 'FAIL', inputs: [wide] })],
    (at) => run(at, 'load', { inputs: [wide] }),
  ],
])('the runs of a job that %s take the fast path', (_, earlier, eventsAt) => {
  const catalog = new Catalog(true);
  for (const event of [...earlier, ...eventsAt(10), ...eventsAt(20)]) catalog.take(deliveriesOf('a', event));
  catalog.slow = [];
  for (const event of eventsAt(30)) catalog.take(deliveriesOf('a', event));
  expect(catalog.slow).toEqual([]);
});

test('a link that has stopped goes on time, although the runs until then take the fast path', () => {
  const catalog = new Catalog(true);
  const inputsAfter = (day, input) => {
    const ids = catalog.take(deliveriesOf('a', ...run(day * DAY, 'load', { inputs: [table(input)] })));
    const job = ids.map((id) => catalog.published.get(id)).find(({ ref }) => ref.type === 'job');
    const rules = { definition: 'a', lineageReplacement: 'AUTO', processLayer: true };
    return currentView(job, [rules]).edges.length;
  };
  inputsAfter(0, 'old');
  expect([0.5, 1, 1.5, 2, 2.5, 3].map((day) => inputsAfter(day, 'new'))).toEqual([2, 2, 2, 2, 2, 1]);
  expect(catalog.fast.filter(({ type }) => type === 'job')).toHaveLength(4);
});

test('a table with more readers than it remembers takes the fast path for all of them', () => {
  const catalog = new Catalog(true);
  const read = (reader, at) => runEvent({ job: `reader ${reader}`, at, inputs: [wide] });
  const ofTable = (deliveries) =>
    deliveries.map(({ cause, facts }) => ({
      cause,
      facts: facts.filter(({ ref }) => ref.type === 'dataset'),
    }));
  const readers = Array.from({ length: MOST_OF_A_KIND + 10 }, (_, reader) => read(reader, reader));
  catalog.take(ofTable(deliveriesOf('a', ...readers)));
  for (const reader of [0, 1, 2]) catalog.take(ofTable(deliveriesOf('a', read(reader, 2000 + reader))));
  expect(catalog.fast).toHaveLength(2);
});
