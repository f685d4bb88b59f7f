import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readInputs } from '../../../src/app/cli/inputs.js';
import { preview } from '../../support/catalog.js';
import { runEvent, table } from '../../support/events.js';

const folder = mkdtempSync(join(tmpdir(), 'tributary-logs-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function read(...lines) {
  const path = join(folder, 'job.log');
  writeFileSync(path, lines.join('\n'));
  const [{ events }] = await readInputs([path]);
  return events.map(({ bytes, origin }) => [Number(/\d+$/.exec(origin)[0]), bytes.toString()]);
}

const event = JSON.stringify(
  runEvent({ job: 'café', inputs: [table('a')], facets: { sql: { query: `select '}', "\\" -- {` } } }),
);
const spark = (text) => `26/03/02 08:00:00 INFO ConsoleTransport: ${text}`;
const airflow3 = (text) => JSON.stringify({ timestamp: '2026-03-02T08:00:00Z', level: 'info', event: text });

const FORMATS = {
  Spark: spark,
  'Spark 4': (msg) => JSON.stringify({ ts: '2026-03-02T08:00:00Z', level: 'INFO', msg }),
  'a Java program': (text) => `[main] INFO io.openlineage.client.transports.ConsoleTransport - ${text}`,
  'a Python program': (text) => `INFO:openlineage.client.transport.console:${text}`,
  'Airflow 2': (text) => `[2026-03-02T08:00:00.000+0000] {console.py:44} INFO - ${text}`,
  'Airflow 3': airflow3,
  'Airflow 3, as text': (text) =>
    `2026-03-02T08:00:00Z [\x1b[32minfo\x1b[0m] \x1b[1m${text}\x1b[0m [console]`,
  dbt: (text) => `[2026-03-02 08:00:00,000] [INFO] [openlineage.client.transport.console:44] - ${text}`,
  'Windows line ends': (text) => `${spark(text)}\r`,
  'Docker around Airflow 3': (text) => JSON.stringify({ log: `${airflow3(text)}\n`, stream: 'stdout' }),
};

test.each(Object.entries(FORMATS))(
  'the events in a log of %s are read, and nothing else',
  async (_, entry) => {
    const lines = [
      entry('Starting'),
      entry(event),
      '\tat org.example.Main.run(Main.java:12)',
      entry('Settings: {"retries": 3, "job": "load"} and {\'open\': '),
      entry('Row: {"eventTime": "2026-03-02T08:00:00Z", "eventName": "PutObject"}'),
      entry(event),
    ];
    expect(await read(...lines)).toEqual([
      [2, event],
      [6, event],
    ]);
  },
);

test('events with no prefix are found among the lines of a log, also indented ones', async () => {
  const indented = JSON.stringify(JSON.parse(event), null, 2);
  expect(await read('\x1b[0m08:00:00  Running with dbt=1.9.0', event, 'Done.', indented, 'Bye')).toEqual([
    [2, event],
    [4, indented],
  ]);
});

test('an event that is cut short anywhere is reported, and the next one counts', async () => {
  for (let length = 2; length < event.length; length += 7) {
    const cut = event.slice(0, length);
    expect(await read(spark(cut), spark(event))).toEqual([
      [1, cut],
      [2, event],
    ]);
  }
});

test.each([
  ['by the logger', spark(`${event.slice(0, 90)}... [truncated]`)],
  ['inside a structured record', airflow3(event.slice(0, 90))],
  ['with its structured record', airflow3(event).slice(0, 150)],
])('the report says that an event was cut short %s', async (_, line) => {
  const { report } = await preview((await read(line, spark(event))).map(([, text]) => text));
  expect(report.events).toEqual({ read: 2, accepted: 1, rejected: 1 });
  expect(report.gaps[0].message).toContain('cut short');
});

test('the end of an event at the top of a rotated log is reported', async () => {
  const end = '[], "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json"}';
  expect((await read(`"outputs": ${end}`, spark(event))).map(([line]) => line)).toEqual([1, 2]);
});

test('a stray line in a file of events is still reported', async () => {
  const error = '08:00:00 ERROR The export lost its connection';
  expect(await read(event, error)).toEqual([
    [1, event],
    [2, error],
  ]);
});

test('a log with no event says where events would be', async () => {
  await expect(read('26/03/02 08:00:00 WARN Utils: Set the level')).rejects.toThrow(/no event.*level INFO/);
});
