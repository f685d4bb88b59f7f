import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { redact } from '../../../src/model/redact.js';
import { MAX_EVENT_BYTES, MAX_EVENT_DEPTH } from '../../../src/model/json-limits.js';
import { splitEvents } from '../../../src/model/split-json.js';
import { anEvent } from '../../support/arbitrary-events.js';
import { preview } from '../../support/catalog.js';
import { columnLineage, dataset, documented, from, runEvent, schema, table } from '../../support/events.js';

const good = runEvent({ inputs: [table('a')] });
const nested = (depth) =>
  JSON.stringify({ ...good, extra: 0 }).replace(':0}', `:${'['.repeat(depth)}${']'.repeat(depth)}}`);

test.each([
  ['no value', null, 'EMPTY_RECORD', 'no value'],
  ['broken JSON', '{"eventTime": nope}', 'INVALID_JSON', 'JSON'],
  ['bytes that are not text', Buffer.from([0xc3, 0x28]), 'INVALID_JSON', 'UTF-8'],
  ['Avro behind a frame', Buffer.from([0, 0, 0, 0, 1, 2, 65]), 'INVALID_JSON', 'only JSON Schema'],
  ['null', 'null', 'INVALID_EVENT', 'found null'],
  ['an array', [good], 'INVALID_EVENT', 'found an array'],
  ['no time', { ...good, eventTime: undefined }, 'INVALID_EVENT', 'eventTime'],
  [
    'a day that does not exist',
    { ...good, eventTime: '2026-02-30T00:00:00Z' },
    'INVALID_EVENT',
    '2026-02-30',
  ],
  ['no subject', { eventTime: good.eventTime }, 'INVALID_EVENT', 'neither a job nor a dataset'],
  ['a job with no name', { ...good, job: { namespace: 'etl' } }, 'INVALID_EVENT', 'job.name'],
  ['a run that is text', { ...good, run: 'run-1' }, 'INVALID_EVENT', 'run must be an object'],
  ['a time far ahead', { ...good, eventTime: '2200-01-01T00:00:00Z' }, 'FUTURE_EVENT', '2200-01-01'],
  [
    'another namespace',
    runEvent({ namespace: 'theirs' }),
    'JOB_NAMESPACE_NOT_ALLOWED',
    'Job namespace not allowed: theirs',
  ],
  [
    'a vertical bar',
    runEvent({ namespace: 'etl|old' }),
    'INVALID_JOB_NAMESPACE',
    'Job namespace not allowed: etl|old',
  ],
  [
    'a namespace of 201 characters',
    runEvent({ namespace: 'etl'.padEnd(201, 'x') }),
    'INVALID_JOB_NAMESPACE',
    'not allowed',
  ],
  ['too many levels', nested(MAX_EVENT_DEPTH), 'EVENT_TOO_DEEP', `${MAX_EVENT_DEPTH} levels`],
  ['too many bytes', Buffer.alloc(MAX_EVENT_BYTES + 1, ' '), 'EVENT_TOO_LARGE', `${MAX_EVENT_BYTES}`],
])('an event with %s is rejected, and the next one counts', async (_, bad, code, words) => {
  const { report, datasets } = await preview([bad, good], { allowedJobNamespaces: ['etl*'] });
  expect(report).toMatchObject({
    status: 'WARNING',
    events: { read: 2, accepted: 1, rejected: 1 },
    gaps: [{ code, count: 1 }],
  });
  expect(report.gaps[0].message).toContain(words);
  expect(datasets).toEqual(['a']);
});

test.each([
  ['a registry frame', Buffer.concat([Buffer.from([0, 0, 0, 0, 7]), Buffer.from(JSON.stringify(good))])],
  ['a byte order mark', `\uFEFF${JSON.stringify(good)}`],
  ['a bare NaN', JSON.stringify({ ...good, note: 'NaN \\"', extra: 0 }).replace(':0}', ':[NaN,-Infinity]}')],
  ['no run id and no state', { ...good, run: {}, eventType: undefined }],
  ['a namespace of 200 characters', { ...good, job: { namespace: 'etl'.padEnd(200, 'x'), name: 'load' } }],
  ['as many levels as allowed', nested(MAX_EVENT_DEPTH - 1)],
  ['brackets inside text', { ...good, note: '['.repeat(2000) }],
  ['32 MiB of a facet that is not read', { ...good, plan: 'x'.repeat(32 * 1024 * 1024) }],
])('an event with %s is accepted', async (_, event) => {
  expect(await preview([event], { allowedJobNamespaces: ['etl*'] })).toMatchObject({
    report: { status: 'SUCCESS' },
    datasets: ['a'],
  });
});

