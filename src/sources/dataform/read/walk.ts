import type { EventTime } from '../../../model/time.js';
import type { Dataform, RepositoryName } from '../client/dataform.js';
import type { DataformConfiguration } from '../analysis/configuration.js';
import type { Findings } from './findings.js';

/** What every step of one reading of Dataform is handed. */
export interface Walk {
  dataform: Dataform;
  configuration: DataformConfiguration;
  startedAt: EventTime;
  findings: Findings;
}

export function repositoryLabel({ project, location, repository }: RepositoryName): string {
  return [project, location, repository].join('/');
}
