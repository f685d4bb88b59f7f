/** Takes files through the pipeline in one process, for `preview` and the commands that take `--input`. */
import type { Definition } from '../../engine/definition.js';
import type { Report } from '../../model/report.js';
import type { Log } from '../../runtime/log.js';
import type { Task } from '../../runtime/waiting.js';
import {
  DataformConfiguration,
  type DataformDefinition,
  isDataform,
} from '../../sources/dataform/analysis/configuration.js';
import { localInput } from '../../sources/dataform/crawl.js';
import { defineDataform } from '../../sources/dataform/plugin.js';
import type { GivenSchemas } from '../../sources/dataform/schemas/given-schemas.js';
import {
  isOpenLineage,
  OpenLineageConfiguration,
  type OpenLineageDefinition,
} from '../../sources/openlineage/events/settings.js';
import { defineOpenLineage } from '../../sources/openlineage/plugin.js';
import { type Config, loadJob } from '../config/load.js';
import type { LocalPipeline } from '../preview/pipeline.js';
import type { Input } from './inputs.js';
import { tellUnusedSchemas } from './schemas.js';

/** A definition for each kind of input. */
export interface LocalJobs {
  ofEvents: OpenLineageDefinition;
  ofProjects: DataformDefinition;
}

export interface LocalRun {
  title: string;
  report: Report;
}

export function definitionsFor({ ofEvents, ofProjects }: LocalJobs, inputs: readonly Input[]): Definition[] {
  return inputs.some((input) => 'reading' in input) ? [ofEvents, ofProjects] : [ofEvents];
}

/** Each input is one run, in order. */
export async function runInputs(
  pipeline: LocalPipeline,
  { ofEvents, ofProjects }: LocalJobs,
  inputs: readonly Input[],
  schemas: GivenSchemas | undefined,
  task: Task,
): Promise<LocalRun[]> {
  const runs: LocalRun[] = [];
  for (const input of inputs) {
    const report = await ('events' in input
      ? pipeline.run(ofEvents, input.events, task)
      : pipeline.runCrawl(ofProjects, localInput(input.reading, schemas), task));
    runs.push({ title: input.name, report });
  }
  tellUnusedSchemas(schemas);
  return runs;
}

/**
 * `job` gives one of the two definitions: it is a file or, where the configuration
 * is read, a name. The other has the defaults, and places BigQuery tables in the same Systems.
 */
export async function localJobs(
  { job, against }: { job?: string; against?: string },
  config: Config | undefined,
  log: Log,
): Promise<LocalJobs> {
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