test('a malformed part costs only that part', async () => {
  const output = table('x', {
    ...schema('id', { type: 'int' }, 'id'),
    documentation: 'text',
    ...columnLineage({ id: [{ name: 'a', field: 'n' }, from(table('a'), 'n')] }),
  });
  const { report, fieldsOf, columns } = await preview([
    runEvent({ inputs: [7, dataset('opensearch://search', 'index')], outputs: [output] }),
  ]);
  expect(report.gaps.map(({ code, count }) => `${code} ${count}`)).toEqual([
    'DUPLICATE_FIELD 1',
    'IGNORED_NAMESPACE 1',
    'INVALID_DATASET 2',
    'INVALID_FACET 2',
  ]);
  expect(fieldsOf('x')).toEqual(['id']);
  expect(columns).toEqual(['a.n > x.id']);
});

test('setting ignoredNamespaces replaces the default', async () => {
  const inputs = [dataset('opensearch://search', 'index'), dataset('s3a://scratch', 'tmp')];
  expect((await preview([runEvent({ inputs })], { ignoredNamespaces: ['s3://scratch'] })).datasets).toEqual([
    'index',
  ]);
});

test('a report names a bounded number of subjects, and counts them all', async () => {
  const { report } = await preview(Array(100).fill('?'));
  expect(report.gaps).toHaveLength(21);
  expect(report.gaps.at(-1)).toMatchObject({ subject: '(others)', count: 80 });
});

test('any JSON in the place of any part below the job leaves the event accepted', async () => {
  const pathsIn = (value, path = []) => [
    path,
    ...(value && typeof value === 'object'
      ? Object.keys(value).flatMap((key) => pathsIn(value[key], [...path, key]))
      : []),
  ];
  const isOptional = (path) => path.includes('facets') || ['inputs', 'outputs'].includes(path[0]);
  await fc.assert(
    fc.asyncProperty(anEvent, fc.nat(), fc.jsonValue({ maxDepth: 2 }), async (original, pick, junk) => {
      const event = JSON.parse(JSON.stringify(original));
      const paths = pathsIn(event).filter(isOptional);
      const path = paths[pick % paths.length];
      path.slice(0, -1).reduce((part, key) => part[key], event)[path.at(-1)] = junk;
      expect((await preview([event])).report.events.accepted).toBe(1);
    }),
    { seed: 2, numRuns: 400 },
  );
});

describe('secrets', () => {
  test.each([
    "create user app identified by 'hunter2'",
    "alter role app with password 'hunter2'",
    "copy t from 's3://b/k' credentials 'aws_access_key_id=AK;aws_secret_access_key=hunter2'",
    "copy into t from @s credentials = (aws_secret_key = 'hunter2')",
    'spark.read.option("password", "hunter2").load()',
    'PGPASSWORD=hunter2 psql',
    'mysql --password=hunter2',
    'aws_secret_access_key=hunter2',
    'spark-submit --conf spark.hadoop.fs.s3a.secret.key=hunter2',
    'X-API-Key: hunter2',
    'db:\n  password: hunter2\n',
    JSON.stringify('{"password": "hunter2"}'),
    'Uid=app;Pwd={hun;ter2}',
    '-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nhunter2\n-----END RSA PRIVATE KEY-----',
    'host=db password=hunter2',
    'password=Hun.ter2',
    'PASSWORD=hun(ter2',
    'Server=db;password=hun\\ter2',
    'client_secret: hunter2',
    'password: hunter2 user: app',
    '[db]\npassword = hunter2\nuser = app',
    'deploy --token hunter2',
    ".option('sfPassword', 'hunter2')",
    'conf.set("fs.s3a.secret.key", "hunter2")',
    'fs.azure.account.key.acct.dfs.core.windows.net=hunter2',
    "private_key_passphrase='hunter2'",
    'password="""hunter2"""',
    '{"api_key": "hunter2"}',
    'curl -H "Authorization: Bearer hunter2"',
    'https://hunter2@github.example/acme/repo',
    'jdbc:mysql://app:hun/ter2@db/shop',
    'https://acct.example/f?sv=1&sig=hunter2',
    '-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----',
  ])('are masked in %s', (text) => {
    expect(redact(text)).not.toMatch(/ter2/);
  });

  test.each([
    'select a.token, password from users a join keys b on a.token=b.token where password = b.password',
    'abfss://raw@acct.dfs.core.windows.net/a',
    'http://host:8080/people/@me',
    'write to data@example.com',
    'update users set password=hash(x), a=1',
    `select token "Token" from t where is_secret = 'Y'`,
    'Password: the one that the user chose',
    'where is_secret=true',
    "concat('token=', x, '&a')",
    "'no token ' || name || ' found'",
    "where name in ('password', 'email')",
  ])('are not seen in %s', (text) => {
    expect(redact(text)).toBe(text);
  });

  test('reach neither the catalog nor a report', async () => {
    const url = 'postgres://app:hunter2@db.internal';
    const events = [
      runEvent({
        namespace: url,
        facets: {
          sql: { query: `select dblink('${url}')` },
          tags: { tags: [{ key: 'db_password', value: 'hunter2' }] },
        },
        inputs: [dataset(url, 'a.b.c', documented(url)), dataset(url, ''), dataset('', url)],
      }),
      runEvent({ namespace: 'mysql://app:hunter2@db' }),
      '{"password": hunter2}',
    ];
    const result = await preview(events, { allowedJobNamespaces: ['postgres://*'] });
    expect(result.report.events).toEqual({ read: 3, accepted: 1, rejected: 2 });
    expect(JSON.stringify(result)).not.toContain('hunter2');
  });
});

