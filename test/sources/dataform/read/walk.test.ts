import { describe, expect, test } from 'vitest';
import { Action } from '../../../../src/sources/dataform/analysis/action.js';
import { googleSandbox, PROJECT } from '../../../support/google.js';
import { crawl, EVERY_KIND, full, gapsOf, graphOf, hoursAgo, NOW, outline, PLACE, target } from './graphs.js';

const graph = graphOf();

describe('repositories', () => {
  test('are found in every location and page, and come in one order', async () => {
    const google = await googleSandbox();
    for (const id of ['d', 'b', 'c', 'a']) google.addRepository({ id, graph });
    google.addRepository({ id: 'far', location: 'asia-east1', graph });
    google.addRepository({ id: 'scoped', project: 'example.com:my-project', graph });
    const told = [];
    const projects = [PROJECT, 'example.com:my-project', PROJECT];
    const reading = await google
      .reader({ projects }, { tell: (line) => told.push(line) })
      .readDataform(NOW, new Map());
    expect(outline(reading)).toEqual(
      ['scoped', 'far', 'a', 'b', 'c', 'd'].map((id) => `${id}/production: orders`),
    );
    expect(reading).toMatchObject({ gaps: [], skipped: [], blindSpots: [] });
    expect(told.at(-1)).toMatch(/^Read repository 6 of 6: /);
  });

  test('configured locations are read without a listing, and one that is no region is a blind spot', async () => {
    const google = await googleSandbox();
    google.addRepository({ id: 'near', graph });
    google.addRepository({ id: 'far', location: 'us-central1', graph });
    const reading = await crawl(google, { locations: ['europe-west3', 'us'] });
    expect(outline(reading)).toEqual(['near/production: orders']);
    expect(gapsOf(reading)).toEqual([`LOCATION_UNREADABLE ${PROJECT}/us`]);
    expect(reading.blindSpots).toEqual([`${PROJECT}/us could not be read (LOCATION_UNREADABLE)`]);
    expect(google.calls().byRoute['GET locations.list']).toBeUndefined();
  });

  test('a regional endpoint serves its own region alone', async () => {
    const google = await googleSandbox();
    google.addRepository({ id: 'near', graph });
    google.addRepository({ id: 'far', location: 'us-central1', graph });
    google.addFault({ path: '/us-central1', status: 400 });
    const client = google.client({ dataformEndpoint: 'dataform.europe-west3.rep.googleapis.com' });
    const read = (job) => google.reader(job, { google: client }).readDataform(NOW, new Map());
    const reading = await read({});
    expect([outline(reading), reading.gaps]).toEqual([['near/production: orders'], []]);
    expect((await read({ locations: ['us-central1'] })).gaps).toMatchObject([
      { code: 'LOCATION_UNREADABLE', message: "The connection's dataformEndpoint serves only europe-west3" },
    ]);
  });

  test('an unreadable project costs only itself', async () => {
    const google = await googleSandbox();
    google.addRepository({ id: 'a', graph });
    const reading = await crawl(google, { projects: ['closed-project', PROJECT] });
    expect(outline(reading)).toEqual(['a/production: orders']);
    expect(reading.gaps).toMatchObject([
      {
        code: 'PROJECT_UNREADABLE',
        subject: 'closed-project',
        message: expect.stringContaining('403 (PERMISSION_DENIED)'),
      },
    ]);
    expect(reading.blindSpots).toHaveLength(1);
  });

  test('a location that a middle page calls unreachable is a blind spot', async () => {
    const google = await googleSandbox();
    for (const id of ['a', 'b', 'c']) google.addRepository({ id, graph });
    google.makeUnreachable({ location: 'europe-west3' });
    const reading = await crawl(google);
    expect(reading.compilations).toHaveLength(3);
    expect(gapsOf(reading)).toContain(`LOCATION_UNREADABLE ${PLACE}`);
    expect(reading.blindSpots).toContain(`${PLACE} could not be read (LOCATION_UNREADABLE)`);
  });

  test('patterns match the whole id, with its case, and an exclusion wins', async () => {
    const google = await googleSandbox();
    for (const id of ['sales-orders', 'sales-sandbox', 'Sales-eu', 'presales-x', 'hr-people'])
      google.addRepository({ id, graph });
    const repositories = { includePatterns: ['sales-.*', 'hr'], excludePatterns: ['.*-sandbox'] };
    const reading = await crawl(google, { repositories });
    expect(outline(reading)).toEqual(['sales-orders/production: orders']);
    expect(reading.skipped).toEqual(
      ['Sales-eu', 'hr-people', 'presales-x', 'sales-sandbox'].map((id) => ({
        reason: 'FILTERED',
        repository: `${PLACE}/${id}`,
      })),
    );
  });

  test('pipelines are read, and standalone assets are skipped with no call', async () => {
    const google = await googleSandbox();
    const types = ['data_canvas', 'data_preparation', 'notebook', 'sql'];
    for (const id of types) google.addRepository({ id, graph, labels: { 'single-file-asset-type': id } });
    google.addRepository({
      id: 'pipe',
      graph,
      labels: { 'bigquery-workflow': '', 'single-file-asset-type': 'sql' },
    });
    google.addRepository({ id: 'studio', graph, labels: { origin: 'bigquery-studio' } });
    const reading = await crawl(google);
    expect(outline(reading)).toEqual(['pipe/production: orders', 'studio/production: orders']);
    expect(reading.skipped).toEqual(
      types.map((id) => ({ reason: 'STANDALONE_ASSET', repository: `${PLACE}/${id}` })),
    );
    expect(google.calls().byRoute['GET releaseConfigs.list']).toBe(2);
  });

  test('no more than maxParallelism calls are under way', async () => {
    const google = await googleSandbox();
    for (const id of 'abcdef') google.addRepository({ id, graph });
    google.addFault({ path: '/releaseConfigs', delayMs: 50 });
    await crawl(google, { limits: { maxParallelism: 2 } });
    expect(google.calls().peakConcurrency).toBe(2);
  });
});

