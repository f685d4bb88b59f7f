/** `npm run bench`. Exits with 0 if every bar is met, 1 if one is not or the run fails, and 2 for wrong usage. */
import { mkdirSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build, withServices } from '../scripts/project.mjs';
import { MEASURES } from './pipeline/measures.mjs';
import { tableOf } from './pipeline/table.mjs';

const USAGE = `Usage: npm run bench -- [MEASURE…] [options]

Measures: ${Object.keys(MEASURES).join(', ')}. By default, all but rentgen.

  --mix NAME         The events: simple, or realistic like those of Spark, Airflow and dbt (simple)
  --jobs N           Jobs in the catalog, with four tables each in the simple mix (5000)
  --events N         Events that the steady state is timed on (100000)
  --delay-seconds N  How long delays are sampled (30)
  --concurrency N    Calls at once of each instance in scale-out (the default of a connection)
  --json             Print the rows and all figures as JSON
  --profile FOLDER   Save a CPU profile of each timed phase, which slows it
  --no-build         Measure dist as it is`;

const { names, sizes, flags } = readArguments();
if (!flags['no-build']) await build();
const { slowTrial, warmTrial } = await import('./pipeline/trials.mjs');

process.exitCode = await withServices(
  async (services) => {
    const profile = flags.profile && resolve(flags.profile);
    if (profile) mkdirSync(profile, { recursive: true });
    const context = { ...services, profile, say: console.error };
    const machine = describeMachine();

    const figures = {};
    const once = async (name, trial) => (figures[name] ??= await trial());
    const needs = new Set(names.flatMap((name) => MEASURES[name].needs));
    const trials = {
      warm: () => once('warm', () => warmTrial(context, sizes, needs)),
      large: () =>
        once('large', () => warmTrial(context, { ...sizes, jobs: sizes.jobs * 10 }, new Set(['steady']))),
      slow: (instances) => once(`slow${instances}`, () => slowTrial(context, sizes, instances)),
    };
    const rows = [];
    for (const name of names) {
      const ofMeasure = [await MEASURES[name].rows(trials, sizes)].flat().map((row) => ({ name, ...row }));
      // A whole run is long, and what is known by now should outlast an interrupt.
      if (name !== names.at(-1)) context.say(tableOf(ofMeasure));
      rows.push(...ofMeasure);
    }

    console.log(flags.json ? JSON.stringify({ machine, sizes, rows, figures }, null, 2) : tableOf(rows));
    return rows.every(({ isMet }) => isMet) ? 0 : 1;
  },
  () => 1,
);

function readArguments() {
  try {
    const { values: flags, positionals } = parseArgs({
      allowPositionals: true,
      options: {
        mix: { type: 'string', default: 'simple' },
        jobs: { type: 'string', default: '5000' },
        events: { type: 'string', default: '100000' },
        'delay-seconds': { type: 'string', default: '30' },
        concurrency: { type: 'string' },
        json: { type: 'boolean' },
        profile: { type: 'string' },
        'no-build': { type: 'boolean' },
        help: { type: 'boolean' },
      },
    });
    if (flags.help) {
      console.log(USAGE);
      process.exit(0);
    }
    const unknown = positionals.find((name) => !Object.hasOwn(MEASURES, name));
    if (unknown) throw new Error(`There is no measure ${unknown}`);
    const { mix } = flags;
    if (!['simple', 'realistic'].includes(mix)) throw new Error(`There is no mix ${mix}`);
    const numbers = ['jobs', 'events', 'delay-seconds', 'concurrency'];
    const [jobs, events, delaySeconds, concurrency] = numbers.map((flag) => {
      if (flags[flag] === undefined) return undefined;
      if (!/^[1-9]\d*$/.test(flags[flag])) throw new Error(`--${flag} must be a whole number above 0`);
      return Number(flags[flag]);
    });
    const usual = Object.keys(MEASURES).filter((name) => !MEASURES[name].variables);
    const names = positionals.length > 0 ? [...new Set(positionals)] : usual;
    for (const [variable, meaning] of names.flatMap((name) => Object.entries(MEASURES[name].variables ?? {})))
      if (!process.env[variable]) throw new Error(`Set ${variable} to ${meaning}`);
    return { names, sizes: { mix, jobs, events, delaySeconds, concurrency }, flags };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    process.exit(2);
  }
}

function describeMachine() {
  return {
    processor: cpus()[0]?.model,
    cores: availableParallelism(),
    memoryGigabytes: Math.round(totalmem() / 1e9),
    node: process.version,
    loadAtStart: loadavg()[0],
  };
}
