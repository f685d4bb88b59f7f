import { expect, test } from 'vitest';
import { isNews } from '../../../src/model/report.js';
import { readEvent } from '../../../src/sources/openlineage/events/event.js';
import { fingerprintOf } from '../../../src/sources/openlineage/events/fingerprint.js';
import { columnLineage, datasetEvent, from, jobEvent, runEvent, table } from '../../support/events.js';
import { by, consoleOf } from './support.js';

const copyOf = (source) => table('out', columnLineage({ id: [from(table(source), 'id')] }));
const copy = (source, at) => runEvent({ at, inputs: [table(source)], outputs: [copyOf(source)] });
const ofJob = ({ pipeline }) =>
  [...pipeline.subjects.values()].find(({ subject }) => subject.ref.type === 'job');

test('each edge has the producers that stated it, and no other of its job', async () => {
  const { graph } = await consoleOf([
    [by('spark', copy('a', 0)), by('airflow', copy('b', 1)), by(undefined, copy('c', 2))],
  ]);
  const { 'load > out': shared, ...own } = graph('out', { open: 'all' }).producers;
  expect(shared.toSorted()).toEqual(['airflow', 'spark']);
  expect(own).toEqual({
    'a > load': ['spark'],
    'b > load': ['airflow'],
    'c > load': [],
    'a.id > out.id': ['spark'],
    'b.id > out.id': ['airflow'],
    'c.id > out.id': [],
  });
});

test('a dataset that states its own lineage has its producer too, with no secret', async () => {
  const { graph } = await consoleOf([
    [by('https://ci:hunter2@git.internal/views', datasetEvent(copyOf('a')))],
  ]);
  expect(graph('out').producers).toEqual({ 'a > out': ['https://***@git.internal/views'] });
});

test('a first producer, or a new version of it, writes nothing and is shown first', async () => {
  const { reports, graph } = await consoleOf(
    [undefined, 'v1', 'v2'].map((producer, at) => [by(producer, copy('a', at))]),
  );
  expect(reports.map(isNews)).toEqual([true, false, false]);
  expect(graph('out').producers['a > load']).toEqual(['v2', 'v1']);
});

test('an event of another producer is no repeat', () => {
  const [first, second] = ['v1', 'v2'].map((producer) =>
    fingerprintOf(readEvent(by(producer, copy('a', 0)))),
  );
  expect(first).not.toBe(second);
});

test("versions and declarations do not pile up, and an old edge's producer is not forgotten", async () => {
  const many = (count, event) => Array.from({ length: count }, (_, at) => by(`v${at}`, event(at + 1)));
  const declared = (at) => jobEvent({ at, inputs: [table(`t${at}`)] });
  for (const event of [(at) => copy('b', at), declared]) {
    const [few, more] = await Promise.all([12, 40].map((count) => consoleOf([many(count, event)])));
    expect(ofJob(more).subject.statements.length).toBe(ofJob(few).subject.statements.length);
  }
  const { graph } = await consoleOf([[by('first', copy('a', 0)), ...many(40, (at) => copy('b', at))]]);
  expect(graph('out').producers['a > load']).toEqual(['first']);
});