describe('a file', () => {
  const split = (text) =>
    Array.from(splitEvents(Buffer.from(text)), ({ line, bytes }) => [line, bytes.toString().trim()]);

  test('gives the same events in every layout', () => {
    const layouts = [
      (events) => events.map((event) => JSON.stringify(event)).join('\n'),
      (events) => `\r\n${events.map((event) => JSON.stringify(event)).join('\r\n\r\n')}\r\n`,
      (events) => events.map((event) => JSON.stringify(event)).join(''),
      (events) => events.map((event) => JSON.stringify(event, null, 2)).join('\n'),
      (events) => events.map((event) => JSON.stringify(event, null, 1).replace(/^ +/gm, '')).join('\n'),
      (events) => JSON.stringify(events),
      (events) => JSON.stringify(events, null, '\t'),
    ];
    fc.assert(
      fc.property(
        fc.array(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 })), { maxLength: 4 }),
        (events) => {
          const expected = JSON.parse(JSON.stringify(events));
          for (const layout of layouts)
            expect(split(layout(events)).map(([, text]) => JSON.parse(text))).toEqual(expected);
        },
      ),
      { seed: 3, numRuns: 200 },
    );
  });

  test('loses only the line that is cut short, wherever it is cut', () => {
    const line = JSON.stringify({ a: [{ b: 'c"\\' }, 1], d: {} });
    for (let length = 1; length < line.length; length += 1) {
      const cut = line.slice(0, length);
      expect(split([line, cut, line].join('\n'))).toEqual([
        [1, line],
        [2, cut],
        [3, line],
      ]);
    }
  });

  test('keeps an event whole that goes on at the start of a line', () => {
    const event = '{"inputs":[\n{"name":"a"},\n{"name":"b"}\n]}';
    expect(split(`${event}\n${event}`)).toEqual([
      [1, event],
      [5, event],
    ]);
    expect(split(`[${event}]`)).toEqual([[1, event]]);
  });

  test('loses only the event of an indented array that lacks a brace', () => {
    const events = [1, 2, 3].map((id) => ({ job: { id }, inputs: [{ id }] }));
    const pieces = split(JSON.stringify(events, null, 2).replace('    },\n', ''));
    expect(pieces.slice(1).map(([, text]) => JSON.parse(text))).toEqual(events.slice(1));
  });

  test('may be joined from files that each have a byte order mark', () => {
    expect(split('{}\n\uFEFF{\n}\n\uFEFF[{}]').map(([, text]) => JSON.parse(text))).toEqual([{}, {}, {}]);
  });

  test('takes a stray line as one piece', () => {
    expect(split('[main] INFO started, at last\n{}\nnull')).toEqual([
      [1, '[main] INFO started, at last'],
      [2, '{}'],
      [3, 'null'],
    ]);
  });
});

test('a glob for a folder ignores what was sent under it, and not the bucket', async () => {
  const inputs = [dataset('s3://lake/tmp', 'scratch'), dataset('s3://lake', 'raw/orders')];
  expect((await preview([runEvent({ inputs })], { ignoredNamespaces: ['s3://lake/tmp'] })).datasets).toEqual([
    'orders',
  ]);
});
