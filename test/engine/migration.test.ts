import { expect, test } from 'vitest';
import { ALL_TOPICS } from '../../src/app/declarations.js';
import { TypedTopic } from '../../src/clients/kafka/typed-topic.js';
import { describe as describeSubject } from '../../src/model/describe.js';
import { FORMAT_VERSION } from '../../src/model/format.js';
import { statement } from '../../src/model/statement.js';
import { join } from '../../src/model/subject.js';
import { MAX_SCRIPT_LENGTH, MAX_TEXT_LENGTH } from '../../src/sql/masking/texts.js';
import { definitionOf } from '../support/catalog.js';
import { dataformDefinition } from '../support/dataform.js';

const ref = { type: 'job', namespace: 'etl', name: 'load' };
const ASKING = { storeSourceCode: true };
const SQL = "SELECT f('gold') OPTIONS (k = 'hunter2') -- why";
const AS_EVENT = "SELECT f('***') OPTIONS *** -- ***";
const AS_REPOSITORY = "SELECT f('gold') OPTIONS (k = '***') -- why";
const sourceCode = { language: 'bash', text: 'mysql -phunter2' };

function read(topic, record, { version = 1, rules = {} } = {}) {
  const definitions = [definitionOf(rules), dataformDefinition()];
  const { shape, migrate } = ALL_TOPICS.find(({ name }) => name === topic);
  const channel = new TypedTopic(
    undefined,
    shape,
    undefined,
    (record, version) => migrate?.(record, version, definitions) ?? record,
  );
  return channel.decode({ value: Buffer.from(JSON.stringify({ version, ...record })) });
}

const described = (attributes, definition = 'etl') =>
  statement({ kind: 'description', definition, attributes }, { at: 1 });

const readers = {
  catalog: (one, options) =>
    read('catalog', { subject: { ref, statements: [one] } }, options).subject.statements[0],
  facts: (one, options) =>
    read('facts', { cause: {}, facts: [{ subject: 's', ref, statements: [one] }] }, options).facts[0]
      .statements[0],
};

test.each(Object.entries(readers))(
  'a statement in %s is masked, and keeps its hash and times',
  (_, migrated) => {
    const old = described({ sql: { language: 'SQL', text: SQL }, sourceCode, description: null });
    expect(migrated(old)).toEqual({
      ...old,
      content: {
        ...old.content,
        attributes: { sql: { language: 'SQL', text: AS_EVENT }, sourceCode: null, description: null },
      },
    });
    expect(migrated(old, { rules: ASKING }).content.attributes.sourceCode.text).toBe('mysql -p***');

    const action = { fromAction: { properties: [] }, sql: { language: 'SQL', text: SQL }, queryText: SQL };
    expect(migrated(described(action, 'dataform')).content.attributes).toMatchObject({
      sql: { text: AS_REPOSITORY },
      queryText: AS_REPOSITORY,
    });
  },
);

test('old texts are bounded', () => {
  const long = 'x'.repeat(MAX_SCRIPT_LENGTH * 2);
  const { sql, description, columns } = readers.catalog(
    described({
      sql: { language: 'SQL', text: `SELECT ${long}` },
      description: long,
      columns: [{ name: 'a', description: long }],
    }),
  ).content.attributes;
  expect(sql.text.length).toBeLessThanOrEqual(MAX_SCRIPT_LENGTH);
  expect(Math.max(description.length, columns[0].description.length)).toBeLessThanOrEqual(MAX_TEXT_LENGTH);
});

test('source code goes when the key is turned off, and returns with the same event once it is on again', () => {
  const stated = described({ sourceCode });
  const version = FORMAT_VERSION;
  expect(readers.catalog(stated, { version, rules: ASKING })).toEqual(stated);
  const without = readers.catalog(stated, { version });
  expect(JSON.stringify(without)).not.toContain('mysql');
  for (const copies of [
    [without, stated],
    [stated, without],
  ])
    expect(describeSubject(join(ref, copies).statements).attributes.sourceCode).toEqual(sourceCode);
});

test.each([
  ['SQL', 'etl', 'SQL (spark)', SQL, {}, AS_EVENT],
  ['an action', 'dataform', 'SQL (bigquery)', SQL, {}, AS_REPOSITORY],
  ['source code', 'etl', 'bash', sourceCode.text, {}, undefined],
  ['source code that is asked for', 'etl', 'bash', sourceCode.text, ASKING, 'mysql -p***'],
])('the routine of %s is masked on its way to the sink', (_, name, language, definition, rules, expected) => {
  const routine = { definition, properties: [{ name: 'openLineage.language', value: language }] };
  const change = {
    ...{ causes: [], subject: 's', connection: 'c', ref, definitions: [name] },
    ...{ mayCreate: true, mayReplaceDocumentation: false },
    entity: { tableType: 'JOB', properties: [], fields: [], removedFields: [], routine },
  };
  const { entity } = read('changes', change, { rules });
  expect([entity.tableType, entity.routine?.definition]).toEqual(['JOB', expected]);
});

test("so is an action's statement", () => {
  const change = {
    ...{ causes: [], subject: 's', connection: 'c', definition: 'dataform', scope: 's', ends: [], flows: [] },
    action: { owner: 'o', targets: [], bucket: 'b', statement: { name: 'n', text: SQL } },
  };
  expect(read('flows', change).action.statement).toEqual({ name: 'n', text: AS_REPOSITORY });
});
