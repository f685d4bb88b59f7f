import { HttpError } from '../http/messages.js';
import { found } from './errors.js';
import type { Repository } from './repository.js';
import { type Call, route, type Route } from './route.js';
import { pageOf, projectNumber } from './wire.js';

const LOCATIONS = 'GET /v1/projects/{project}/locations';
const REPOSITORY = `${LOCATIONS}/{location}/repositories/{repository}`;
const PAGING = ['pageSize', 'pageToken'];

/** The first match counts, so `:query` comes before the resource itself. */
export const DATAFORM_ROUTES: Route[] = [
  route('locations.list', LOCATIONS, PAGING, (call) => {
    repositoriesOf(call);
    const locations = [...call.cloud.locations].map((locationId) => ({
      name: `projects/${call.ids.project}/locations/${locationId}`,
      locationId,
    }));
    return page(call, 'locations', locations);
  }),
  route('repositories.list', `${LOCATIONS}/{location}/repositories`, PAGING, (call) => {
    const repositories = [...repositoriesOf(call).values()].filter((it) => it.location === call.ids.location);
    return listing(call, 'repositories', resourcesOf(repositories));
  }),
  route('releaseConfigs.list', `${REPOSITORY}/releaseConfigs`, PAGING, (call) =>
    listing(call, 'releaseConfigs', [...repositoryOf(call).releaseConfigs.values()]),
  ),
  route('workflowConfigs.list', `${REPOSITORY}/workflowConfigs`, PAGING, (call) =>
    listing(call, 'workflowConfigs', [...repositoryOf(call).workflowConfigs.values()]),
  ),
  route('compilationResults.list', `${REPOSITORY}/compilationResults`, [...PAGING, 'orderBy'], (call) => {
    const compilations = resourcesOf(repositoryOf(call).compilations.values());
    return listing(call, 'compilationResults', ordered(call, compilations, ['name', 'create_time']));
  }),
  route('compilationResults.query', `${REPOSITORY}/compilationResults/{id}:query`, PAGING, (call) =>
    page(call, 'compilationResultActions', member(call, repositoryOf(call).compilations).actions),
  ),
  route(
    'compilationResults.get',
    `${REPOSITORY}/compilationResults/{id}`,
    [],
    (call) => member(call, repositoryOf(call).compilations).resource,
  ),
  route(
    'workflowInvocations.list',
    `${REPOSITORY}/workflowInvocations`,
    [...PAGING, 'orderBy', 'filter'],
    (call) => {
      const after = secondsInFilter(call);
      const invocations = [...repositoryOf(call).invocations.values()].filter(
        ({ startedAt }) => Math.floor(startedAt.getTime() / 1000) > after,
      );
      return listing(call, 'workflowInvocations', ordered(call, resourcesOf(invocations), ['name']));
    },
  ),
  route('workflowInvocations.query', `${REPOSITORY}/workflowInvocations/{id}:query`, PAGING, (call) =>
    page(call, 'workflowInvocationActions', member(call, repositoryOf(call).invocations).actions),
  ),
];

/** Google does not say whether a project or a location that it refuses exists. */
function repositoriesOf({ cloud, ids: { project = '', location } }: Call): Map<string, Repository> {
  const repositories =
    cloud.projects.get(project) ?? [...cloud.projects].find(([id]) => projectNumber(id) === project)?.[1];
  if (!repositories) throw new HttpError(403, `Permission denied on resource project ${project}`);
  if (location !== undefined && !cloud.locations.has(location))
    throw new HttpError(403, `Location ${location} is not found or access is unauthorized`);
  return repositories;
}

function repositoryOf(call: Call): Repository {
  const key = `${call.ids.location}/${call.ids.repository}`;
  return found(repositoriesOf(call).get(key), key);
}

function member<T>({ ids: { id = '' } }: Call, collection: Map<string, T>): T {
  return found(collection.get(id), id);
}

function resourcesOf<T>(holders: Iterable<{ resource: T }>): T[] {
  return Array.from(holders, ({ resource }) => resource);
}

function page({ request, maxPageSize }: Call, field: string, all: readonly object[]): object {
  const { items, nextPageToken } = pageOf(all, request, maxPageSize);
  return { [field]: items, nextPageToken };
}

/** A location that is unreachable still gives what it has, and is named on one page alone: the second, if any. */
function listing(call: Call, field: string, all: readonly object[]): object {
  const { request, troubles, ids } = call;
  const { items, nextPageToken, index } = pageOf(all, request, call.maxPageSize);
  const tells = index === 1 || (index === 0 && !nextPageToken);
  const isUnreachable = tells && troubles.isUnreachable(ids.location ?? '', request);
  return { [field]: items, nextPageToken, unreachable: isUnreachable && [ids.location] };
}

/** `resources` are in the order of their creation. */
function ordered<T extends { name: string }>({ request }: Call, resources: T[], fields: string[]): T[] {
  const orderBy = request.query.get('orderBy');
  if (!orderBy) return resources;
  const [, field = '', direction] = /^(\w+)(?: (asc|desc))?$/.exec(orderBy) ?? [];
  if (!fields.includes(field)) throw new HttpError(400, `Cannot order by ${orderBy}`);
  if (field === 'name') resources.sort((a, b) => (a.name < b.name ? -1 : 1));
  return direction === 'desc' ? resources.reverse() : resources;
}

function secondsInFilter({ request, refusesFilters }: Call): number {
  const filter = request.query.get('filter');
  if (!filter) return -Infinity;
  const seconds = /^invocation_timing\.start_time\.seconds > (\d+)$/.exec(filter)?.[1];
  if (!seconds || refusesFilters) throw new HttpError(400, 'The filter is not valid');
  return Number(seconds);
}
