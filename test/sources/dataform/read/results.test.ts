import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DAY } from '../../../../src/model/time.js';
import { googleSandbox } from '../../../support/google.js';
import { crawl, full, gapsOf, graphOf, hoursAgo, NOW, PLACE } from './graphs.js';

const LABEL = `${PLACE}/shop/production`;
const graph = graphOf(['orders'], ['unique']);
const micros = (hours) => hoursAgo(hours).getTime() * 1000;

/** A repository, and crawls of it that keep their mark as the crawler does. */
async function shop(job = {}, options = {}) {
  const google = await googleSandbox(options);
  const repository = google.addRepository({ id: 'shop', graph });
  const marks = new Map();
  const run = (hours, more = {}) =>
    repository.invoke({ releaseConfig: 'production', startedAt: hoursAgo(hours), ...more });
  async function next(startedAt = NOW) {
    const reading = await crawl(google, job, marks, startedAt);
    const production = reading.compilations.at(-1);
    if (production.mark) marks.set(LABEL, production.mark);
    const imported = production.results?.get(full('unique'))?.map(({ invocation }) => invocation) ?? [];
    return { ...reading, ...production, imported };
  }
  return { google, repository, run, next };
}

describe('assertion results', () => {
  test('bad data fails, a broken query fails with a gap, and what did not run is nothing', async () => {
    const { run, next } = await shop();
    const outcomes = [
      'SUCCEEDED',
      'BAD_DATA',
      { failureReason: 'Assertion failed: query returned 3 row(s).' },
    ];
    const ids = outcomes.map((unique, index) => run(20 - index, { outcomes: { unique } }));
    const broken = run(9, { outcomes: { unique: 'BROKEN_QUERY' } });
    for (const unique of ['SKIPPED', 'DISABLED', 'CANCELLED', 'PENDING'])
      run(5, { outcomes: { orders: 'BROKEN_QUERY', unique } });
    const { results, gaps } = await next();
    expect([...results]).toEqual([
      [
        full('unique'),
        [
          ...ids.map((invocation, index) => ({ invocation, at: micros(20 - index), passed: index === 0 })),
          { invocation: broken, at: micros(9), passed: false },
        ],
      ],
    ]);
    expect(gaps).toEqual([
      {
        code: 'ASSERTION_NOT_EVALUATED',
        subject: full('unique'),
        message: expect.stringContaining(`${broken}: Query error: Unrecognized name`),
      },
    ]);
  });

  test.each([false, true])(
    'the first import looks back, and later ones add (filter refused: %s)',
    async (refusesFilters) => {
      const { google, run, next } = await shop(
        { quality: { firstImportLookbackDays: 2 } },
        { refusesFilters },
      );
      const [, recent] = [run(49), run(47)];
      expect(await next()).toMatchObject({ imported: [recent], gaps: [] });
      google.resetCalls();
      expect((await next()).imported).toEqual([]);
      expect(google.calls().byRoute['GET workflowInvocations.query']).toBeUndefined();
      const later = run(-1);
      expect((await next(NOW + 30 * DAY)).imported).toEqual([later]);
    },
  );

  test('come from the runs of the environment alone, of earlier and expired compilations too', async () => {
    const { repository, run, next } = await shop();
    const expired = run(9);
    repository.compilations.clear();
    repository.release('production', graph);
    const earlier = run(8);
    repository.release('production', graph);
    repository.release('dev', graph);
    run(7, { releaseConfig: 'dev' });
    for (const source of [{}, { workspace: 'mine' }, { userScoped: true }])
      repository.invoke({ compilation: repository.compile(graph, source), startedAt: hoursAgo(6) });
    expect(await next()).toMatchObject({ imported: [expired, earlier], gaps: [] });
  });

  test('many compilations are listed instead of being asked for one by one', async () => {
    const { google, repository, run, next } = await shop();
    const ids = Array.from(
      { length: 30 },
      (_, hour) => (repository.release('production', graph), run(40 - hour)),
    );
    expect((await next()).imported).toEqual(ids);
    expect(google.calls().byRoute['GET compilationResults.get']).toBe(5);
  });

  test('are not read with qualityChecks off', async () => {
    const { google, run, next } = await shop({ capabilities: { qualityChecks: false } });
    run(1);
    expect(Object.keys((await next()).compilations[0])).toEqual([
      'environment',
      'defaultProject',
      'actions',
      'isBroken',
    ]);
    expect(google.calls().byRoute['GET workflowInvocations.list']).toBeUndefined();
  });

  test('no more invocation requests start in a minute than the limit allows', async () => {
    const times = [];
    const observe = ({ request }) =>
      request.path.includes('/workflowInvocations') && times.push(google.clock.now());
    const { google, run, next } = await shop({ limits: { invocationRequestsPerMinute: 3 } }, { observe });
    for (let hours = 1; hours <= 5; hours += 1) run(hours);
    await next();
    expect(times.map((time) => (time - times[0]) / 60_000)).toEqual([0, 0, 0, 1, 1, 1, 2, 2]);
  });
});

