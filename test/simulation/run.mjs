/** `npm run test:simulation -- [--seeds FIRST-LAST] [--processes COUNT] [--plant FAULT]` */
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { PLANTED_FAULTS } from './planted-faults.mjs';
import { describeFailure, seedsFrom, simulate } from './simulate.mjs';

const { values } = parseArgs({
  options: {
    seeds: { type: 'string', default: '1-1000' },
    processes: { type: 'string', default: String(availableParallelism()) },
    plant: { type: 'string' },
  },
});

function refuse(message) {
  console.error(message);
  process.exit(2);
}

const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(values.seeds) ?? [];
const seeds = seedsFrom(Number(first), Number(last));
if (seeds.length === 0) refuse('--seeds takes a number, or a range such as 1-50');
if (!/^[1-9]\d*$/.test(values.processes)) refuse('--processes takes a number from 1 up');
const planted = PLANTED_FAULTS[values.plant];
if (values.plant && !planted) refuse(`--plant takes one of: ${Object.keys(PLANTED_FAULTS).join(', ')}`);

const outcomes = await simulate(seeds, {
  processes: Number(values.processes),
  planted,
  traced: seeds.length === 1 ? seeds[0] : undefined,
  onOutcome: (outcome) => outcome.failure && console.log(`${describeFailure(outcome)}\n`),
});

const struck = outcomes.flatMap((outcome) => outcome.struck);
const counts = [...new Set(struck)]
  .sort()
  .map((fault) => `${fault} ${struck.filter((one) => one === fault).length}`);
const failed = outcomes.filter(({ failure }) => failure).map(({ seed }) => seed);
console.log(`${struck.length} faults struck: ${counts.join(', ')}`);
if (seeds.length === 1) console.log(`The trace is in ${outcomes[0].file}`);
console.log(`${outcomes.length - failed.length} of ${seeds.length} seeds passed`);
if (failed.length > 0) console.log(`Failed: ${failed.sort((a, b) => a - b).join(' ')}`);
process.exitCode = failed.length > 0 ? 1 : 0;
