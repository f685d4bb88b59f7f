import { describe, expect, test, vi } from 'vitest';
import { BadItem, Triage } from '../../../src/runtime/triage.js';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import { codesIn, namesIn, preview, task } from '../../support/catalog.js';
import { crawling, relation } from '../../support/dataform.js';
import {
  asserted,
  columnLineage,
  dataset,
  datasetEvent,
  from,
  jobEvent,
  runEvent,
  schema,
  table,
} from '../../support/events.js';
import { sandboxPipeline } from '../../support/sandbox-pipeline.js';
import { sandboxTenant } from '../../support/tenant.js';

// The rule counts failures, so the pauses between them can be short here.
vi.mock('node:timers/promises', async (original) => {
  const timers = await original();
  return {
    ...timers,
    setTimeout: (milliseconds, ...rest) => timers.setTimeout(Math.min(milliseconds, 5), ...rest),
  };
});

const QUALITY = { quality: { enabled: true } };
const copy = (input, output, at = 0) =>
  runEvent({
    at,
    job: `to_${output}`,
    facets: { sql: { query: `select n from ${input}` } },
    outputs: [table(output, columnLineage({ n: [from(table(input), 'n')] }))],
  });
const checking = (name) =>
  runEvent({ job: `check_${name}`, inputs: [asserted(table(name), { [`is_${name}`]: true })] });
const EVENTS = [copy('a', 'b'), copy('b', 'odd'), checking('b'), checking('odd')];

const failedIn = ({ gaps }) =>
  gaps.filter(({ code }) => code === 'WRITE_FAILED').map(({ subject }) => subject);

describe('one object that keeps getting a 500', () => {
  test.each([
    ['an entity', { path: '/physicalentities', bodyIncludes: '"name":"odd"' }, 'shop.public.odd'],
    ['a routine', { path: '/systemroutines', bodyIncludes: 'to_odd' }, 'to_odd'],
    ['a flow', { path: '/upload/dataflows', bodyIncludes: 'shop.public.odd.n' }, 'openlineage|etl|to_odd'],
    ['a check', { path: '/import-objects', bodyIncludes: 'is_odd' }, 'check is_odd'],
  ])('is set aside while the others are written: %s', async (_, fault, subject) => {
    const { sandbox, run, catalog } = await sandboxPipeline(QUALITY);
    sandbox.addFault({ ...fault, status: 500 });
    const report = await run(...EVENTS);
    expect(report.status).toBe('ERROR');
    expect(failedIn(report)).toContainEqual(expect.stringContaining(subject));
    expect(codesIn(report)).not.toContain('WRITE_REFUSED');
    const written = await catalog();
    expect(namesIn(written).columns).toContain('a.n > b.n');
    expect(written.checks).toContainEqual(
      expect.objectContaining({ name: 'is_b', results: [expect.anything()] }),
    );

    sandbox.clearFaults();
    expect((await run(...EVENTS)).status).toBe('SUCCESS');
    expect(await catalog()).toEqual((await preview(EVENTS, QUALITY)).catalog);
  });

  test('takes the flows and checks that wait for it along, so that they are tried again too', async () => {
    const { sandbox, run } = await sandboxPipeline(QUALITY);
    sandbox.addFault({ path: '/physicalentities', bodyIncludes: '"name":"odd"', status: 500 });
    const { gaps } = await run(...EVENTS);
    // The entity, the flows of two jobs, and the check.
    expect(gaps.filter(({ code }) => code === 'WRITE_FAILED')).toMatchObject([{ count: 4 }]);
  });

  test('a System', async () => {
    const { sandbox, run, systemNames } = await sandboxPipeline();
    sandbox.addFault({ path: '/systems', bodyIncludes: 'odd', status: 500 });
    const events = ['odd1', 'odd2', 'even'].map((bucket) => datasetEvent(dataset(`s3://${bucket}`, 'file')));
    expect(failedIn(await run(...events))).toHaveLength(2);
    expect(await systemNames()).toEqual([expect.stringContaining('even')]);
  });

  test('a field that has a route of its own', async () => {
    const { sandbox, run, catalog } = await sandboxPipeline();
    sandbox.setQuirks({ ignoreNestedFields: true });
    sandbox.addFault({ path: '/physicalfields', bodyIncludes: 'odd', status: 500 });
    expect(failedIn(await run(datasetEvent(table('t', schema('odd', 'even')))))).toHaveLength(1);
    expect(namesIn(await catalog()).fieldsOf('t')).toEqual(['even']);
  });

  test('a result', async () => {
    const { sandbox, blindata, run, catalog } = await sandboxPipeline(QUALITY);
    await run(checking('b'), checking('odd'));
    const { code } = (await collect(blindata.checks.list())).find(({ name }) => name === 'is_odd');
    sandbox.addFault({ path: '/upload', bodyIncludes: code, status: 500 });
    const later = ['b', 'odd'].map((name) => ({
      ...checking(name),
      ...runEvent({ at: 1, job: `check_${name}`, inputs: checking(name).inputs }),
    }));
    expect(failedIn(await run(...later))).toEqual([expect.stringContaining('is_odd')]);
    expect((await catalog()).checks.map(({ results }) => results.length)).toEqual([2, 1]);
  });

  test('a statement', async () => {
    const { sandbox, blindata } = await sandboxTenant();
    sandbox.addFault({ path: '/statements', bodyIncludes: 'odd', status: 500 });
    const actions = ['odd', 'even'].map((name) => relation(name, 'select 1 as n'));
    const { report, catalog } = await crawling({}, blindata).crawl(actions);
    expect(failedIn(report)).toEqual([expect.stringMatching(/^statement .*odd/)]);
    expect(catalog.statements).toMatchObject([{ name: expect.stringContaining('even') }]);
  });

  test('a flow that cannot be deleted', async () => {
    const { sandbox, blindata, run, catalog } = await sandboxPipeline();
    await run(jobEvent({ inputs: [table('a'), table('b')] }));
    const flow = (await collect(blindata.flows.list())).find(({ name }) => name.startsWith('shop.public.a'));
    sandbox.addFault({ method: 'DELETE', path: flow.uuid, status: 500 });
    expect(failedIn(await run(jobEvent({ at: 1, inputs: [table('c')] })))).toEqual(['openlineage|etl|load']);
    expect(namesIn(await catalog()).tables).toEqual(['a > load', 'c > load']);
  });

  test('an entity that cannot be read', async () => {
    const { sandbox, run, stored } = await sandboxPipeline();
    await run(datasetEvent(table('odd')));
    sandbox.addFault({ path: (await stored('odd')).uuid, status: 500 });
    expect(failedIn(await run(datasetEvent(table('odd', schema('n')), 1)))).toHaveLength(1);
  });

  test.each([1, 20])('%i of them, with no other work', async (count) => {
    const { sandbox, run } = await sandboxPipeline();
    sandbox.addFault({ bodyIncludes: 'odd', status: 500 });
    const events = Array.from({ length: count }, (_, index) => datasetEvent(table(`odd${index}`)));
    expect(
      (await run(...events)).gaps.reduce((sum, gap) => sum + gap.count * +(gap.code === 'WRITE_FAILED'), 0),
    ).toBe(count);
  });
});

