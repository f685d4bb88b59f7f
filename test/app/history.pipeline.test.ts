import { expect, test } from 'vitest';
import { consoleOf } from '../support/console.js';
import { deploy, eventually } from '../support/deployment.js';
import { changed, minute, runEvent, schema, table } from '../support/events.js';

test("a table's history outlives its runs and an emptied Redis, in the command and in the console", async () => {
  const site = await deploy({ settings: { console: { port: 0 } } });
  const url = await consoleOf(site.serve());
  // Each stretch has more runs than a statement remembers.
  const events = Array.from({ length: 60 }, (_, run) => {
    const isChanged = run >= 20 && run < 40;
    const outputs = [
      table('orders', { ...schema('id', ...(isChanged ? [] : ['note'])), ...changed('OVERWRITE') }),
    ];
    return ['START', 'COMPLETE'].map((type, index) => runEvent({ at: 2 * run + index, run, type, outputs }));
  }).flat();

  // The last START of the first part brings the column back, and its COMPLETE comes apart from it.
  let sent = 0;
  for (const end of [81, 100, 120]) {
    await site.produce(events.slice(sent, end));
    await site.accountedFor((sent = end));
    if (end === 100) await site.emptyRedis();
  }

  const { changes } = JSON.parse((await site.cli('history', 'orders', '--json')).stdout);
  expect(changes.map(({ at, change }) => [at, change])).toEqual([
    [minute(81), 'COLUMN_ADDED'],
    [minute(41), 'COLUMN_REMOVED'],
    [minute(1), 'TABLE_ADDED'],
    [minute(1), 'WRITER_ADDED'],
  ]);
  const ask = async (question) => (await fetch(`${url}api/${question}`)).json();
  await eventually(async () => {
    const [{ id }] = (await ask('catalog?q=orders')).items;
    expect((await ask(`history?id=${id}`)).items).toEqual(changes);
  });
});
