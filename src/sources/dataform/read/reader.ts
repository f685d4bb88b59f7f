import type { GoogleClient } from '../../../clients/google/client.js';
import type { EventTime } from '../../../model/time.js';
import { inParallel, type Task } from '../../../runtime/waiting.js';
import type { ImportMark, Reading, TableLookup } from '../analysis/reading.js';
import type { DataformConfiguration } from '../analysis/configuration.js';
import { BigQuery } from '../client/bigquery.js';
import { Dataform } from '../client/dataform.js';
import { Findings } from './findings.js';
import { findRepositories } from './repositories.js';
import { readRepository } from './repository.js';
import { Tables } from './tables.js';
import { repositoryLabel } from './walk.js';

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