describe('release configurations', () => {
  async function withReleases() {
    const google = await googleSandbox();
    const repository = google.addRepository({ id: 'shop', graph });
    repository.release('dev', graphOf(['dev_orders']));
    repository.release('paused', graphOf(['old_orders']), { disabled: true });
    return { google, repository };
  }

  test('every enabled one is read, at its live compilation rather than its newest', async () => {
    const { google, repository } = await withReleases();
    repository.compile(graphOf(['rolled_back']), { releaseConfig: 'production' });
    expect(outline(await crawl(google))).toEqual(['shop/dev: dev_orders', 'shop/production: orders']);
  });

  test('a named one is read even if disabled', async () => {
    const { google } = await withReleases();
    const reading = await crawl(google, { environments: { releaseConfigs: ['paused'] } });
    expect(outline(reading)).toEqual(['shop/paused: old_orders']);
  });

  test('a repository with all of them left out is skipped, but one with none falls back', async () => {
    const { google } = await withReleases();
    google.addRepository({ id: 'plain', graph, releaseConfigs: [] });
    const reading = await crawl(google, { environments: { releaseConfigs: ['staging'] } });
    expect(outline(reading)).toEqual(['plain/default: orders']);
    expect(reading.skipped).toEqual([{ reason: 'NO_SELECTED_ENVIRONMENT', repository: `${PLACE}/shop` }]);
  });

  test.each([
    ['has not produced a compilation yet', (repository) => repository.release('production')],
    ['no longer exists', (repository) => repository.compilations.clear()],
    ['no longer exists', (_, google) => google.addFault({ path: ':query', status: 404 })],
    ['is of a workspace', (repository) => repository.release('production', graph, { userScoped: true })],
  ])('one whose compilation %s is broken and empty', async (words, arrange) => {
    const google = await googleSandbox();
    arrange(google.addRepository({ id: 'shop', graph }), google);
    expect(await crawl(google)).toMatchObject({
      compilations: [{ environment: { name: 'production' }, actions: [], isBroken: true }],
      gaps: [
        {
          code: 'NO_COMPILATION_RESULT',
          subject: `${PLACE}/shop/production`,
          message: expect.stringContaining(words),
        },
      ],
      blindSpots: [],
    });
  });

  test.each([
    ['/shop/releaseConfigs', 'shop'],
    ['/shop/compilationResults', 'shop/production'],
  ])('a denial of %s is a blind spot', async (path, subject) => {
    const google = await googleSandbox();
    for (const id of ['shop', 'other']) google.addRepository({ id, graph });
    google.deny({ path });
    const reading = await crawl(google);
    expect(outline(reading)).toEqual(['other/production: orders']);
    expect(gapsOf(reading)).toEqual([`REPOSITORY_UNREADABLE ${PLACE}/${subject}`]);
    expect(reading.blindSpots).toHaveLength(1);
  });

  test('a partial listing of them does not pass for a repository without any', async () => {
    const google = await googleSandbox();
    google.addRepository({ id: 'shop', graph, releaseConfigs: [] });
    google.makeUnreachable({ location: 'europe-west3', path: '/releaseConfigs' });
    const reading = await crawl(google);
    expect(reading).toMatchObject({
      compilations: [],
      skipped: [],
      gaps: [{ code: 'REPOSITORY_UNREADABLE' }],
    });
    expect(reading.blindSpots).toHaveLength(1);
  });
});

