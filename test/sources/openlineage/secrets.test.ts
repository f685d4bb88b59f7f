import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { crawl } from '../../../src/sources/dataform/crawl.js';
import { maskRecord } from '../../../src/engine/dead-letters/mask-record.js';
import { cleanName, cleanText, MAX_SCRIPT_LENGTH, MAX_TEXT_LENGTH } from '../../../src/sql/masking/texts.js';
import { preview, task } from '../../support/catalog.js';
import { compilation, crawling, dataformDefinition, operations } from '../../support/dataform.js';
import {
  asserted,
  columnLineage,
  dataset,
  documented,
  from,
  runEvent,
  schema,
  table,
} from '../../support/events.js';
import { exportBatches } from '../../support/export.js';

const sourceCode = { language: 'bash', sourceCode: 'mysql -phunter2 shop' };
const routinesOf = ({ routines }) => routines.map(({ definition }) => definition);

describe('names', () => {
  test.each([
    'load[token=BTC]',
    'load[chain=1;token=ETH]',
    'rotate secret=db',
    'prices/token=BTC/day=1',
    'swap[token=0xa0b86991c6218b36]',
    '(a.token=b.id)',
    'struct<token:string>',
    'check password: strong',
    'abfss://raw@acct.dfs.core.windows.net/a',
  ])('%s stays', (name) => {
    expect(cleanName(name)).toBe(name);
  });

  test.each([
    'copy postgres://§:hunter2@db/shop',
    'clone https://§@git.example/shop',
    'get https://api.example/prices?day=1&token=§',
    'jdbc:sqlserver://db;user=app;password=§',
    'submit --password §',
    "check password = '§'",
  ])('%s loses its credential, and still differs from its like', (form) => {
    const [one, other] = ['zebra', 'okapi'].map((secret) => cleanName(form.replace('§', secret)));
    expect(one + other).not.toMatch(/zebra|okapi|hunter2/);
    expect(one).not.toBe(other);
    expect(cleanName(one)).toBe(one);
  });

  test('a new password in a URL makes no new name', () => {
    expect(cleanName('ftp://app:old@files/a')).toBe(cleanName('ftp://app:new@files/a'));
  });

  test('of jobs, datasets, columns and checks are not merged', async () => {
    const events = ['token=BTC', 'token=ETH'].map((label) =>
      runEvent({
        job: `load[${label}]`,
        inputs: [asserted(table('prices', schema('token=BTC', 'token=ETH')), { [label]: true })],
        outputs: [dataset('kafka://broker', `ticks.${label}`)],
      }),
    );
    const { jobs, datasets, fieldsOf, catalog } = await preview(events, { quality: { enabled: true } });
    expect(jobs).toEqual(['load[token=BTC]', 'load[token=ETH]']);
    expect(datasets).toEqual(['prices', 'ticks.token=BTC', 'ticks.token=ETH']);
    expect(fieldsOf('prices')).toEqual(['token=BTC', 'token=ETH']);
    expect(catalog.checks).toHaveLength(2);
  });
});

test('a name or a description that is masked again stays as it is', () => {
  const pieces = `a://|u:|@|?|&|;|token=|password=|password: |--secret |'|"|abcd1234|b.c| |,|]|/|(|)`.split(
    '|',
  );
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 10 }).map((some) => some.join(''));
  fc.assert(
    fc.property(text, fc.constantFrom(cleanName, cleanText), (sent, clean) => {
      expect(clean(clean(sent))).toBe(clean(sent));
    }),
    { seed: 13, numRuns: 2000 * Number(process.env.RUNS ?? 1) },
  );
});

test('no text of an event brings a credential into a fact, the catalog, a report or an export', async () => {
  const text = 'see postgres://app:hunter2@db';
  const transformations = [{ type: 'DIRECT', subtype: text, description: "encrypt(a, 'hunter2')" }];
  const assertions = [{ assertion: text, name: text, description: text, success: true }];
  const event = runEvent({
    job: text,
    facets: {
      sql: { query: "SELECT f('hunter2') -- hunter2" },
      sourceCode: { language: 'python', sourceCode: 'login("hunter2")' },
      ownership: { owners: [{ name: text }] },
      tags: {
        tags: [
          { key: 'DB_PASS', value: 'hunter2' },
          { key: text, value: text },
        ],
      },
      ...documented(text),
    },
    inputs: [{ ...table('a'), inputFacets: { dataQualityAssertions: { assertions } } }],
    outputs: [
      table('b', {
        ...schema({ name: 'b', type: text, description: text }),
        ...columnLineage({ b: [{ ...from(table('a'), 'a'), transformations }] }),
      }),
    ],
  });
  const rules = { quality: { enabled: true } };
  const everything = JSON.stringify([await preview([event], rules), await exportBatches([[event]], rules)]);
  expect(everything).toContain("SELECT f('***') -- ***");
  expect(everything).not.toMatch(/hunter2/i);
});

