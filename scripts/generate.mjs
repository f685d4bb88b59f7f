/** Writes what is generated from the zod declarations. With --check, fails if any of it is out of date. */
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { format } from 'oxfmt';
import { ALL_TOPICS, CHART_STAGES } from '../dist/app/declarations.js';
import { jsonSchemaOf } from '../dist/clients/kafka/typed-topic.js';
import { ROLES } from '../dist/engine/plugin.js';
import { DeadLetter } from '../dist/engine/records.js';
import { chartSchema } from './chart-schema.mjs';
import { ROOT } from './project.mjs';
import { EDITOR_SCHEMAS, TABLES } from './reference.mjs';

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const files = new Map([
  ...ALL_TOPICS.map(({ name, shape }) => [`schemas/${name}.json`, json(jsonSchemaOf(shape))]),
  ['schemas/dead-letter-header.json', json(jsonSchemaOf(DeadLetter))],
  ...Object.entries(EDITOR_SCHEMAS).map(([name, schema]) => [`schemas/config/${name}.json`, json(schema)]),
  ['helm/stages.json', json(CHART_STAGES)],
  ['helm/values.schema.json', json(chartSchema(EDITOR_SCHEMAS.tributary, ROLES))],
]);

const style = JSON.parse(readFileSync(join(ROOT, '.oxfmtrc.json'), 'utf8'));
for (const name of readdirSync(join(ROOT, 'docs'), { recursive: true }).filter((one) =>
  one.endsWith('.md'),
)) {
  const filepath = join(ROOT, 'docs', name);
  const filled = readFileSync(filepath, 'utf8').replace(
    /(<!-- generated: ([\w-]+) -->)[^]*?(<!-- end -->)/g,
    (_, start, table, end) => `${start}\n\n${TABLES[table]}\n\n${end}`,
  );
  files.set(`docs/${name}`, (await format(filepath, filled, style)).code);
}

for (const [name, content] of files) {
  const path = join(ROOT, name);
  if (existsSync(path) && readFileSync(path, 'utf8') === content) continue;
  if (process.argv.includes('--check')) {
    console.error(`${name} is out of date: run npm run generate`);
    process.exitCode = 1;
  } else {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}
