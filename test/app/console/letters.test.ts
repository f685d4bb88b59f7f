import { expect, test } from 'vitest';
import { RunLog } from '../../../src/app/console/core/run-log.js';
import { LetterBox, openedLetter } from '../../../src/app/console/letter-box.js';
import { namesIn } from '../../../src/engine/dead-letters/record-names.js';
import { minute, runEvent, schema, table } from '../../support/events.js';

const source = { topic: 'events', partition: 0, offset: 5, timestamp: 0 };
const opened = (text) =>
  openedLetter({
    letter: { code: 'INVALID_EVENT', subject: 'a', message: 'b', source },
    original: { offset: 0, timestamp: 0, headers: {}, value: Buffer.from(text) },
  });
const names = (text) => namesIn(Buffer.from(text));

test('a table is found behind a wide schema, an escape, a second encoding or broken JSON', () => {
  const columns = schema(...Array.from({ length: 5000 }, (_, index) => `nested.column_${index}`));
  const outputs = [table('first', columns), { facets: columns, name: 'café', namespace: 'kafka://broker' }];
  const json = JSON.stringify(runEvent({ outputs })).replace('é', '\\u00e9');
  for (const text of [
    json,
    json.slice(0, -60),
    json.replace('"producer"', '"pro"ducer"'),
    json.replace('\\u00e9', 'e\\u0301'),
  ])
    expect(names(text)).toEqual({ names: expect.stringContaining('café'), isPartial: false });
  expect(names(JSON.stringify(JSON.stringify(runEvent({ outputs })))).names).toContain('café');
});

test('a record with more tables than are kept says so', () => {
  const outputs = Array.from({ length: 2000 }, (_, index) => table(`table_${index}`));
  expect(names(JSON.stringify(runEvent({ outputs }))).isPartial).toBe(true);
});

test('an opened dead letter is whole, and hides secrets that are escaped or cut in two', () => {
  const namespace = 'jdbc:x://db;password\\u003dhunter2';
  const record = (padding) =>
    `{"id":3.5E18,"a":"${'x'.repeat(padding)}","namespace":"${namespace}","link":"pg://me:hunter2@db","name":"last"}`;
  const whole = opened(record(100_000));
  expect(JSON.parse(whole.content)).toMatchObject({ link: 'pg://***@db', name: 'last' });
  const cut = opened(record(1_000_000 - record(0).indexOf('@db')));
  expect([whole.bytesShown === whole.bytes, cut.bytesShown]).toEqual([true, 1_000_000]);
  expect(JSON.stringify([whole, cut, opened(record(0)), names(record(0))])).not.toContain('hunter2');
});

test.each([
  { credentials: [{ a: 'first' }, { b: 'hunter2' }] },
  { credentials: [{ a: { b: 'first' } }, 'hunter2'] },
  { name: 'load', 'last error': 'no row for hunter2 in users' },
])('an opened dead letter masks %j', (facet) => {
  const { content } = opened(JSON.stringify({ facet, job: { name: 'my job' } }));
  expect(content).not.toContain('hunter2');
  expect(JSON.parse(content).job).toEqual({ name: 'my job' });
});

test('a gap is settled once all of its dead letters are', () => {
  const dead = (offset, subject) => {
    const reason = { code: 'INVALID_EVENT', subject, message: '', source: { ...source, offset } };
    return { offset, value: null, headers: { 'tributary-dead-letter': Buffer.from(JSON.stringify(reason)) } };
  };
  const box = new LetterBox();
  box.take([dead(0, 'a'), dead(1, 'a'), dead(2, 'b')]);
  const settled = () =>
    ['a', 'b', 'c', '(others)'].filter((subject) => box.settlement()({ code: 'INVALID_EVENT', subject }));
  box.settle([{ offsets: [1, 2] }]);
  expect(settled()).toEqual(['b']);
  box.settle([{ offsets: [0], isDismissed: true }]);
  expect(settled()).toEqual(['a', 'b', '(others)']);
});

test('a dead letter belongs to the run that counted its record, or else to the first that reported its gap', () => {
  const log = new RunLog();
  const add = (id, kind, at, rest) =>
    log.add(id, {
      id,
      kind,
      definition: 'etl',
      startedAt: minute(at),
      finishedAt: minute(at + 1),
      gaps: [],
      heldRemovals: [],
      ...rest,
    });
  const rejectedOffsets = { 'events[0]': { from: 1, to: 9 } };
  add('batch', 'batch', 0, { rejectedOffsets });
  add('window', 'window', 0, { rejectedOffsets });
  for (const at of [10, 20])
    add(`at ${at}`, 'window', at, { gaps: [{ code: 'WRITE_REFUSED', subject: 'a' }] });

  const refused = (at) => ({
    code: 'WRITE_REFUSED',
    subject: 'a',
    source: { topic: 'changes' },
    writtenAt: Date.parse(minute(at)),
  });
  const letters = [
    { source, batch: 'batch' },
    { source },
    { source, definition: 'other' },
    refused(10),
    refused(20),
    refused(0),
  ];
  expect(letters.map((letter) => log.runOf(letter)?.id)).toEqual([
    'batch',
    'window',
    undefined,
    'at 10',
    'at 20',
    undefined,
  ]);
  expect(log.lettersOf('window', letters)).toEqual([letters[1]]);
});

test('an opened dead letter hides secrets in arguments, under odd keys and in nested objects', () => {
  const facets = {
    args: ['--password', 'hunter2'],
    kept: 'first',
    'db password': 'hunter2',
    credentials: { user: { key: 'hunter2', number: 2468 } },
    session: 'hunter2A9bQ7xK',
    last: { kept: 'second' },
  };
  const { content } = opened(JSON.stringify(facets));
  expect(content).not.toMatch(/hunter2|2468/);
  expect(content).toMatch(/first[^]*second/);
});