test('source code is stored only on request', async () => {
  const events = [runEvent({ facets: { sourceCode } })];
  expect(routinesOf((await preview(events)).catalog)).toEqual([]);
  expect(routinesOf((await preview(events, { storeSourceCode: true })).catalog)).toEqual([
    'mysql -p*** shop',
  ]);
});

test('long texts are shortened, with a gap, and are read back from an export as they are', async () => {
  const event = runEvent({
    facets: {
      sql: { query: `SELECT ${'amount_of_the_order, '.repeat(20_000)}1` },
      sourceCode: { sourceCode: 'pass\n'.repeat(MAX_SCRIPT_LENGTH) },
      ...documented('word '.repeat(MAX_TEXT_LENGTH)),
    },
  });
  const rules = { storeSourceCode: true };
  const { report, catalog, entity } = await preview([event], rules);
  expect(report.gaps).toMatchObject([{ code: 'TEXT_SHORTENED', subject: 'etl load' }]);
  const [definition] = routinesOf(catalog);
  expect(definition).toMatch(/^SELECT amount_of_the_order, .*…$/);
  expect(definition.length).toBeLessThanOrEqual(MAX_SCRIPT_LENGTH);
  expect(entity('load').description.length).toBeLessThanOrEqual(MAX_TEXT_LENGTH);

  const again = await preview((await exportBatches([[event]], rules)).whole, rules);
  expect([routinesOf(again.catalog), again.gaps]).toEqual([[definition], []]);
});

describe('a Dataform action', () => {
  const sql = "-- Gold customers\nCREATE TABLE mart.gold OPTIONS (k = 'hunter2') AS SELECT 'gold' AS tier";
  const masked = sql.replace('hunter2', '***');

  test('keeps its literals and comments, but not its options, also in the records of the crawl', async () => {
    const actions = [operations('gold', sql)];
    expect(routinesOf((await crawling().crawl(actions)).catalog)).toEqual([masked]);

    const reading = { compilations: [compilation(actions)], skipped: [], gaps: [], blindSpots: [] };
    const { records } = await crawl(
      { readDataform: () => Promise.resolve(reading) },
      { ...task, definition: dataformDefinition(), at: 0, tell: () => undefined },
    );
    expect([...records].flatMap(({ item }) => item.action?.queries ?? [])).toEqual([masked]);
  });

  test('has its SQL shortened, and its lineage whole', async () => {
    const long = `/* ${'x'.repeat(MAX_SCRIPT_LENGTH)} */ CREATE TABLE mart.b AS SELECT 1 AS n`;
    const { catalog, gaps, datasets } = await crawling().crawl([operations('long', long)]);
    expect(routinesOf(catalog)[0].length).toBeLessThanOrEqual(MAX_SCRIPT_LENGTH);
    expect(gaps).toContain('TEXT_SHORTENED');
    expect(datasets).toContain('b');
  });
});

describe('a dead letter', () => {
  const facets = {
    sql: { query: "SELECT f('hunter2') FROM t" },
    sourceCode: { sourceCode: 'hunter2' },
    airflow: { task: { bash_command: 'hunter2', note: 'run it with hunter2' } },
    tags: { tags: [{ key: 'password', value: 'hunter2' }] },
  };
  const record = JSON.stringify(runEvent({ job: 'daily load', facets }));

  test('shows its names and its masked SQL', () => {
    expect(JSON.parse(maskRecord(record)).job).toMatchObject({
      name: 'daily load',
      facets: { sql: { query: "SELECT f('***') FROM t" } },
    });
  });

  test('shows no SQL or script, wherever it is cut or whatever it is', () => {
    const cuts = Array.from(record, (_, length) => record.slice(0, length));
    const others = [
      JSON.stringify(record),
      record.replaceAll('"', "'"),
      'SET k = hunter2',
      '{"query": "f("hunter2")"}',
    ];
    expect([...cuts, ...others].map(maskRecord).filter((shown) => shown.includes('hunt'))).toEqual([]);
  });
});
