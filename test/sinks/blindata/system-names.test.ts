import { expect, test } from 'vitest';
import { dataset, runEvent } from '../../support/events.js';
import { live, site } from '../../support/sites.js';

const BUCKET = dataset('s3://shop', 'web/visits');
const PROJECT = dataset('bigquery', 'shop.web.visits');
const PLAIN = dataset('shop', 'visits');

const orders = (items) =>
  items.length < 2
    ? [items]
    : items.flatMap((item) => orders(items.filter((other) => other !== item)).map((rest) => [item, ...rest]));

/** The System that each dataset's flow starts in, by the dataset's namespace. */
async function systemsAfter(batches, existing = []) {
  const { send, blindata, shown } = site([live()]);
  for (const system of existing) await blindata.systems.create(system);
  for (const batch of batches)
    await send(batch.map((input) => runEvent({ job: input.namespace, inputs: [input] })));
  const { flows } = (await shown()).catalog;
  return Object.fromEntries(flows.map(({ from, to }) => [to.name, from.system]));
}

test.each([
  [[BUCKET, PROJECT], [], { bigquery: 'shop', 's3://shop': 's3://shop' }],
  [[BUCKET, PROJECT, PLAIN], [], { shop: 'shop', bigquery: 'bigquery://shop', 's3://shop': 's3://shop' }],
  [[BUCKET, PROJECT], [{ name: 'shop' }], { bigquery: 'shop', 's3://shop': 'shop' }],
])(
  'datasets that want one System name get the same Systems in any order (%#)',
  async (datasets, existing, systems) => {
    for (const order of orders(datasets)) {
      expect(await systemsAfter([order], existing)).toEqual(systems);
      expect(
        await systemsAfter(
          order.map((one) => [one]),
          existing,
        ),
      ).toEqual(systems);
    }
  },
);

test('Systems that were named the other way round stay in use', async () => {
  const owned = (name, stamp, value) => ({
    name,
    additionalProperties: [
      { name: stamp, value },
      { name: 'openLineageOwner', value: live().uuid },
    ],
  });
  const existing = [
    owned('shop', 'openLineageNamespace', 's3://shop'),
    owned('bigquery://shop', 'bigQueryProjectId', 'shop'),
  ];
  expect(await systemsAfter([[PROJECT, BUCKET]], existing)).toEqual({
    bigquery: 'bigquery://shop',
    's3://shop': 'shop',
  });
});
