import { describe, expect, test } from 'vitest';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import {
  assertion,
  BUCKET,
  build,
  compilation,
  crawling,
  dataformDefinition,
  declaration,
  DENIED,
  full,
  operations,
  PROJECT,
  relation,
  stored,
  writesIn,
} from '../../support/dataform.js';
import { dataset, documented, runEvent, schema } from '../../support/events.js';
import { clientOf, crawl as fill, sandboxTenant } from '../../support/tenant.js';

const RAW = 'shop-raw.sales.orders';
const daily = (more = {}) => relation('daily', `SELECT id, total AS revenue FROM \`${RAW}\``, more);
const BIGQUERY = { [RAW]: stored(['id:INTEGER', 'total:NUMERIC']) };
const systemOf = ({ entity }, name) => entity(name).system;
const forProject = (name, project) => ({
  name,
  additionalProperties: [{ name: 'bigQueryProjectId', value: project }],
});

describe("a project's System", () => {
  const pinned = (pin) => ({
    systems: {
      projectSystems: [{ projectId: 'shop-raw', ...pin }],
      projectSystemNamePattern: 'BQ <projectId>',
    },
  });

  test('is the pinned one, else the one with the property, else the one of the pattern, else new', async () => {
    const systems = [{ name: 'Pinned' }, forProject('Crawled', 'shop-raw'), { name: 'BQ shop-raw' }];
    const chosen = async (configuration, existing) => {
      const { blindata, crawl } = crawling(configuration);
      for (const system of existing) await blindata.systems.create(system);
      const outcome = await crawl([daily()]);
      return [systemOf(outcome, 'orders'), outcome.report.objects.systems.created];
    };
    const unpinned = { systems: { projectSystemNamePattern: 'BQ <projectId>' } };
    expect(await chosen(pinned({ systemName: 'Pinned' }), systems)).toEqual(['Pinned', 2]);
    expect(await chosen(unpinned, systems)).toEqual(['Crawled', 2]);
    expect(await chosen(unpinned, systems.slice(2))).toEqual(['BQ shop-raw', 2]);
    expect(await chosen(unpinned, [])).toEqual(['BQ shop-raw', 3]);
    expect(await chosen(pinned({ systemName: 'Pinned' }), [])).toEqual(['Pinned', 3]);
  });

  test('stops a live crawl if its uuid is unknown, and is planned as new in a dry run', async () => {
    const live = await crawling(pinned({ systemUuid: 'gone' })).crawl([daily()]);
    expect(live.report).toMatchObject({
      status: 'ERROR',
      gaps: [{ code: 'PINNED_SYSTEM_NOT_FOUND', message: 'systems.projectSystems[shop-raw] not found' }],
    });
    expect(live.catalog.entities).toEqual([]);

    const dry = await crawling({ ...pinned({ systemUuid: 'gone' }), outputOptions: {} }).crawl(
      [daily()],
      BIGQUERY,
    );
    expect(dry.report).toMatchObject({ status: 'SUCCESS', objects: { systems: { created: 3 } } });
  });

  test('is the same for events and crawls, whichever come first', async () => {
    const event = runEvent({
      outputs: [
        dataset('bigquery', RAW, { ...schema('id:long'), ...documented('By the event') }),
        dataset('bigquery', full('other')),
      ],
    });
    const actions = [declaration(RAW, { description: 'By Dataform' }), daily()];
    const [a, b] = [crawling(pinned({ systemName: 'Raw' })), crawling(pinned({ systemName: 'Raw' }))];
    await a.send(event);
    await b.crawl(actions, BIGQUERY);
    const outcome = await a.crawl(actions, BIGQUERY);
    expect((await b.send(event)).catalog).toEqual(outcome.catalog);
    expect(outcome.catalog.systems.map(({ name }) => name)).toEqual([
      `BQ ${PROJECT}`,
      'Google Dataform',
      'OpenLineage',
      'Raw',
    ]);
    expect(outcome.entity('orders')).toMatchObject({ system: 'Raw', description: 'By Dataform' });
  });

  test('can be that of a domain-scoped project', async () => {
    const { entity } = await crawling().crawl([
      relation('daily', 'SELECT id FROM `example.com:shop-raw.sales.orders`'),
    ]);
    expect(entity('orders')).toMatchObject({ system: 'example.com:shop-raw', schema: 'sales' });
  });
});

