/** Writes the files that are generated from the zod declarations. With --check, fails if any is out of date. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { jsonSchemaOf } from '../dist/kafka/channel.js';
import { DeadLetter } from '../dist/stages/records.js';
import { CHANNELS } from '../dist/stages/topics.js';
import { ROOT } from './project.mjs';

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const files = {
  ...Object.fromEntries(
    Object.entries(CHANNELS).map(([name, { shape }]) => [`schemas/${name}.json`, json(jsonSchemaOf(shape))]),
  ),
  'schemas/dead-letter-header.json': json(jsonSchemaOf(DeadLetter)),
};

for (const [name, content] of Object.entries(files)) {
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
