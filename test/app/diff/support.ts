import { estateOfInputs } from '../../../src/app/cli/estate.js';
import { diffJobs } from '../../../src/app/cli/diff-inputs.js';
import { diffOf } from '../../../src/app/diff/diff.js';
import { task } from '../../support/catalog.js';
import { compilation, PROJECT, relation } from '../../support/dataform.js';
import { bytesOf, dataset } from '../../support/events.js';

/** Actions as a list, or by name, where a text is the query of a table in `mart`. */
export function project(actions, options = {}) {
  const list = Object.entries(actions).map(([name, one]) =>
    typeof one === 'string' ? relation(name, one) : one,
  );
  return {
    name: 'a project',
    reading: { compilations: [compilation(list, options)], skipped: [], gaps: [], blindSpots: [] },
  };
}

export const events = (...all) => ({
  name: 'events',
  events: all.map((event) => ({ bytes: bytesOf(event), sentAt: Date.now(), origin: 'a test' })),
});

export const inMart = (name, facets?) => dataset('bigquery', `${PROJECT}.mart.${name}`, facets);

const short = ({ name, field }) => (field === undefined ? name : `${name}.${field}`);
const effect = (one) => `${short(one)} → ${one.reader.replace(`${PROJECT}.mart.`, '')}`;

/** With `deployed`, the estate is known only from the catalog, as that of a deployment is. */
export async function diff(base, head, { estate = [], deployed = false, ...more } = {}) {
  const jobs = await diffJobs(undefined, task.log);
  const around = estate.length > 0 ? (await estateOfInputs(estate, jobs, undefined, task)).estate : undefined;
  const others = deployed ? [] : estate;
  const whole = await diffOf({ base, head, others, jobs, task, onRun() {}, ...more }, around);
  return {
    whole,
    changes: whole.changes.map(
      (one) => `${one.change} ${short(one)}${one.source ? ` ← ${short(one.source)}` : ''}`,
    ),
    breaks: whole.breaks.map(effect),
    unknown: whole.unknown.map(effect),
    exposures: whole.exposures.map((one) => `${short(one)} ${one.tag} ← ${one.origins.map(short)}`),
  };
}

/** Compares a project with itself after some of its actions are replaced. `undefined` removes one. */
export function edit(actions, edits, options?) {
  const edited = Object.entries({ ...actions, ...edits }).filter(([, action]) => action !== undefined);
  return diff(project(actions), project(Object.fromEntries(edited)), options);
}
