import { expect, test } from 'vitest';
import { preview } from '../support/catalog.js';
import { scratchFolder, tributary } from '../support/cli.js';
import { graphOf, PROJECT } from '../support/dataform.js';
import { dataset, runEvent, schema } from '../support/events.js';
import { inheritedIn } from '../support/sensitive.js';

const POLICY = 'projects/p/locations/eu/taxonomies/1/policyTags/2';

test("Dataform's column tags and policy tags, and those of --schemas, are origins", async () => {
  const folder = scratchFolder();
  const graph = graphOf({
    people: 'SELECT id, email, phone, card FROM raw.users',
    report:
      "SELECT id, IF(email LIKE '%@shop', 1, 0) AS staff, phone, card FROM mart.people WHERE email != ''",
  });
  graph.tables[0].actionDescriptor = {
    columns: [
      { path: ['id'], tags: ['secret'] },
      { path: ['email'], tags: ['PII'] },
      { path: ['phone'], bigqueryPolicyTags: [POLICY] },
    ],
  };
  const fields = ['id', 'email', 'phone'].map((name) => ({ name, type: 'STRING' }));
  const users = {
    tableReference: { projectId: PROJECT, datasetId: 'raw', tableId: 'users' },
    schema: { fields: [...fields, { name: 'card', type: 'STRING', policyTags: { names: [POLICY] } }] },
  };
  const args = ['preview', folder.save('graph.json', graph), '--schemas', folder.save('users.json', users)];
  const origin = (column) => `from ${PROJECT}.${column} (bigquery)`;

  expect(inheritedIn(JSON.parse((await tributary([...args, '--json'])).stdout).catalog)).toEqual({
    'people.card': `policyTag=${POLICY} ${origin('raw.users.card')}`,
    'report.card': `policyTag=${POLICY} ${origin('raw.users.card')}`,
    'report.phone': `policyTag=${POLICY} ${origin('mart.people.phone')}`,
    'report.staff': `pii ${origin('mart.people.email')}, through a condition`,
  });
  const { stdout } = await tributary([...args, '--sensitive-tags', 'gdpr, secret']);
  expect(stdout).toMatch(/Inherited tags\n +mart.report\n +id +secret from \S+people.id \(bigquery\)\n\n/);
});

test("a condition in a BigQuery job's SQL carries a tag, and a filter does not", async () => {
  const tags = { tags: [{ key: 'pii', value: 'true', field: 'email' }] };
  const query =
    "SELECT id, CASE WHEN email LIKE '%@shop' THEN 1 END AS staff FROM raw.users WHERE email != ''";
  const event = runEvent({
    inputs: [dataset('bigquery', 'shop.raw.users', { ...schema('id', 'email'), tags })],
    outputs: [dataset('bigquery', 'shop.mart.report', schema('id', 'staff'))],
    facets: { sql: { query } },
  });
  expect(inheritedIn((await preview([event])).catalog)).toEqual({
    'report.staff': 'pii from shop.raw.users.email (bigquery), through a condition',
  });
});
