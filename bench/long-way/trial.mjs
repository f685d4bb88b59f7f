/** A first load, and then each piece of work on the whole catalog that is wanted. None of them may change anything. */
import { text } from 'node:stream/consumers';
import { order } from '../../dist/app/cli/connect.js';
import { createLog } from '../../dist/runtime/log.js';
import { CLI } from '../../scripts/project.mjs';
import { Deployment } from '../pipeline/deployment.mjs';
import { Estate } from '../pipeline/estate.mjs';

const STEPS = {
  reconcile: (deployment) => runOf(deployment, 'reconcile'),
  sweep: (deployment) => runOf(deployment, 'sweep'),
  verify: (deployment) => command(deployment, 'verify'),
  replay: (deployment) => command(deployment, 'replay', '--from', 'source'),
};

export function longWayTrial(context, jobs, steps) {
  return Deployment.use(context, async (deployment) => {
    const estate = new Estate(jobs);
    const noted = async (name, figures) => {
      await deployment.sandbox.mustHold(estate.expected);
      context.say(`${jobs} jobs, ${name}: ${summaryOf(figures)}`);
      return figures;
    };
    await deployment.serve();
    const firstLoad = await deployment.time(`first-load-${jobs}`, estate.firstRuns());
    const trial = { jobs, firstLoad: await noted('first load', firstLoad) };
    for (const step of steps) {
      const figures = await deployment.measure(`${step}-${jobs}`, () => STEPS[step](deployment));
      if (figures.calls.writes > 0) throw new Error(`The ${step} wrote to the sandbox`);
      trial[step] = await noted(step, figures);
    }
    return trial;
  });
}

/** Has `serve` make a run with no events, as its schedule or `replay --from catalog` would. */
async function runOf({ pipeline, definition }, kind) {
  const task = { signal: new AbortController().signal, log: createLog('error') };
  const { status } = await order(pipeline, definition, { kind }, task);
  if (status !== 'SUCCESS') throw new Error(`The ${kind} ended with ${status}`);
}

async function command(deployment, ...args) {
  const usage = new URL('../crawl/usage.mjs', import.meta.url).href;
  const stdio = ['ignore', 'ignore', 'pipe', 'pipe'];
  const child = deployment.start(process.execPath, ['--import', usage, CLI, ...args], { stdio });
  const [used] = await Promise.all([text(child.process.stdio[3]), child.succeeded()]);
  const { cpuSeconds, peakMegabytes } = JSON.parse(used);
  return { commandCpuSeconds: cpuSeconds, commandPeakMegabytes: peakMegabytes };
}

function summaryOf({ seconds, cpuSeconds, peakMegabytes, calls, commandCpuSeconds, commandPeakMegabytes }) {
  const used = (cpu, peak) => `${cpu.toFixed(1)} s of CPU, peak ${Math.round(peak)} MB`;
  const ofCommand = commandCpuSeconds ? `; the command ${used(commandCpuSeconds, commandPeakMegabytes)}` : '';
  return `${seconds.toFixed(1)} s, ${calls.total} calls; serve ${used(cpuSeconds, peakMegabytes)}${ofCommand}`;
}
