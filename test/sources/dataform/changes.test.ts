/** The catalog stays true when a project, BigQuery or Dataform changes between crawls. */
import { describe, expect, test } from 'vitest';
import { fromMillis } from '../../../src/model/time.js';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import {
  assertion,
  compilation,
  crawling,
  declaration,
  DENIED,
  full,
  graphOf,
  JOB,
  moveClock,
  notebook,
  operations,
  relation,
  stored,
  writesIn,
} from '../../support/dataform.js';
import { googleSandbox } from '../../support/google.js';
import { clientOf, sandboxTenant } from '../../support/tenant.js';

const people = stored(['id', 'email']);
const users = relation('users', 'SELECT id, email FROM mart.people');
const goneIn = (objects) => objects.filter(({ gone }) => gone).map(({ name }) => name);
const liveFields = (entity) => entity.fields.filter(({ gone }) => !gone).map(({ name }) => name);

describe('a renamed column', () => {
  const renamed = [
    relation('users', 'SELECT id, email AS mail FROM mart.people'),
    relation('letters', 'SELECT mail FROM mart.users'),
  ];

  test('has its lineage before the table is built again, and its old name goes after', async () => {
    const { crawl } = crawling();
    const old = { people, users: people, letters: stored(['email']) };
    await crawl([users, relation('letters', 'SELECT email FROM mart.users')], old);

    const compiled = await crawl(renamed, old);
    const lineage = ['people.email > users.mail', 'people.id > users.id', 'users.mail > letters.mail'];
    expect([compiled.columns, compiled.gaps]).toEqual([lineage, []]);
    expect(liveFields(compiled.entity('users'))).toEqual(['id', 'email', 'mail']);
    expect(writesIn((await crawl(renamed, old)).report)).toBe(0);

    const run = await crawl(renamed, { people, users: stored(['id', 'mail']), letters: stored(['mail']) });
    expect(run.columns).toEqual(lineage);
    expect(goneIn(run.entity('users').fields)).toEqual(['email']);
  });

  test('loses its old name at once where only the SQL gives the columns', async () => {
    const { crawl } = crawling({ capabilities: { bigQueryMetadata: false } });
    await crawl([users]);
    expect(liveFields((await crawl(renamed)).entity('users'))).toEqual(['id', 'mail']);
  });
});

describe('a table that BigQuery no longer has', () => {
  const withLog = [users, operations('note', 'INSERT mart.log SELECT id FROM mart.people')];
  const all = { people, users: people, log: stored(['id']) };

  test('is marked gone though an action reads it, stays so behind a 403, and returns with the table', async () => {
    const { crawl } = crawling();
    const before = await crawl([users], all);
    const without = await crawl([users], { users: people });
    expect([goneIn(without.catalog.entities), without.columns]).toEqual([['people'], []]);
    expect(without.gaps).toEqual(['METADATA_UNAVAILABLE']);
    expect(writesIn((await crawl([users], { users: people })).report)).toBe(0);
    expect(goneIn((await crawl([users], { ...all, people: DENIED })).catalog.entities)).toEqual(['people']);
    expect((await crawl([users], all)).catalog).toEqual(before.catalog);
  });

  test('is marked gone after the last action that named it has been deleted', async () => {
    const { crawl } = crawling();
    await crawl(withLog, all);
    expect(goneIn((await crawl([users], all)).catalog.entities)).toEqual([]);
    expect(goneIn((await crawl([users], { ...all, log: DENIED })).catalog.entities)).toEqual([]);
    expect(goneIn((await crawl([users], { people, users: people })).catalog.entities)).toEqual(['log']);
  });

  test('is not one that is yet to be built, a model, a folder, or one of several date shards', async () => {
    const { crawl } = crawling();
    const shard = relation('day', 'SELECT id FROM mart.events_20260101');
    const model = operations('churn', 'CREATE MODEL mart.churn AS SELECT id FROM mart.people', {
      hasOutput: true,
    });
    const ship = operations(
      'ship',
      "EXPORT DATA OPTIONS(uri='gs://out/a/*.csv') AS SELECT id FROM mart.people",
    );
    const events = { people, 'events_*': people };
    await crawl([users, shard, model, ship], { ...events, events_20260101: people });
    expect(goneIn((await crawl([users, shard], events)).catalog.entities)).toEqual([]);
    expect(goneIn((await crawl([users, shard], { people })).catalog.entities)).toEqual(['events_*']);
  });

  test('waits for approval if most tables seem to have gone at once', async () => {
    const { crawl } = crawling();
    const names = Array.from({ length: 12 }, (_, index) => `source_${index}`);
    const declared = names.map((name) => declaration(name));
    await crawl(declared, Object.fromEntries(names.map((name) => [name, people])));
    const { gaps, catalog } = await crawl(declared, {});
    expect(gaps).toContain('REMOVAL_LIMIT_EXCEEDED');
    expect(goneIn(catalog.entities)).toEqual([]);
  });
});

