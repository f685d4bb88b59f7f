import { expect, test } from 'vitest';
import { currentView } from '../../../src/model/current.js';
import { join } from '../../../src/model/subject.js';
import { Normalizer } from '../../../src/sources/openlineage/events/normalize.js';
import { definitionOf, preview } from '../../support/catalog.js';
import { bytesOf, runEvent, table } from '../../support/events.js';

const definition = definitionOf();
const job = (name) => ({ namespace: 'etl', name });

/** The dependencies of the events' job, with each job as its name. */
function dependenciesAfter(...events) {
  const normalizer = new Normalizer(definition);
  const subject = events
    .flatMap((event) => normalizer.judge({ bytes: bytesOf(event), sentAt: Date.now() }, [definition]).facts)
    .filter(({ ref }) => ref.type === 'job')
    .reduce((known, fact) => join(fact.ref, [...known.statements, ...fact.statements]));
  const { dependencies } = currentView(subject, [{ ...definition.rules, definition: 'etl' }]).entity;
  const names = (jobs) => jobs.map(({ name }) => name);
  return (
    dependencies && {
      ...dependencies,
      upstream: names(dependencies.upstream),
      downstream: names(dependencies.downstream),
    }
  );
}

const task = (at, upstream, downstream, name = 'sales.load') =>
  runEvent({
    at,
    job: name,
    inputs: [table('a')],
    runFacets: {
      airflow: {
        dag: { dag_id: 'sales' },
        task: { task_id: 'load', upstream_task_ids: upstream, downstream_task_ids: downstream },
      },
    },
  });
const depending = (at, side, names, dependency_type?) =>
  runEvent({
    at,
    runFacets: {
      jobDependencies: {
        [side]: names.map((name) => ({ job: job(name), run: { runId: at }, dependency_type })),
      },
    },
  });

test('an Airflow task has the neighbours that its newest run states', () => {
  expect(dependenciesAfter(task(1, "['wait', 'group.extract']", "['old']"), task(2, ['wait'], '[]'))).toEqual(
    {
      upstream: ['sales.wait'],
      downstream: [],
      taskOrder: [],
    },
  );
});

test('a job that only carries the facet of its task has none', () => {
  expect(dependenciesAfter(task(1, "['wait']", '[]', 'sales.load.query.1'))).toBeUndefined();
});

test('a DAG has the order of its tasks', () => {
  const tasks = { b: { downstream_task_ids: ['c'] }, a: { downstream_task_ids: ['c', 'b'] }, c: {} };
  expect(dependenciesAfter(runEvent({ facets: { airflow: { tasks } } })).taskOrder).toEqual([
    { from: 'a', to: 'b' },
    { from: 'a', to: 'c' },
    { from: 'b', to: 'c' },
  ]);
});

test('each side of jobDependencies is replaced by itself, and its jobs lose their dates', () => {
  const events = [
    depending(1, 'upstream', ['old']),
    depending(2, 'upstream', ['extract_2026-03-02']),
    depending(3, 'downstream', ['report']),
    runEvent({ at: 4 }),
  ];
  expect(dependenciesAfter(...events)).toMatchObject({ upstream: ['extract'], downstream: ['report'] });
});

test('the jobs that trigger single runs add up, in any order', () => {
  const names = [...'abcdefghijkl'].map((letter) => `write_${letter}`);
  const events = names.map((name, at) => depending(at, 'upstream', [name], 'IMPLICIT_ASSET_DEPENDENCY'));
  expect(dependenciesAfter(...events).upstream).toEqual(names);
  expect(dependenciesAfter(...events.toReversed()).upstream).toEqual(names);
});

test('a dependency makes no entity and no flow, and a malformed one is a gap', async () => {
  const malformed = runEvent({
    job: 'sales.load',
    runFacets: { jobDependencies: { upstream: [{ job: 1 }] } },
  });
  expect(await preview([task(1, "['wait']", "['report']"), malformed])).toMatchObject({
    jobs: ['sales.load'],
    tables: ['a > sales.load'],
    gaps: ['INVALID_FACET'],
  });
});