describe('the mark', () => {
  test('waits for a run that ends after later ones', async () => {
    const { run, next } = await shop();
    const slow = run(30, { state: 'RUNNING' });
    const quick = run(2);
    expect(await next()).toMatchObject({ imported: [quick], mark: { since: micros(30), done: [quick] } });
    run(30, { id: slow });
    expect(await next()).toMatchObject({ imported: [slow], mark: { since: micros(3), done: [quick] } });
  });

  test('leaves the runs beyond maxInvocationsQueriedPerEnvironment to later crawls', async () => {
    const { run, next } = await shop({ limits: { maxInvocationsQueriedPerEnvironment: 2 } });
    const ids = [40, 30, 20, 10].map((hours) => run(hours));
    expect(await next()).toMatchObject({
      imported: ids.slice(2),
      gaps: [
        { code: 'RUNS_LIMITED', message: expect.stringContaining('maxInvocationsQueriedPerEnvironment') },
      ],
    });
    expect(await next()).toMatchObject({ imported: ids.slice(0, 2), gaps: [] });
  });

  test('gives up, with one gap, the runs beyond maxInvocationsPerRepository', async () => {
    const { run, next } = await shop({ limits: { maxInvocationsPerRepository: 2 } });
    const ids = [0.4, 0.3, 0.2, 0.1].map((hours) => run(hours));
    expect(await next()).toMatchObject({
      imported: ids.slice(2),
      gaps: [{ code: 'RUNS_LIMITED', message: expect.stringContaining('maxInvocationsPerRepository') }],
    });
    expect(await next()).toMatchObject({ imported: [], gaps: [] });
  });

  test('stays if a capped listing turns out not to be newest first', async () => {
    const { run, next } = await shop({ limits: { maxInvocationsPerRepository: 2 } });
    for (const [id, hours] of Object.entries({ c: 30, b: 10, a: 20 })) run(hours, { id });
    expect((await next()).mark).toEqual({ since: NOW - 7 * DAY, done: ['b', 'c'] });
  });

  test.each([
    ['the listing is denied', (google) => google.deny({ path: '/workflowInvocations' })],
    ['one run is denied', (google, id) => google.deny({ path: id })],
    ['one run is throttled', (google, id) => google.throttle({ path: id })],
  ])('brings a later crawl back when %s', async (_, arrange) => {
    const { google, run, next } = await shop();
    const ids = [run(160), run(2)];
    arrange(google, ids[0]);
    const first = await next();
    expect([gapsOf(first), first.blindSpots, first.isBroken]).toEqual([
      [`RUNS_UNREADABLE ${LABEL}`],
      [],
      false,
    ]);
    google.clearFaults();
    expect([...(await next(NOW + 5 * DAY)).imported, ...first.imported]).toEqual(ids);
  });

  test('does not move on a partial listing', async () => {
    const { google, run, next } = await shop();
    const id = run(2);
    google.makeUnreachable({ location: 'europe-west3', path: '/workflowInvocations' });
    expect(await next()).toMatchObject({
      mark: { since: NOW - 7 * DAY, done: [id] },
      gaps: [{ code: 'RUNS_UNREADABLE' }],
    });
  });

  test('keeps the results of an assertion that a broken compilation lacks', async () => {
    const { repository, run, next } = await shop();
    const id = run(30);
    const graphErrors = { compilationErrors: [{ message: 'Unexpected token' }] };
    repository.release('production', graphOf(['orders'], ['other'], { graphErrors }));
    expect((await next()).imported).toEqual([]);
    repository.release('production', graph);
    expect((await next()).imported).toEqual([id]);
  });

  test('has every run imported exactly once, whatever is slow or unreadable, and stays small', async () => {
    const { google } = await shop();
    const job = { locations: ['europe-west3'], limits: { maxInvocationsQueriedPerEnvironment: 2 } };
    const rounds = fc.array(fc.array(fc.constantFrom('plain', 'slow', 'denied'), { maxLength: 3 }), {
      maxLength: 4,
    });
    const property = fc.asyncProperty(rounds, async (plan) => {
      const repository = google.addRepository({ id: 'shop', graph });
      const [started, imported, marks] = [[], [], new Map()];
      for (const kinds of [...plan, ...Array(plan.flat().length).fill([]), []]) {
        google.clearFaults();
        for (const options of started) repository.invoke(options);
        for (const kind of kinds) {
          const options = { startedAt: hoursAgo(100 - 2 * started.length), releaseConfig: 'production' };
          const id = repository.invoke({ ...options, state: kind === 'slow' ? 'RUNNING' : 'SUCCEEDED' });
          if (kind === 'denied') google.deny({ path: id });
          started.push({ ...options, id });
        }
        const [{ results, mark }] = (await crawl(google, job, marks)).compilations;
        imported.push(...(results.get(full('unique')) ?? []).map(({ invocation }) => invocation));
        marks.set(LABEL, mark);
      }
      expect(imported.sort()).toEqual(started.map(({ id }) => id));
      expect(marks.get(LABEL).done.length).toBeLessThanOrEqual(1);
    });
    await fc.assert(property, { seed: 6, numRuns: 12 });
  });
});