describe('an assertion', () => {
  const hasEmail = assertion('has_email', 'SELECT id FROM mart.users WHERE email IS NULL');
  const passed = new Map([
    [hasEmail.target, [{ invocation: 'run', at: Date.UTC(2026, 2, 1) * 1000, passed: true }]],
  ]);

  test('is a gap once its SQL no longer fits its table, but not for a table of unknown columns', async () => {
    const { report } = await crawling().crawl(
      [
        relation('users', 'SELECT id, email AS mail FROM mart.people'),
        hasEmail,
        assertion('of_unknown', 'SELECT * FROM mart.users JOIN mart.other USING (id) WHERE flag'),
      ],
      { people, users: people, other: DENIED },
    );
    expect(report.gaps.filter(({ code }) => code === 'LINEAGE_INCOMPLETE')).toMatchObject([
      {
        count: 1,
        subject: expect.stringContaining('has_email'),
        message: expect.stringMatching(/^UNKNOWN_COLUMN/),
      },
    ]);
  });

  test.each([
    ['deleted', []],
    ['renamed', [{ ...hasEmail, target: full('email_is_there') }]],
    ['disabled', [{ ...hasEmail, disabled: true }]],
  ])('that is %s has its check switched off and marked, until it returns', async (_, instead) => {
    const { sandbox } = await sandboxTenant();
    const { crawl, blindata } = crawling({}, clientOf(sandbox.url));
    const stateAfter = async (actions) => {
      const { catalog } = await crawl(actions, { people });
      const { code, gone, results } = catalog.checks.find(({ name }) => name === 'mart.has_email');
      const [{ enabled }] = await collect(blindata.checks.list({ code }));
      return { gone, enabled, results: results.length };
    };
    await stateAfter([compilation([users, hasEmail], { results: passed })]);
    expect(await stateAfter([users, ...instead])).toEqual({ gone: true, enabled: false, results: 1 });
    expect(await stateAfter([users, hasEmail])).toEqual({ gone: undefined, enabled: true, results: 1 });
  });

  test.each([
    ['has errors', compilation([users], { isBroken: true })],
    ['is empty', compilation([])],
    ['has none of the known actions', compilation([notebook('other')])],
    ['is of another repository', compilation([users], { repository: 'other' })],
  ])('is not taken for deleted if the compilation %s', async (_, partial) => {
    const { crawl } = crawling();
    await crawl([users, hasEmail], { people });
    expect(goneIn((await crawl([partial], { people })).catalog.checks)).toEqual([]);
  });
});

