/**
 * Tries `diff` on a Dataform project: node bench/diff/run.mjs FOLDER [--seed N] [--labels FILE] [--excerpts]
 *
 * It compiles the project, and then edits the compiled SQL: it removes 20 columns at random, one at a time, and makes 20
 * harmless edits. `--excerpts` prints the lines that a reading of the SQL has to judge, and not the answers of `diff`.
 * `--labels` holds the outcome of such a reading, with which the answers are compared.
 */
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { diffJobs } from '../../dist/app/cli/diff-inputs.js';
import { diffOf } from '../../dist/app/diff/diff.js';
import { Side } from '../../dist/app/diff/side.js';
import { State } from '../../dist/app/diff/state.js';
import { tableKey } from '../../dist/app/diff/tables.js';
import { createLog } from '../../dist/runtime/log.js';
import { readCompiledGraph } from '../../dist/sources/dataform/analysis/compiled-graph.js';
import { compileProject } from '../../dist/sources/dataform/compile-project.js';
import { actionsOf, HARMLESS, nameOf, removeColumn, textOf, word } from './edits.mjs';

const REMOVALS = { mentioned: 15, unmentioned: 5 };
const ROUNDS_OF_HARMLESS_EDITS = 2;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: 'string', default: '1' },
    labels: { type: 'string' },
    excerpts: { type: 'boolean' },
  },
});
if (positionals.length !== 1) throw new Error('Give the folder of a Dataform project');
const { graph: base } = await compileProject(positionals[0]);
const task = { log: createLog('error'), signal: new AbortController().signal };
const jobs = await diffJobs(undefined, task.log);

let seed = Number(flags.seed);
const shuffled = (items) =>
  fc.sample(fc.shuffledSubarray(items, { minLength: items.length }), { seed: seed++, numRuns: 1 })[0];

const { tables: known } = new State(new Side().addProject(readCompiledGraph(base)), new Side());
const columnsOf = (table) =>
  Array.from(
    known.knownColumns(tableKey(`${table.target.database}.${nameOf(table)}`)).values(),
    ({ name }) => name,
  ).filter((name) => /^\w+$/.test(name));

/** The table's action, and all whose text leads back to the table. It is far more than the readers. */
function downstreamOf(table) {
  const reached = new Set([table]);
  for (const { target } of reached)
    for (const action of actionsOf(base)) if (word(target.name).test(textOf(action))) reached.add(action);
  return [...reached];
}

/** `edit` gets a copy of the table, and of its graph. */
function edited(table, edit) {
  const graph = structuredClone(base);
  return edit(graph.tables[base.tables.indexOf(table)], graph) === false ? undefined : graph;
}

async function brokenBy(head) {
  const inputOf = (graph) => ({ name: 'graph', reading: readCompiledGraph(graph, 'project') });
  const { breaks, unknown } = await diffOf({
    base: inputOf(base),
    head: inputOf(head),
    others: [],
    jobs,
    task,
  });
  const namesOf = (effects) =>
    [...new Set(effects.map(({ reader }) => reader.split('.').slice(-2).join('.')))].sort();
  return { breaks: namesOf(breaks), unknown: namesOf(unknown) };
}

function printExcerpts(table, column, head) {
  for (const action of downstreamOf(table)) {
    const text = textOf(actionsOf(head).find((one) => nameOf(one) === nameOf(action)));
    const lines = text.split('\n').map((line) => line.trim());
    const mentions = [...new Set(lines.filter((line) => word(column).test(line)))];
    const stars =
      lines.some((line) => /(?:^|select|\.|,)\s*\*/i.test(line)) && word(table.target.name).test(text);
    if (mentions.length === 0 && !stars) continue;
    const reads = base.tables.filter((one) => one !== action && word(one.target.name).test(text)).map(nameOf);
    console.log(`  ${nameOf(action)}${stars ? ', with a *,' : ''} reads ${reads.join(', ')}`);
    for (const line of mentions) console.log(`    ${line.slice(0, 140)}`);
  }
}

const tables = base.tables.filter((table) => !table.disabled && columnsOf(table).length > 1);
const columns = shuffled(tables.flatMap((table) => columnsOf(table).map((column) => ({ table, column }))));
const isMentioned = ({ table, column }) =>
  actionsOf(base).some(
    (one) => one !== table && [table.target.name, column].every((name) => word(name).test(textOf(one))),
  );
const removals = [
  ...columns.filter(isMentioned).slice(0, REMOVALS.mentioned),
  ...columns.filter((one) => !isMentioned(one)).slice(0, REMOVALS.unmentioned),
];

const labels = flags.labels && JSON.parse(readFileSync(flags.labels, 'utf8')).readers;
const counts = {
  removals: removals.length,
  readers: 0,
  missed: 0,
  wronglyBroken: 0,
  harmlessEdits: 0,
  falseAlarms: 0,
};
for (const { table, column } of removals) {
  const name = `${nameOf(table)}.${column}`;
  const head = edited(table, (copy) => removeColumn(copy, column));
  console.log(`remove ${name}`);
  if (flags.excerpts) {
    printExcerpts(table, column, head);
    continue;
  }
  const { breaks, unknown } = await brokenBy(head);
  console.log(
    `  breaks: ${breaks.join(', ') || 'nothing'}${unknown.length > 0 ? `; may break: ${unknown.join(', ')}` : ''}`,
  );
  if (!labels) continue;
  if (!labels[name])
    throw new Error(`${flags.labels} has no ${name}. It is for another project, commit or seed.`);
  const missed = labels[name].filter((reader) => !breaks.includes(reader));
  const wrong = breaks.filter((reader) => !labels[name].includes(reader));
  if (missed.length + wrong.length > 0) console.log(`  MISSED: ${missed}; WRONG: ${wrong}`);
  counts.readers += labels[name].length;
  counts.missed += missed.length;
  counts.wronglyBroken += wrong.length;
}
if (flags.excerpts) process.exit();

// An edit of a table that nothing reads could hardly raise an alarm.
const read = tables.filter((table) => downstreamOf(table).length > 1);
for (const [kind, edit] of Object.entries(HARMLESS)) {
  let made = 0;
  for (const table of shuffled(read)) {
    const head = edited(table, (copy, graph) => edit(copy, graph, columnsOf(table)));
    if (!head) continue;
    const { breaks, unknown } = await brokenBy(head);
    console.log(
      `${kind} in ${nameOf(table)}: ${breaks.length > 0 ? `BREAKS ${breaks}` : 'no break'}${unknown.length > 0 ? `; may break: ${unknown}` : ''}`,
    );
    counts.harmlessEdits++;
    if (breaks.length > 0) counts.falseAlarms++;
    if (++made === ROUNDS_OF_HARMLESS_EDITS) break;
  }
}
console.log(counts);
process.exitCode = counts.missed + counts.wronglyBroken + counts.falseAlarms > 0 ? 1 : 0;
