import type { GoogleClient } from '../../../clients/google/client.js';
import { GoogleError, isLocationForbidden, outcomeOf } from '../../../clients/google/errors.js';
import { distinct, distinctBy } from '../../../model/collections.js';
import type { EventTime } from '../../../model/time.js';
import { inParallel, type Task } from '../../../runtime/waiting.js';
import type { DataformConfiguration } from '../analysis/configuration.js';
import { javaPattern } from '../analysis/java-pattern.js';
import type { ImportMark, Reading, TableLookup } from '../analysis/reading.js';
import { BigQuery } from '../client/bigquery.js';
import { Dataform, type Place, type RepositoryName } from '../client/dataform.js';
import type { Repository } from '../client/replies.js';
import { Findings, repositoryLabel, unreachable, type Walk } from './findings.js';
import { readRepository } from './repository.js';
import { Tables } from './tables.js';

/**
 * Reads Google Cloud for one crawl; the next needs a reader of its own. It throws only when the task is
 * aborted: what cannot be read is a gap, and the rest is returned.
 */
export class GoogleReader {
  private readonly dataform: Dataform;
  private readonly tables: Tables;

  constructor(
    google: GoogleClient,
    private readonly configuration: DataformConfiguration,
    task: Task,
    private readonly tell: (progress: string) => void,
  ) {
    const { limits } = configuration;
    const session = google.session(task, limits.retryMaxAttempts);
    this.dataform = new Dataform(session, limits.invocationRequestsPerMinute);
    this.tables = new Tables(new BigQuery(session), limits, tell);
  }

  /** `marks` are by the label of their environment. */
  async readDataform(startedAt: EventTime, marks: ReadonlyMap<string, ImportMark>): Promise<Reading> {
    const { dataform, configuration, tell } = this;
    const findings = new Findings(configuration.connectionName);
    const walk = { dataform, configuration, startedAt, findings };
    tell(`Looking for repositories in ${configuration.projects.join(', ')}`);
    const repositories = await findRepositories(walk);
    let finished = 0;
    await inParallel(repositories, configuration.limits.maxParallelism, async (name) => {
      await readRepository(name, marks, walk);
      tell(`Read repository ${++finished} of ${repositories.length}: ${repositoryLabel(name)}`);
    });
    return findings.reading();
  }

  /** Each name is `project.dataset.table`, and may end in `*`. */
  readTables(names: readonly string[]): Promise<Map<string, TableLookup>> {
    return this.tables.read(names);
  }
}

/** The repositories to read, of all projects and locations. The others are noted as skipped. */
async function findRepositories(walk: Walk): Promise<RepositoryName[]> {
  const { projects, repositories, limits } = walk.configuration;
  const included = repositories.includePatterns.map(javaPattern);
  const excluded = repositories.excludePatterns.map(javaPattern);
  const isWanted = (id: string): boolean =>
    (included.length === 0 || included.some((matches) => matches(id))) &&
    !excluded.some((matches) => matches(id));

  const places = await inParallel(distinct(projects), limits.maxParallelism, async (project) =>
    distinct(await locationsOf(project, walk)).map((location) => ({ project, location })),
  );
  const found = await inParallel(places.flat(), limits.maxParallelism, async (place) =>
    (await repositoriesIn(place, walk)).flatMap((repository) => {
      const name = { ...place, repository: repository.name };
      const reason = isStandalone(repository) ? 'STANDALONE_ASSET' : !isWanted(repository.name) && 'FILTERED';
      if (reason) walk.findings.skipped.push({ reason, repository: repositoryLabel(name) });
      return reason ? [] : [name];
    }),
  );
  return found.flat();
}

async function locationsOf(project: string, { dataform, configuration, findings }: Walk): Promise<string[]> {
  if (configuration.locations.length > 0) return configuration.locations;
  if (dataform.region) return [dataform.region];
  const listing = await outcomeOf(dataform.locations(project));
  if (listing instanceof GoogleError) {
    findings.blindSpot('PROJECT_UNREADABLE', project, listing);
    return [];
  }
  // Every project has all of Dataform's regions, so an empty list is no proof that it has no repository.
  if (listing.items.length === 0)
    findings.blindSpot('PROJECT_UNREADABLE', project, 'Dataform lists no location');
  return listing.items;
}

async function repositoriesIn(
  place: Place,
  { dataform, configuration, findings }: Walk,
): Promise<Repository[]> {
  const label = `${place.project}/${place.location}`;
  const report = (cause: string | GoogleError): void =>
    findings.blindSpot('LOCATION_UNREADABLE', label, cause);
  if (dataform.region && dataform.region !== place.location) {
    report(`The connection's dataformEndpoint serves only ${dataform.region}`);
    return [];
  }
  const listing = await outcomeOf(dataform.repositories(place));
  if (listing instanceof GoogleError) {
    // Google lists every region, also those that the project may not use. A person who names one expects it read.
    const isNamed = configuration.locations.length > 0 || dataform.region !== undefined;
    if (!isNamed && isLocationForbidden(listing))
      findings.skipped.push({ reason: 'FORBIDDEN_LOCATION', repository: label });
    else report(listing);
    return [];
  }
  if (listing.unreachable.length > 0) report(unreachable(listing.unreachable));
  findings.listed(label, listing);
  return distinctBy(listing.items, ({ name }) => name);
}

/** BigQuery Studio keeps each saved query, notebook, canvas and preparation as a repository of its own. */
function isStandalone({ labels = {} }: Repository): boolean {
  return 'single-file-asset-type' in labels && !('bigquery-workflow' in labels);
}