describe('a table', () => {
  const descriptor = {
    description: 'Revenue by day',
    labels: { team: 'finance' },
    columns: [
      { name: 'revenue', description: 'Net', policyTags: ['pii'] },
      { name: 'typo', description: 'Of no column' },
    ],
    partitionBy: 'DATE(day)',
    clusterBy: ['shop', 'id'],
    partitionExpirationDays: 30,
    tableFormat: 'ICEBERG',
    fileFormat: 'PARQUET',
    storageUri: 'gs://lake/daily',
    connection: 'eu.lake',
  };

  test('shows its documentation and settings, and loses those that the project drops', async () => {
    const { crawl } = crawling();
    const table = (await crawl([daily({ descriptor, tags: ['nightly', 'finance'] })], BIGQUERY)).entity(
      'daily',
    );
    expect(table).toMatchObject({
      system: PROJECT,
      schema: 'mart',
      tableType: 'TABLE',
      description: 'Revenue by day',
    });
    expect(table.properties).toMatchObject({
      'dataform.tag': 'finance, nightly',
      'dataform.label': 'team=finance',
      'dataform.partitionBy': 'DATE(day)',
      'dataform.clusterBy': 'shop, id',
      'dataform.partitionExpirationDays': '30',
      'dataform.tableFormat': 'ICEBERG',
      'dataform.fileFormat': 'PARQUET',
      'dataform.storageUri': 'gs://lake/daily',
      'dataform.connection': 'eu.lake',
    });
    expect(table.fields).toMatchObject([
      { name: 'id' },
      { name: 'revenue', description: 'Net', properties: { 'dataform.policyTag': 'pii' } },
    ]);

    const bare = (await crawl([daily()], BIGQUERY)).entity('daily');
    expect(JSON.stringify(bare)).not.toMatch(/dataform\.|description/);
  });

  test('has nested columns and arrays from BigQuery', async () => {
    const items = {
      name: 'items',
      type: 'RECORD',
      mode: 'REPEATED',
      fields: [{ name: 'sku', type: 'STRING', description: 'The article' }],
    };
    const { entity } = await crawling().crawl([declaration(RAW)], {
      [RAW]: stored([items], { type: 'EXTERNAL', description: 'By BigQuery' }),
    });
    expect(entity('orders')).toMatchObject({
      tableType: 'EXTERNAL',
      description: 'By BigQuery',
      fields: [
        { name: 'items', type: 'ARRAY<RECORD>' },
        { name: 'items.sku', type: 'STRING', description: 'The article' },
      ],
    });
  });

  test('is one for a wildcard and its date shards', async () => {
    const { datasets, columns } = await crawling().crawl(
      [
        relation('hits', 'SELECT * FROM `shop-raw.web.events_*`'),
        relation('first', 'SELECT page FROM `shop-raw.web.events_20260101`'),
      ],
      { 'shop-raw.web.events_*': stored(['page']) },
    );
    expect(datasets).toEqual(['events_*', 'first', 'hits']);
    expect(columns).toEqual(['events_*.page > first.page', 'events_*.page > hits.page']);
  });

  test("that a crawler stored is enriched, and people's work on it stays", async () => {
    const { blindata, crawl } = crawling();
    const theirs = {
      description: 'By a steward',
      additionalProperties: [{ name: 'dataform.owner', value: 'finance' }],
    };
    await fill(blindata, forProject('BigQuery', PROJECT), { 'mart.daily': theirs });
    const { catalog, entity } = await crawl([daily({ descriptor })], BIGQUERY);
    expect(catalog.entities.filter(({ name }) => name === 'daily')).toHaveLength(1);
    expect(entity('daily')).toMatchObject({
      system: 'BigQuery',
      tableType: 'BASE_TABLE',
      description: 'By a steward',
      properties: { 'dataform.owner': 'finance', 'dataform.clusterBy': 'shop, id' },
    });
  });
});

