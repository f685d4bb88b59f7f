/** `npm run bench:long-way`. Exits with 0 if every bar is met, 1 if one is not or the run fails, and 2 for wrong usage. */
import { existsSync, mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build, withServices } from '../../scripts/project.mjs';
import { buildCommit } from '../crawl/earlier-commit.mjs';
import { tableOf } from '../pipeline/table.mjs';
import { MEASURES } from './measures.mjs';

const USAGE = `Usage: npm run bench:long-way -- [MEASURE…] [options]

Measures: ${Object.keys(MEASURES).join(', ')}. By default, all.

  --jobs N          Jobs in the catalog, with four tables each (5000)
  --large-jobs N    Jobs in the large catalog of growth and memory (ten times --jobs)
  --against COMMIT  What first-load compares with: a commit, or the path of a built dist/cli/main.js (86d85c4)
  --json            Print the rows and all figures as JSON
  --profile FOLDER  Save a CPU profile of serve in each timed phase, which slows it
  --no-build        Measure dist as it is`;

const { names, jobs, largeJobs, flags } = readArguments();
if (!flags['no-build']) await build();
const { longWayTrial } = await import('./trial.mjs');

process.exitCode = await withServices(
  async (services) => {
    const profile = flags.profile && resolve(flags.profile);
    if (profile) mkdirSync(profile, { recursive: true });
    const context = { ...services, profile, say: console.error };
    const stepsFor = (size) => new Set(names.flatMap((name) => MEASURES[name].steps[size] ?? []));
    const earlierProgram = () =>
      existsSync(flags.against) ? resolve(flags.against) : buildCommit(flags.against, services.onExit);

    const figures = {};
    const once = async (name, trial) => (figures[name] ??= await trial());
    const trials = {
      small: () => once('small', () => longWayTrial(context, jobs, stepsFor('small'))),
      large: () => once('large', () => longWayTrial(context, largeJobs, stepsFor('large'))),
      earlier: () =>
        once('earlier', () =>
          longWayTrial({ ...context, profile: undefined, program: earlierProgram() }, jobs, new Set()),
        ),
    };
    const rows = [];
    for (const name of names)
      rows.push(...(await MEASURES[name].rows(trials)).map((row) => ({ name, ...row })));
    console.log(flags.json ? JSON.stringify({ rows, figures }, null, 2) : tableOf(rows));
    return rows.every(({ isMet }) => isMet) ? 0 : 1;
  },
  () => 1,
);

function readArguments() {
  try {
    const { values: flags, positionals } = parseArgs({
      allowPositionals: true,
      options: {
        jobs: { type: 'string', default: '5000' },
        'large-jobs': { type: 'string' },
        against: { type: 'string', default: '86d85c4' },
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
    const wrong = ['jobs', 'large-jobs'].find((flag) => !/^[1-9]\d*$/.test(flags[flag] ?? '1'));
    if (wrong) throw new Error(`--${wrong} must be a whole number above 0`);
    const names = positionals.length > 0 ? [...new Set(positionals)] : Object.keys(MEASURES);
    return {
      names,
      jobs: Number(flags.jobs),
      largeJobs: Number(flags['large-jobs'] ?? flags.jobs * 10),
      flags,
    };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    process.exit(2);
  }
}