describe('the fallback', () => {
  async function withBranches() {
    const google = await googleSandbox();
    const repository = google.addRepository({ id: 'shop' });
    const run = (hours, ...source) =>
      repository.invoke({ compilation: repository.compile(...source), startedAt: hoursAgo(hours) });
    run(900, graphOf(['invoked']));
    run(901, graphOf(['invoked_earlier']));
    repository.compile(graphOf(['compiled']));
    run(2, graphOf(['draft']), { workspace: 'mine' });
    run(1, graphOf(['secret']), { userScoped: true });
    return { google, repository };
  }

  test.each([
    ['INVOCATION_THEN_COMPILATION', ['shop/default: invoked'], []],
    ['COMPILATION', ['shop/default: compiled'], []],
    ['NONE', [], ['NO_SELECTED_ENVIRONMENT']],
  ])('%s never takes a private compilation', async (fallback, environments, reasons) => {
    const { google } = await withBranches();
    const reading = await crawl(google, { environments: { fallback } });
    expect([outline(reading), reading.skipped.map(({ reason }) => reason)]).toEqual([environments, reasons]);
    expect(reading.gaps).toEqual([]);
  });

  test('passes over an invocation whose compilation is gone', async () => {
    const { google, repository } = await withBranches();
    repository.compilations.delete([...repository.compilations.keys()][0]);
    expect(outline(await crawl(google))).toEqual(['shop/default: invoked_earlier']);
  });

  test('with unreadable invocations, takes the newest compilation as no proof of what is gone', async () => {
    const { google } = await withBranches();
    google.deny({ path: '/workflowInvocations' });
    const reading = await crawl(google);
    expect(outline(reading)).toEqual(['shop/default: compiled']);
    expect(reading).toMatchObject({
      compilations: [{ isBroken: true }],
      gaps: [{ code: 'RUNS_UNREADABLE' }],
      blindSpots: [],
    });
  });

  test('names maxCompilationResultsListed when that hides every candidate', async () => {
    const { google } = await withBranches();
    const job = { environments: { fallback: 'COMPILATION' }, limits: { maxCompilationResultsListed: 2 } };
    expect((await crawl(google, job)).gaps).toMatchObject([
      {
        code: 'NO_COMPILATION_RESULT',
        message: expect.stringContaining('newest 2 (limits.maxCompilationResultsListed)'),
      },
    ]);
  });
});

