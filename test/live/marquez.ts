/** A real Marquez to export to, and what its API shows. */
import { onTestFinished, vi } from 'vitest';
import { run, succeeds } from '../../scripts/services/commands.mjs';

const VARIABLE = 'TRIBUTARY_MARQUEZ_URL';
const MARQUEZ_IMAGE = 'marquezproject/marquez:0.51.1';
const POSTGRES_IMAGE = 'postgres:14';
const PAGE_SIZE = 100;

/** The Marquez at the address in the environment, or else a new one in Docker that stops with the test. */
export async function findMarquez() {
  const url = process.env[VARIABLE] || (await startInDocker());
  const api = async (path, query = {}) => {
    const response = await fetch(new URL(`/api/v1/${path}?${new URLSearchParams(query)}`, url));
    if (!response.ok)
      throw new Error(`Marquez answered ${response.status} to ${path}: ${await response.text()}`);
    return response.json();
  };
  await api('namespaces', { limit: 1 }).catch((cause) => {
    throw new Error(`There is no Marquez at ${url}. Check ${VARIABLE}.`, { cause });
  });
  return {
    /** An entry of `destinations`, with every default. */
    destination: { name: 'marquez', type: 'OPENLINEAGE', url },
    dataset: (name) => api(pathOf('datasets', name)),
    job: (name) => api(pathOf('jobs', name)),
    lineage: (jobNamespaces, isWanted = () => true) => lineageOf(api, jobNamespaces, isWanted),
  };
}

function pathOf(kind, { namespace, name }) {
  return `namespaces/${encodeURIComponent(namespace)}/${kind}/${encodeURIComponent(name)}`;
}

/**
 * The current links between datasets through the jobs of these namespaces. In Marquez every input of a job feeds every
 * output. A Marquez may hold what earlier tests sent, so only links into the datasets that are wanted count.
 */
async function lineageOf(api, jobNamespaces, isWanted) {
  const tableLinks = [];
  const columnLinks = [];
  for (const namespace of jobNamespaces) {
    for (const { name } of await jobsIn(api, namespace)) {
      const id = `job:${namespace}:${name}`;
      const { graph } = await api('lineage', { nodeId: id, depth: 0 });
      const { inputs, outputs, latestRun } = graph.find((node) => node.id === id).data;
      for (const to of outputs.filter(isWanted)) {
        tableLinks.push(...inputs.map((from) => ({ from, to })));
        columnLinks.push(...(await columnLinksInto(api, to, latestRun)));
      }
    }
  }
  return { tableLinks, columnLinks };
}

async function jobsIn(api, namespace) {
  const all = [];
  const { namespaces } = await api('namespaces', { limit: 100_000 });
  if (!namespaces.some(({ name }) => name === namespace)) return all;
  for (;;) {
    const path = `namespaces/${encodeURIComponent(namespace)}/jobs`;
    const { jobs } = await api(path, { limit: PAGE_SIZE, offset: all.length });
    all.push(...jobs);
    if (jobs.length < PAGE_SIZE) return all;
  }
}

/**
 * Marquez's column graph holds every link that it was ever told of, and no event can take one out. A link is current
 * if it is in that graph and the version of the dataset that the job's latest run wrote still lists it.
 */
async function columnLinksInto(api, dataset, run) {
  const { namespace, name } = dataset;
  const { versions } = await api(`${pathOf('datasets', dataset)}/versions`, { limit: 10_000 });
  const listed = versions.find(({ createdByRun }) => run && createdByRun?.id === run.id)?.facets.columnLineage
    ?.fields;
  if (!listed) return [];
  const { graph } = await api('column-lineage', { nodeId: `dataset:${namespace}:${name}`, depth: 1 });
  return graph
    .map(({ data }) => data)
    .filter((column) => column.namespace === namespace && column.dataset === name)
    .flatMap(({ field, inputFields }) =>
      inputFields.map((input) => ({
        from: { namespace: input.namespace, name: input.dataset, field: input.field },
        to: { namespace, name, field },
      })),
    )
    .filter(({ from, to }) =>
      listed[to.field]?.inputFields.some((input) =>
        Object.keys(from).every((key) => input[key] === from[key]),
      ),
    );
}

/** The two containers share one network, so Marquez finds its database where its image expects it. */
async function startInDocker() {
  const docker = async (...args) => (await run('docker', args)).stdout.trim();
  if (!(await succeeds(docker('info'))))
    throw new Error(
      `This test needs Marquez. Set ${VARIABLE} to the address of one, such as http://127.0.0.1:5000, or start Docker.`,
    );
  const start = async (image, options, environment) => {
    const variables = Object.entries(environment).flatMap(([name, value]) => ['--env', `${name}=${value}`]);
    const id = await docker('run', '--detach', ...options, ...variables, image);
    onTestFinished(() => docker('rm', '--force', '--volumes', id));
    return id;
  };
  const waitFor = (check) => vi.waitFor(check, { timeout: 300_000, interval: 1000 });

  const login = { POSTGRES_USER: 'marquez', POSTGRES_PASSWORD: 'marquez', POSTGRES_DB: 'marquez' };
  const database = await start(POSTGRES_IMAGE, ['--publish', '127.0.0.1::5000'], login);
  await waitFor(() => docker('exec', database, 'pg_isready', '--host', '127.0.0.1'));
  await start(MARQUEZ_IMAGE, ['--network', `container:${database}`], { SEARCH_ENABLED: 'false' });
  const url = `http://${await docker('port', database, '5000')}`;
  await waitFor(() => fetch(`${url}/api/v1/namespaces`).then((response) => response.json()));
  return url;
}