test.each([
  ['all calls', [{ status: 500 }]],
  ['all writes', ['POST', 'PUT', 'DELETE'].map((method) => ({ method, status: 500 }))],
  ['all valid writes, as with a read-only database', [{ bodyIncludes: 'name', status: 500 }]],
  ['the route of entities', [{ method: 'POST', path: '/physicalentities', status: 500 }]],
  ['the listing of flows', [{ method: 'GET', path: '/dataflows', status: 500 }]],
  ['the upload of flows', [{ path: '/upload/dataflows', status: 500 }]],
  ['the import of checks', [{ path: '/import-objects', status: 500 }]],
  ...[401, 429, 502, 503, 504].map((status) => [
    `one object with ${status}`,
    [{ bodyIncludes: 'odd', status }],
  ]),
  ['one object with no answer', [{ bodyIncludes: 'odd', status: 500, dropReply: true }]],
])('a failure of %s is an outage, which is waited out', async (_, faults) => {
  const warn = vi.fn();
  const log = { ...task.log, warn, debug: vi.fn(), info: vi.fn() };
  const { sandbox, run, catalog } = await sandboxPipeline(QUALITY, { ...task, log });
  const first = [jobEvent({ job: 'first', inputs: [table('a')] })];
  await run(...first);
  for (const fault of faults) sandbox.addFault(fault);
  const running = (async () => {
    // On Kafka, it is the consumer that repeats a batch.
    for (;;) {
      const report = await run(...EVENTS).catch(() => undefined);
      if (report) return report;
    }
  })();
  const attempts = () => Math.max(0, ...warn.mock.calls.map(([{ attempt }]) => attempt));
  await vi.waitFor(() => expect(attempts()).toBeGreaterThanOrEqual(3), { timeout: 20_000 });
  await vi.waitFor(() => expect(warn.mock.calls.length).toBeGreaterThan(24), { timeout: 20_000 });
  sandbox.clearFaults();
  expect(codesIn(await running)).toEqual([]);
  expect(namesIn(await catalog()).columns).toEqual(['a.n > b.n', 'b.n > odd.n']);
});

describe('triage', () => {
  const failure = new Error('500');
  const suspect = (repeat, control = async () => true) => ({
    repeat,
    control,
    isSuspicious: () => true,
    signal: task.signal,
  });
  const failing = () => Promise.reject(failure);

  test('needs no control call while other items succeed', async () => {
    const triage = new Triage();
    const others = setInterval(() => triage.succeeded(), 1);
    const verdict = await triage
      .examine(
        failure,
        suspect(failing, async () => false),
      )
      .catch((error) => error);
    clearInterval(others);
    expect(verdict).toBeInstanceOf(BadItem);
  });

  test('blames no item while the route fails at random', async () => {
    const triage = new Triage();
    const unlucky = triage.examine(failure, suspect(failing)).catch((error) => error);
    expect(
      await triage.examine(
        failure,
        suspect(async () => 'taken'),
      ),
    ).toBe('taken');
    expect(await unlucky).toBe(failure);
  });
});