describe('with the Google stand-in', () => {
  const SHOP = graphOf(
    { users: 'SELECT id FROM raw.people' },
    { assertions: { sound: 'SELECT id FROM mart.users' } },
  );

  async function crawlingGoogle(configuration = {}) {
    const google = await googleSandbox();
    google.addTable('shop-analytics.raw.people', { fields: ['id'] });
    const repository = google.addRepository({
      id: 'shop',
      graph: SHOP,
      releaseConfigs: ['production', 'staging'],
    });
    const { crawlFrom } = crawling(configuration);
    const crawl = (job = {}) => {
      const reader = google.reader({ ...JOB, ...job });
      return crawlFrom({
        readDataform: () => reader.readDataform(fromMillis(Date.now()), new Map()),
        readTables: (names) => reader.readTables(names),
      });
    };
    return { google, repository, crawl, before: await crawl() };
  }

  test('the actions and checks of a deleted repository are marked gone, and return with it', async () => {
    const { google, repository, crawl, before } = await crawlingGoogle();
    google.removeRepository(repository);
    const { catalog, report } = await crawl();
    expect(catalog.entities.filter(({ role, gone }) => role === 'JOB' && gone)).toHaveLength(4);
    expect([goneIn(catalog.checks), catalog.flows]).toEqual([['mart.sound', 'mart.sound'], []]);
    expect(report.crawl.deleted).toEqual(
      ['production', 'staging'].map((name) => `shop-analytics/europe-west3/shop/${name}`),
    );
    expect(writesIn((await crawl()).report)).toBe(0);

    google.addRepository({ id: 'shop', graph: SHOP, releaseConfigs: ['production', 'staging'] });
    google.addTable('shop-analytics.mart.users', { fields: ['id'] });
    const again = await crawl();
    expect([goneIn([...again.catalog.entities, ...again.catalog.checks]), again.catalog.flows]).toEqual([
      [],
      before.catalog.flows,
    ]);
  });

  test('a deleted release configuration takes only its own actions', async () => {
    const { google, crawl } = await crawlingGoogle();
    google.addRepository({ id: 'shop', graph: SHOP });
    const gone = (await crawl()).catalog.entities.filter(({ gone }) => gone);
    expect(gone.map(({ schema }) => schema.split('/').at(-1))).toEqual(['staging', 'staging']);
  });

  test('where cleanup is to delete those actions, they are retired until it does', async () => {
    const cleanupOptions = { daysFromLastUpdate: 30, physicalEntitiesDeletionEnabled: true };
    const { google, repository, crawl } = await crawlingGoogle({ cleanupOptions });
    const actionsIn = ({ catalog }) => catalog.entities.filter(({ role }) => role === 'JOB');
    google.removeRepository(repository);
    const retired = await crawl();
    expect(actionsIn(retired).map(({ properties }) => properties['dataform.retired'])).toEqual(
      Array(4).fill('true'),
    );
    expect(retired.catalog.flows).toEqual([]);
    moveClock(31);
    expect(actionsIn(await crawl())).toEqual([]);
  });

  test('a 403, an outage and a filter are no proof that a repository is gone', async () => {
    const { google, crawl } = await crawlingGoogle();
    const goneAfter = async (job?) => {
      const { catalog } = await crawl(job);
      google.clearFaults();
      return [...catalog.entities.filter(({ role }) => role === 'JOB'), ...catalog.checks].filter(
        ({ gone }) => gone,
      );
    };
    for (const path of ['/repositories', '/releaseConfigs']) {
      for (const status of [403, 503]) {
        google.addFault({ path, status });
        expect(await goneAfter(), `${status} at ${path}`).toEqual([]);
      }
    }
    expect(await goneAfter({ repositories: { excludePatterns: ['shop'] } })).toEqual([]);
    expect(await goneAfter({ environments: { releaseConfigs: ['production'] } })).toEqual([]);
    expect(await goneAfter({ locations: ['us-central1'] })).toEqual([]);
  });

  test("BigQuery's own policy tags are read, and go when BigQuery drops them", async () => {
    const { google, crawl } = await crawlingGoogle();
    const pii = 'projects/p/locations/eu/taxonomies/1/policyTags/2';
    const tagsWith = async (policyTags) => {
      const address = { name: 'address', type: 'RECORD', fields: [{ name: 'street', policyTags }] };
      google.addTable('shop-analytics.raw.people', { fields: ['id', address] });
      return (await crawl())
        .entity('people')
        .fields.map(({ properties }) => properties?.['dataform.policyTag']);
    };
    expect(await tagsWith({ names: [pii] })).toEqual([undefined, undefined, pii]);
    expect(await tagsWith({})).toEqual([undefined, undefined, undefined]);
  });
});
