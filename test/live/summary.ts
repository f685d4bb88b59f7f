/** Reduces a catalog of the shop to the terms of `expected.ts`. */

const sorted = (texts) => [...new Set(texts)].sort();

const isGone = ({ gone }) => gone === true;

/** The name of a dataset or a column, without the database or the shop's folder. */
export const shortName = (folder, { name, field }) =>
  name.replace(`${folder}/`, '').replace(/^shop\./, '') + (field ? `:${field}` : '');

export function summaryOf({ entities, flows }, folder) {
  const nameOf = ({ system, schema, name, field }) =>
    shortName(folder, { name: [schema, name].join(system.startsWith('file') ? '/' : '.'), field });
  const datasets = entities.filter(({ role }) => role === 'DATASET');
  const jobs = entities.filter(({ role }) => role === 'JOB');
  const jobsOf = (namespace) => jobs.filter(({ schema }) => schema === namespace).map(({ name }) => name);
  const isJob = (end) => jobs.some(({ system }) => system === end.system);

  const tableFlows = flows.filter(({ from }) => !from.field);
  const reads = tableFlows.filter(({ to }) => isJob(to));
  const writes = tableFlows.filter(({ from }) => isJob(from));
  const present = datasets.filter((dataset) => !isGone(dataset));
  const columnsOf = ({ fields }, test) => fields.filter(test).map(({ name }) => name);
  const targetsOf = ({ scope }) =>
    writes.filter((write) => write.scope === scope).map(({ to }) => nameOf(to));
  return {
    // A list, so that two entities for one table show.
    tables: present
      .map((table) => [nameOf(table), columnsOf(table, (field) => !isGone(field)).sort()])
      .sort(),
    tableLinks: sorted(reads.flatMap((read) => targetsOf(read).map((to) => `${nameOf(read.from)} > ${to}`))),
    readForNoOutput: sorted(
      reads.filter((read) => targetsOf(read).length === 0).map(({ from }) => nameOf(from)),
    ),
    columnLinks: sorted(
      flows.filter(({ from }) => from.field).map(({ from, to }) => `${nameOf(from)} > ${nameOf(to)}`),
    ),
    written: sorted(writes.map(({ to }) => nameOf(to))),
    gone: sorted([
      ...datasets.filter(isGone).map(nameOf),
      ...present.flatMap((table) => columnsOf(table, isGone).map((field) => nameOf({ ...table, field }))),
    ]),
    failing: sorted(
      jobs.filter(({ properties }) => properties['openLineage.failingSince']).map(({ name }) => name),
    ),
    airflowJobs: jobsOf('airflow').sort(),
    sparkJobs: jobsOf('spark').sort(),
  };
}
