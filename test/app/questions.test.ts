import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { lineageLines } from '../../src/app/cli/answer-text.js';
import { jsonPieces } from '../../src/app/cli/output.js';
import { scratchFolder, tributary } from '../support/cli.js';
import { columnLineage, from, runEvent, schema, table } from '../support/events.js';
import { flowsOf, questionsAfter } from '../support/questions.js';
import { expectPlainSearch, randomLineage } from '../support/random-lineage.js';

test('the command answers about files, with the table before or after them', async () => {
  const events = randomLineage(100);
  const file = scratchFolder().save('events.json', events);
  const { stdout, status } = await tributary(['impact', '--json', '--column', 'home', '--input', file, 't1']);
  const { items } = JSON.parse(stdout);
  expect([status, items.length > 0]).toEqual([0, true]);
  expectPlainSearch({ question: 'impact', table: 't1', column: 'home' }, items, await flowsOf(events));
});

test('a cell of the CSV stays text, and what is missing from the answer is told', async () => {
  const job = '=HYPERLINK("x"),\nnext';
  const file = scratchFolder().save('events.json', [
    runEvent({ job, inputs: [table('orders')] }),
    { no: 'event' },
  ]);
  const { stdout, stderr } = await tributary(['impact', 'orders', '--csv', '--input', file]);
  expect(parse(stdout, { columns: true })).toMatchObject([
    { name: `'${job}`, role: 'JOB', kind: 'DIRECT', depth: '1' },
    { name: `'${job}`, kind: 'UNKNOWN' },
  ]);
  expect(stderr).toContain('INVALID_EVENT');
});

test('a long answer is written in pieces that make up the same JSON', () => {
  const items = Array.from({ length: 10_001 }, (_, depth) => ({ depth, path: [{ name: 'a\nb' }] }));
  const answer = { starts: [{ name: 'a' }], absent: undefined, items, unknown: [] };
  const pieces = [...jsonPieces(answer)];
  const whole = JSON.stringify(answer, null, 2);
  expect(pieces.join('')).toBe(whole);
  expect(pieces.filter(({ length }) => length > whole.length / 5)).toEqual([]);
});

test('with neither files nor a deployment, the command says what to give', async () => {
  const { status, stderr } = await tributary(['trace', 'orders'], { cwd: scratchFolder().path });
  expect([status, stderr]).toEqual([2, expect.stringContaining('--input')]);
});

test('the tree has each table once, under the one that feeds it', async () => {
  const [orders, paid] = [table('orders', schema('total')), table('paid')];
  const { impact } = await questionsAfter(
    runEvent({
      job: 'clean',
      inputs: [orders],
      outputs: [table('paid', columnLineage({ amount: [from(orders, 'total')] }))],
    }),
    runEvent({ job: 'report', inputs: [paid], outputs: [table('revenue'), table('orders')] }),
    runEvent({ job: 'watch', inputs: [orders], type: 'START' }),
  );
  expect(lineageLines('impact', await impact('orders')).slice(0, 7)).toEqual([
    'shop.public.orders',
    '├─ shop.public.paid  [by clean; COMPLETE 2026-03-02 08:00]',
    '│  │ columns: amount',
    '│  └─ shop.public.revenue  [by report; COMPLETE 2026-03-02 08:00]',
    '└─ job watch  [RUNNING 2026-03-02 08:00]',
    '',
    '2 tables, 1 column, 3 jobs downstream.',
  ]);
});
