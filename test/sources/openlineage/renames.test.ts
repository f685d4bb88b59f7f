import { expect, test } from 'vitest';
import { preview } from '../../support/catalog.js';
import { dataset, DB, file, HIVE, renamed, runEvent, symlink, table } from '../../support/events.js';

const GLUE = 'arn:aws:glue:eu-west-1:123456789012';
const athena = (name, facets?) => dataset('awsathena://athena.eu-west-1.amazonaws.com', name, facets);
const inAthena = (name) => athena(`awsdatacatalog.${name}`, symlink(GLUE, `table/${name.replace('.', '/')}`));
const inCatalog = (namespace, name) => file(`wh/${name.replace('.', '.db/')}`, symlink(namespace, name));

async function afterRename(old, previous, next) {
  const { datasets, tables } = await preview([
    runEvent({ inputs: [table('orders')], outputs: [old] }),
    runEvent({ at: 1, job: 'rename', outputs: [renamed(previous, next)] }),
  ]);
  return { datasets, loaded: tables.filter((flow) => flow.startsWith('load > ')) };
}

test.each([
  ['its path', inCatalog(HIVE, 'mart.top_new'), file('wh/mart.db/top_new'), inCatalog(HIVE, 'mart.top')],
  [
    'a path that its writer did not name',
    dataset(HIVE, 'mart.top_new'),
    file('wh/mart.db/top_new'),
    inCatalog(HIVE, 'mart.top'),
  ],
  [
    'a path in which Spark has replaced the database too',
    inCatalog(HIVE, 'top.top_new'),
    file('wh/top_new.db/top_new'),
    inCatalog(HIVE, 'top.top'),
  ],
  [
    'such a path, with no metastore',
    inCatalog('s3://lake/wh', 'laptops.x'),
    file('wh/lapxs.db/x'),
    inCatalog('s3://lake/wh', 'laptops.top'),
  ],
  [
    'its name in a query engine',
    inAthena('tmp.next'),
    athena('awsdatacatalog.tmp.next'),
    inAthena('mart.top'),
  ],
  ['a short name in a query engine', inAthena('mart.next'), athena('next'), inAthena('mart.top')],
  ['a name with no database', table('next'), dataset(DB, 'public.next'), table('top')],
  ['a bare name', table('next'), dataset(DB, 'next'), table('top')],
])('a renamed table keeps its lineage if the event gives %s', async (_, old, previous, next) => {
  expect(await afterRename(old, previous, next)).toEqual({
    datasets: ['orders', 'top'],
    loaded: ['load > top'],
  });
});

test.each([
  ['in another catalog', inAthena('mart.next'), athena('other.mart.next'), inAthena('mart.top')],
  ['on another server', table('next'), dataset('postgres://other', 'public.next'), table('top')],
  ['at an unrelated path', inCatalog(HIVE, 'mart.next'), file('old/next'), inCatalog(HIVE, 'mart.top')],
])('a table stays if a namesake %s is renamed', async (_, kept, previous, next) => {
  expect((await afterRename(kept, previous, next)).loaded).toEqual(['load > next']);
});
