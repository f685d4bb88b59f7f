/** The parts of the docs that are generated: each replaces what stands between its two markers. */
import { z } from 'zod';
import { Settings } from '../dist/app/config/settings.js';
import { SOURCES } from '../dist/app/plugins.js';
import { GoogleConnection } from '../dist/clients/google/settings.js';
import { GAPS } from '../dist/model/gaps.js';
import { STORES } from '../dist/model/names/stores.js';
import { fieldsOf } from '../dist/sinks/bigquery/schema.js';
import { BigQueryDestinationSettings } from '../dist/sinks/bigquery/settings.js';
import { KEYS, TABLES as BIGQUERY_TABLES } from '../dist/sinks/bigquery/tables.js';
import { BlindataConnection } from '../dist/sinks/blindata/client/settings.js';
import { WIRE } from '../dist/sinks/blindata/client/wire.js';
import { OpenLineageDestinationSettings } from '../dist/sinks/openlineage/settings.js';
import { HistoryConfiguration } from '../dist/sources/bigquery-history/configuration.js';
import { DataformConfiguration } from '../dist/sources/dataform/analysis/configuration.js';
import { OpenLineageConfiguration } from '../dist/sources/openlineage/events/settings.js';

const inputSchema = (shape) => z.toJSONSchema(shape, { target: 'draft-7', io: 'input' });
const code = (value) => `\`${value}\``;
const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows]
    .map((row) => `| ${row.map((cell) => String(cell ?? '').replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');

function typeOf(schema) {
  if (schema.anyOf) return [...new Set(schema.anyOf.map(typeOf))].join(' or ');
  if (schema.enum || 'const' in schema) return (schema.enum ?? [schema.const]).map(code).join(', ');
  if (schema.type === 'array')
    return schema.items.type === 'object' || schema.items.oneOf ? 'list' : `list of ${typeOf(schema.items)}`;
  return schema.type === 'string' ? 'text' : schema.type;
}

function* keysOf({ properties = {}, required = [] }, prefix = '') {
  for (const [name, schema] of Object.entries(properties)) {
    const isSection = schema.properties !== undefined;
    const byDefault = 'default' in schema && !isSection ? code(JSON.stringify(schema.default)) : '';
    yield [
      code(prefix + name),
      typeOf(schema),
      required.includes(name) ? 'required' : byDefault,
      schema.description,
    ];
    yield* keysOf(schema, `${prefix}${name}.`);
    yield* keysOf(schema.items ?? {}, `${prefix}${name}[].`);
  }
}

const keyTable = (shape) => table(['Key', 'Type', 'Default', 'Meaning'], [...keysOf(inputSchema(shape))]);

function bigQueryTable(declared) {
  const { name, description, partitionBy, columns } = declared;
  const own = fieldsOf(declared).filter((field) => !('_id' in columns && field.name in KEYS));
  return [
    `### ${code(name)}`,
    description + (partitionBy ? ` Partitioned by the day of ${code(partitionBy)}.` : ''),
    table(
      ['Column', 'Type', 'Meaning'],
      own.map((field) => [code(field.name), field.type, field.description]),
    ),
  ].join('\n\n');
}

export const TABLES = {
  settings: keyTable(Settings),
  'openlineage-job': keyTable(OpenLineageConfiguration),
  'dataform-job': keyTable(DataformConfiguration),
  'bigquery-history-job': keyTable(HistoryConfiguration),
  'blindata-connection': keyTable(BlindataConnection),
  'google-connection': keyTable(GoogleConnection),
  'openlineage-destination': keyTable(OpenLineageDestinationSettings),
  'bigquery-destination': keyTable(BigQueryDestinationSettings),
  'bigquery-tables': BIGQUERY_TABLES.map(bigQueryTable).join('\n\n'),
  gaps: table(
    ['Code', 'Status', 'Meaning', 'What to do'],
    Object.entries(GAPS).map(([name, { status, meaning, remedy }]) => [
      code(name),
      status,
      meaning,
      remedy.replaceAll('*', '\\*'),
    ]),
  ),
  wire: table(
    ['Key', 'Default'],
    Object.entries(WIRE).map((entry) => entry.map(code)),
  ),
  stores: table(
    ['Scheme', 'Also read', 'Kind', 'Port', 'Ignores case'],
    STORES.map(({ scheme, aliases = [], family, defaultPort, impliedPort, ignoresCase }) => [
      code(scheme),
      aliases.map(code).join(', '),
      family,
      defaultPort ? `${defaultPort} is added` : impliedPort && `${impliedPort} is dropped`,
      ignoresCase && 'yes',
    ]),
  ),
};

/** Editors should flag a misspelled key, and should take `${VARIABLE}` wherever a value may stand. */
function forEditors(schema, takesVariables) {
  if (Array.isArray(schema)) return schema.map((item) => forEditors(item, takesVariables));
  if (typeof schema !== 'object' || schema === null) return schema;
  const mapped = Object.fromEntries(
    Object.entries(schema).map(([key, value]) => [
      key,
      key === 'default' ? value : forEditors(value, takesVariables),
    ]),
  );
  if (mapped.type === 'object' && mapped.properties) return { additionalProperties: false, ...mapped };
  if (!takesVariables || typeof mapped.type !== 'string' || mapped.type === 'object') return mapped;
  const { description, default: byDefault, ...constraints } = mapped;
  return { description, default: byDefault, anyOf: [constraints, { type: 'string', pattern: '\\$\\{' }] };
}

function editorSchema(schema, takesVariables) {
  const strict = forEditors(schema, takesVariables);
  return { ...strict, properties: { $schema: { type: 'string' }, ...strict.properties } };
}

function settingsSchema() {
  const settings = inputSchema(Settings);
  const textOrList = ({ description }) => ({
    description,
    anyOf: [{ type: 'string' }, { type: 'array', items: { type: 'string' } }],
  });
  const kafka = settings.properties.kafka.properties;
  const sentinel = settings.properties.redis.properties.sentinel.properties;
  kafka.brokers = textOrList(kafka.brokers);
  sentinel.sentinels = textOrList(sentinel.sentinels);
  const inline = SOURCES.map(({ configuration }) => ({
    ...inputSchema(configuration),
    $schema: undefined,
  }));
  settings.properties.jobs.items.properties.configuration.anyOf = [{ type: 'string' }, ...inline];
  // With a variable for its type, a connection or a destination fits more than one kind.
  const { connections, destinations } = settings.properties;
  for (const list of [connections, destinations]) list.items = { anyOf: list.items.oneOf };
  return settings;
}

export const EDITOR_SCHEMAS = {
  tributary: editorSchema(settingsSchema(), true),
  ...Object.fromEntries(
    SOURCES.map(({ type, configuration }) => [
      `${type.toLowerCase()}-job`,
      editorSchema(inputSchema(configuration), false),
    ]),
  ),
};