describe('columns come', () => {
  const chain = [relation('last', 'SELECT * FROM mart.first'), relation('first', `SELECT * FROM \`${RAW}\``)];
  const crawled = {
    'sales.orders': {
      physicalFields: [
        { name: 'stored', ordinalPosition: 1 },
        { name: 'stored.inner', ordinalPosition: 2 },
      ],
    },
  };

  test('from BigQuery, else from Blindata, and through the SQL to what is not built yet', async () => {
    const withBigQuery = crawling();
    await fill(withBigQuery.blindata, forProject('Raw', 'shop-raw'), crawled);
    expect((await withBigQuery.crawl(chain, BIGQUERY)).fieldsOf('last')).toEqual(['id', 'total']);

    const without = crawling();
    await fill(without.blindata, forProject('Raw', 'shop-raw'), crawled);
    const { fieldsOf, columns, gaps } = await without.crawl(chain, { [RAW]: DENIED });
    expect(fieldsOf('last')).toEqual(['stored', 'stored.inner']);
    expect(columns).toEqual(['first.stored > last.stored', 'orders.stored > first.stored']);
    expect(gaps).toEqual(['METADATA_UNAVAILABLE']);
  });

  test('from the SQL of another repository, and a second crawl finds the same', async () => {
    const { crawl } = crawling({ capabilities: { bigQueryMetadata: false } });
    const found = (columns) => [
      compilation([chain[0]], { repository: 'a' }),
      compilation([relation('first', `SELECT ${columns} FROM \`${RAW}\``)], { repository: 'b' }),
    ];
    expect(await crawl(found('id'))).toMatchObject({
      gaps: [],
      columns: ['first.id > last.id', 'orders.id > first.id'],
    });
    expect(writesIn((await crawl(found('id'))).report)).toBe(0);
    expect((await crawl(found('id, total'))).columns).toContain('first.total > last.total');
  });

  test('from nowhere: a * is then a gap, and not a guess from the columns that lineage named', async () => {
    const { crawl } = crawling({ capabilities: { bigQueryMetadata: false } });
    const actions = [
      declaration(RAW, { columns: [{ name: 'note', description: 'Free text' }] }),
      daily(),
      chain[1],
    ];
    const first = await crawl(actions);
    expect(first.report.gaps).toMatchObject([
      { code: 'LINEAGE_INCOMPLETE', message: expect.stringContaining('UNKNOWN_SCHEMA') },
    ]);
    expect(first.fieldsOf('orders')).toEqual(['id', 'note', 'total']);
    expect(first.tables).toContain(`orders > ${full('first')}`);
    expect((await crawl(actions)).catalog).toEqual(first.catalog);
  });
});