describe('last runs', () => {
  const job = { capabilities: { runMetadata: true } };

  test('are of the newest finished run in which each action ran, on every crawl', async () => {
    const { run, next } = await shop(job);
    run(1000);
    run(5, { outcomes: { orders: 'BROKEN_QUERY', unique: 'SKIPPED' } });
    run(1, { state: 'RUNNING' });
    const expected = new Map([
      [full('orders'), { at: micros(5), state: 'FAILED' }],
      [full('unique'), { at: micros(1000), state: 'SUCCEEDED' }],
    ]);
    expect((await next()).lastRuns).toEqual(expected);
    expect((await next(NOW + 20 * DAY)).lastRuns).toEqual(expected);
  });

  test('do not go back in time while older results are caught up with', async () => {
    const { google, run, next } = await shop({ ...job, limits: { maxInvocationsQueriedPerEnvironment: 1 } });
    const [older] = [run(9), run(3)];
    const { lastRuns } = await next();
    expect(google.calls().byRoute['GET workflowInvocations.query']).toBe(1);
    expect(await next()).toMatchObject({ imported: [older], lastRuns });
  });

  test('are unknown, rather than older, behind a run that cannot be read', async () => {
    const { google, run, next } = await shop(job);
    run(9);
    google.deny({ path: run(3) });
    expect(await next()).toMatchObject({ lastRuns: new Map(), gaps: [{ code: 'RUNS_UNREADABLE' }] });
  });
});
