import type { Log } from '../../runtime/log.js';
import {
  DataformConfiguration,
  type DataformDefinition,
  isDataform,
} from '../../sources/dataform/analysis/configuration.js';
import { defineDataform } from '../../sources/dataform/plugin.js';
import {
  isOpenLineage,
  OpenLineageConfiguration,
  type OpenLineageDefinition,
} from '../../sources/openlineage/events/settings.js';
import { defineOpenLineage } from '../../sources/openlineage/plugin.js';
import { type Config, loadJob } from '../config/load.js';

export interface PreviewJobs {
  ofEvents: OpenLineageDefinition;
  ofProjects: DataformDefinition;
}

/**
 * A definition for each kind of input. `job` gives one of them: it is a file or, where the configuration
 * is read, a name. The other has the defaults, and places BigQuery tables in the same Systems.
 */
export async function previewJobs(
  { job, against }: { job?: string; against?: string },
  config: Config | undefined,
  log: Log,
): Promise<PreviewJobs> {
  const given =
    job === undefined
      ? undefined
      : (config?.definitions.find(({ name }) => name === job) ?? (await loadJob('preview', job, log)));
  // Only a real tenant can be asked whether a pinned System exists.
  const shared = { bigQuery: given?.bigQuery, connection: against };
  return {
    ofEvents: { ...(given && isOpenLineage(given) ? given : forAllEvents()), ...shared },
    ofProjects: { ...(given && isDataform(given) ? given : forAnyProject()), ...shared },
  };
}

function forAllEvents(): OpenLineageDefinition {
  return defineOpenLineage(
    { name: 'preview-events', type: 'OPENLINEAGE' },
    OpenLineageConfiguration.parse({ allowedJobNamespaces: ['*'] }),
  );
}

function forAnyProject(): DataformDefinition {
  const unread = { connectionName: 'none', projects: ['no-project'] };
  return defineDataform(
    { name: 'preview-dataform', type: 'DATAFORM' },
    DataformConfiguration.parse({ ...unread, dataFlowScope: 'dataform' }),
  );
}
