/** Runs some seeds, and tells `run.mjs` the outcome of each. */
import { trial } from './trial.js';
import { writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { optimizeOnlyHotCode } from '../../src/runtime/compiler-tuning.js';

optimizeOnlyHotCode();
const { seeds, bail, traced } = JSON.parse(process.argv[2]);
// Collecting stacks takes a tenth of the time, and most errors here are intended.
Error.stackTraceLimit = seeds.length === 1 ? 20 : 0;

const lineOf = ({ at, who, what }) => `${(at / 1000).toFixed(3).padStart(8)} ${who.padEnd(8)} ${what}`;
const withRecords = (line) => [
  lineOf(line),
  ...line.records.flatMap(({ value }) => (value ? `\t${value}` : [])),
];

for (const seed of seeds) {
  const { failure, trace, struck } = await trial(seed);
  const file = join(dirname(process.argv[1]), `seed-${seed}.trace`);
  if (failure || seed === traced) writeFileSync(file, trace.flatMap(withRecords).join('\n') + '\n');
  const story = trace.filter(({ who }) => who === 'FAULT' || who === 'TRIAL').map(lineOf);
  const outcome = { seed, failure, struck, story, file: relative('.', file) };
  await new Promise((resolve) => process.send(outcome, resolve));
  if (failure && bail) break;
}
process.exit();