describe('the Dataform System', () => {
  const actions = [
    declaration(RAW),
    daily({ filePath: 'definitions/daily.sqlx', descriptor: { description: 'Revenue by day' } }),
    relation('granted', '', {
      build: build(
        'SELECT 1 AS one',
        [],
        ['GRANT `roles/viewer` ON TABLE mart.granted TO "group:a@example.com"'],
      ),
    }),
    operations('tidy', "DELETE FROM mart.daily WHERE revenue IS NULL -- password='hunter22'"),
    assertion('positive', 'SELECT * FROM mart.daily WHERE revenue < 0'),
  ];

  test('has an entity per action and a routine per script, and a bucket has the statements', async () => {
    const { crawl, blindata } = crawling();
    const { catalog, jobs, entity, datasets } = await crawl(actions, BIGQUERY);
    expect(jobs).toEqual([...['daily', 'granted', 'positive', 'tidy'].map(full), RAW]);
    expect(datasets).toEqual(['daily', 'granted', 'orders']);
    expect(entity(full('daily'))).toMatchObject({
      system: 'Google Dataform',
      schema: `${PROJECT}/europe-west3/sales/production`,
      description: 'Revenue by day',
      properties: {
        'dataform.actionType': 'TABLE',
        'dataform.filePath': 'definitions/daily.sqlx',
        'dataform.environment': 'production',
      },
    });
    expect(catalog.routines.map(({ name }) => name)).toEqual(['granted', 'tidy'].map(full));
    expect(catalog.statements.map(({ bucket, name }) => [bucket, name.split(' ')[0]])).toEqual(
      ['daily', 'granted', 'tidy'].map((name) => [BUCKET, full(name)]),
    );
    expect(catalog.statements[0].text).toBe(
      `CREATE OR REPLACE TABLE \`${full('daily')}\` AS\n${actions[1].build.query}`,
    );
    expect(await collect(blindata.buckets.list())).toMatchObject([
      { name: BUCKET, dataFlowStrategy: 'NONE' },
    ]);
    expect(JSON.stringify(catalog)).not.toContain('hunter22');
  });

  test("catalogs assertions' views and last runs when asked to", async () => {
    const { crawl } = crawling({ capabilities: { assertionViews: true, runMetadata: true } });
    const lastRuns = new Map([[full('daily'), { at: Date.UTC(2026, 2, 2) * 1000, state: 'FAILED' }]]);
    const { entity, columns } = await crawl([compilation(actions, { lastRuns })], BIGQUERY);
    expect(entity('positive').tableType).toBe('VIEW');
    expect(columns).toContain('daily.revenue > positive.revenue');
    expect(entity(full('daily')).properties).toMatchObject({
      'dataform.lastRunAt': '2026-03-02T00:00:00.000Z',
      'dataform.lastRunState': 'FAILED',
    });
    expect(writesIn((await crawl(actions, BIGQUERY)).report)).toBe(0);
  });

  test("switches off the flow creation of a bucket that Blindata's agent left", async () => {
    const { crawl, blindata } = crawling({ queryBucketPattern: '<location> <repository> <environment>' });
    await blindata.buckets.create({
      name: 'europe-west3 sales production',
      description: 'Theirs',
      dataFlowStrategy: 'FIELD',
    });
    await crawl(actions, BIGQUERY);
    expect(await collect(blindata.buckets.list())).toMatchObject([
      { description: 'Theirs', dataFlowStrategy: 'NONE' },
    ]);
  });

  test.each([403, 404, 405])(
    'with the bucket routes answering %i, the flows still go out, and the statements follow later',
    async (status) => {
      const { sandbox } = await sandboxTenant();
      const { crawl } = crawling({}, clientOf(sandbox.url));
      sandbox.addFault({ path: '/query-parser/', status });
      const refused = await crawl(actions, BIGQUERY);
      expect(refused.report).toMatchObject({
        status: 'WARNING',
        gaps: [{ code: 'QUERY_BUCKET_REFUSED', subject: BUCKET }],
      });
      expect(refused.columns).toEqual(['orders.id > daily.id', 'orders.total > daily.revenue']);

      sandbox.clearFaults();
      expect((await crawl(actions, BIGQUERY)).catalog).toEqual(
        (await crawling().crawl(actions, BIGQUERY)).catalog,
      );
    },
  );
});

test('events and two jobs that speak differently of one table do not take turns at rewriting it', async () => {
  const { crawl, send, pipeline } = crawling();
  const team = dataformDefinition({}, 'team');
  pipeline.tenant.definitions.push(team);
  const round = async () => [
    await crawl([declaration(RAW, { description: 'One' })], BIGQUERY),
    await crawl(
      [compilation([declaration(RAW, { description: 'Another' })], { repository: 'team' })],
      BIGQUERY,
      {},
      team,
    ),
    await send({
      ...runEvent({ outputs: [dataset('bigquery', RAW, schema('total:decimal', 'id:INT64'))] }),
      eventTime: new Date(Date.now() + 1).toISOString(),
    }),
  ];
  await round();
  expect((await round()).map(({ report }) => writesIn(report))).toEqual([0, 0, 0]);
});
