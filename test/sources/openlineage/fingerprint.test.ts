import { expect, test } from 'vitest';
import { readEvent } from '../../../src/sources/openlineage/events/event.js';
import { fingerprintOf } from '../../../src/sources/openlineage/events/fingerprint.js';
import { Normalizer } from '../../../src/sources/openlineage/events/normalize.js';
import { Patterns, Repeats } from '../../../src/sources/openlineage/events/repeats.js';
import { definitionOf, plain } from '../../support/catalog.js';
import { bytesOf, dataset, DAY, runEvent } from '../../support/events.js';

const fingerprint = (event) => fingerprintOf(readEvent(plain(event)));

test('a failure, and each error that it gives, has a fingerprint of its own', () => {
  const events = [
    ...['COMPLETE', 'FAIL', 'ABORT'].map((type) => runEvent({ type })),
    runEvent({ type: 'FAIL', runFacets: { errorMessage: { message: 'No space left' } } }),
    runEvent({ runFacets: { extractionError: { failedTasks: 1 } } }),
  ];
  expect(new Set(events.map(fingerprint)).size).toBe(events.length);
});

test('of the facets that order jobs, only the jobs count', () => {
  const ofRun = (runId, upstream, other = 'extract') =>
    fingerprint(
      runEvent({
        runFacets: {
          airflow: { dagRun: { run_id: runId }, task: { task_id: 'load', upstream_task_ids: upstream } },
          jobDependencies: { upstream: [{ job: { namespace: 'etl', name: other }, run: { runId } }] },
        },
      }),
    );
  expect(ofRun(1, "['a', 'b']")).toBe(ofRun(2, "['b', 'a']"));
  expect(ofRun(1, "['a', 'b']")).not.toBe(ofRun(1, "['a']"));
  expect(ofRun(1, "['a']")).not.toBe(ofRun(1, "['a']", 'clean'));
});

const BIGQUERY_COPY = {
  facets: { sql: { query: 'INSERT INTO d.b (id) SELECT id FROM d.a' } },
  inputs: [dataset('bigquery', 'p.d.a')],
  outputs: [dataset('bigquery', 'p.d.b')],
};

test.each([
  ['a date in its name', (day) => ({ job: `load_2026-03-0${day}` })],
  ['a query id for a name', (day) => ({ ...BIGQUERY_COPY, job: `2026030${day}_080000_00001_k7d2m` })],
  ['column lineage from its SQL', () => BIGQUERY_COPY],
])('the next run of a job with %s is not read again', (_, eventOf) => {
  const definition = definitionOf();
  const patterns = new Patterns();
  const factsOn = (day) => {
    const repeats = new Repeats(patterns);
    const sent = {
      bytes: bytesOf(runEvent({ at: (day - 2) * DAY + 5, ...eventOf(day) })),
      sentAt: Date.now(),
    };
    const { facts } = new Normalizer(definition).judge(sent, [definition], repeats);
    repeats.remember({ offsetOf: () => 0, partitionOf: () => 0 });
    return { isRead: facts.length > 0, isRepeat: repeats.repetitions().length > 0 };
  };
  expect([factsOn(2), factsOn(3)]).toEqual([
    { isRead: true, isRepeat: false },
    { isRead: false, isRepeat: true },
  ]);
});