describe('actions', () => {
  const bare = { tags: [], dependencies: [], descriptor: {} };
  const build = (query) => ({ preOperations: [], query, postOperations: [] });

  test('of every kind keep what they say, and nothing that is false or empty', async () => {
    const google = await googleSandbox();
    google.addRepository({ id: 'shop', project: 'host-project', graph: EVERY_KIND });
    const [{ actions, defaultProject, isBroken }] = (await crawl(google, { projects: ['host-project'] }))
      .compilations;
    expect([defaultProject, isBroken]).toEqual([PROJECT, false]);
    expect(actions.map((action) => Action.parse(action))).toStrictEqual(actions);
    expect(actions).toStrictEqual([
      { ...bare, kind: 'DECLARATION', target: full('events_*', 'raw') },
      { ...bare, kind: 'DATA_PREPARATION', target: full('clean'), build: build('FROM x') },
      { ...bare, kind: 'OPERATIONS', target: full('load'), queries: ['one', 'two'], hasOutput: true },
      { ...bare, kind: 'NOTEBOOK', target: full('notes') },
      {
        kind: 'INCREMENTAL_TABLE',
        target: full('orders'),
        filePath: 'definitions/orders.sqlx',
        tags: ['daily'],
        dependencies: [full('events_*', 'raw')],
        build: { preOperations: ['before'], query: 'full', postOperations: ['after'] },
        incrementalBuild: { preOperations: ['before more'], query: 'more', postOperations: [] },
        descriptor: {
          description: 'One row per order',
          labels: { team: 'sales' },
          columns: [{ name: 'buyer.email', description: 'Where to write', policyTags: ['pii'] }],
          partitionBy: 'DATE(at)',
          clusterBy: ['id'],
          partitionExpirationDays: 30,
          requirePartitionFilter: true,
          uniqueKey: ['id'],
          tableFormat: 'ICEBERG',
          fileFormat: 'PARQUET',
          storageUri: 'gs://lake/orders',
          connection: 'DEFAULT',
        },
      },
      { ...bare, kind: 'VIEW', target: full('recent'), build: build('view'), disabled: true },
      { ...bare, kind: 'MATERIALIZED_VIEW', target: full('totals'), build: build('totals') },
      { ...bare, kind: 'ASSERTION', target: full('unique'), build: build('twice'), parent: full('orders') },
    ]);
  });

  async function withActions(extraActions) {
    const google = await googleSandbox();
    google.addRepository({ id: 'shop' }).release('production', graph, { extraActions });
    return crawl(google);
  }

  test('of unknown kinds and with odd details are kept', async () => {
    const relation = {
      relationType: 'CUBE',
      selectQuery: 'q',
      tags: 7,
      tableFormat: 'TABLE_FORMAT_UNSPECIFIED',
    };
    const reading = await withActions([
      { target: target('a'), propertyGraph: {} },
      {
        target: { schema: 'shop', name: 'b' },
        relation: { ...relation, relationDescriptor: { columns: [3, {}] } },
      },
    ]);
    expect(reading.compilations[0].actions.slice(0, 2)).toStrictEqual([
      { ...bare, kind: 'UNKNOWN', target: full('a') },
      { ...bare, kind: 'TABLE', target: full('b'), build: build('q') },
    ]);
    expect([reading.compilations[0].isBroken, reading.gaps]).toEqual([false, []]);
  });

  test('that are malformed break their compilation, and leave the others', async () => {
    const reading = await withActions([
      { relation: {} },
      { target: target('a'), relation: { selectQuery: 5 } },
      'x',
    ]);
    expect(outline(reading)).toEqual(['shop/production: orders']);
    expect(reading).toMatchObject({
      compilations: [{ isBroken: true }],
      gaps: [{ code: 'COMPILATION_ERRORS', message: 'Malformed actions are left out: 3 of 4' }],
    });
  });

  test('of a compilation with errors are given, with the first error', async () => {
    const google = await googleSandbox();
    const compilationErrors = [{ fileName: 'a.sqlx', message: 'Could not resolve "b"' }, { message: 'x' }];
    google.addRepository({ id: 'shop', graph: { ...graph, graphErrors: { compilationErrors } } });
    expect(await crawl(google)).toMatchObject({
      compilations: [{ isBroken: true, actions: [{ target: full('orders') }] }],
      gaps: [{ code: 'COMPILATION_ERRORS', message: '2 errors, the first: a.sqlx: Could not resolve "b"' }],
      blindSpots: [],
    });
  });
});
