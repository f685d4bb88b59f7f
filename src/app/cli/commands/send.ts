import { randomUUID } from 'node:crypto';
import type { Definition } from '../../../engine/definition.js';
import type { Pipeline } from '../../../engine/pipeline.js';
import { labelOf } from '../../../model/environment.js';
import type { Report } from '../../../model/report.js';
import { UsageError } from '../../../runtime/errors.js';
import type { Task } from '../../../runtime/waiting.js';
import { isDataform } from '../../../sources/dataform/analysis/configuration.js';
import { DataformCrawler } from '../../../sources/dataform/crawler.js';
import type { GivenSchemas } from '../../../sources/dataform/schemas/given-schemas.js';
import { sendBatch } from '../../../sources/openlineage/endpoint/inbox.js';
import { isOpenLineage } from '../../../sources/openlineage/events/settings.js';
import { type ConnectedOptions, definitionNamed, follow, withPipeline } from '../connect.js';
import { type Input, readInputs } from '../inputs.js';
import { counted, exitBy, print, tell } from '../output.js';
import { paragraphs, reportLines, withoutOmissions } from '../report-text.js';
import { readGivenSchemas, type SchemasOption, tellUnusedSchemas } from '../schemas.js';

interface Sent {
  id: string;
  file: string;
  events: number;
}

interface Dispatch {
  definition: Definition;
  submit: () => Promise<Sent>;
}

export async function send(
  paths: string[],
  options: ConnectedOptions & SchemasOption & { wait?: boolean; repository?: string },
): Promise<void> {
  const inputs = await readInputs(paths, options);
  refuseNamesakes(inputs);
  const schemas = await readGivenSchemas(options, inputs);
  await withPipeline(options, async (pipeline, task) => {
    const batches: Sent[] = [];
    const reports: Report[] = [];
    // All are matched first, so that an input with no job sends nothing.
    for (const { definition, submit } of inputs.map((input) =>
      dispatchOf(input, { job: options.job, schemas }, pipeline, task),
    )) {
      const start = async (): Promise<string> => {
        const batch = await submit();
        batches.push(batch);
        return batch.id;
      };
      if (options.wait) reports.push(await follow(pipeline, definition, start, task));
      else await start();
    }
    tellUnusedSchemas(schemas);
    print(options, { batches, reports: reports.map(withoutOmissions) }, () =>
      options.wait
        ? paragraphs(reports.map((report) => reportLines(report)))
        : batches.map(({ file }) => `Sent ${file}`),
    );
    exitBy(reports);
  });
}

function dispatchOf(
  input: Input,
  { job, schemas }: { job?: string; schemas?: GivenSchemas },
  pipeline: Pipeline,
  task: Task,
): Dispatch {
  const { name: file } = input;
  const { definitions: all } = pipeline.config;
  const oneOf = <D extends Definition>(definitions: D[], needs: string): D => {
    if (definitions.some(({ name }) => name === (job ?? name))) return definitionNamed({ definitions }, job);
    throw new UsageError(`${file} needs ${needs} job, and ${job ?? 'there'} is none`);
  };

  if ('reading' in input) {
    const definition = oneOf(all.filter(isDataform), 'a DATAFORM');
    const submit = async (): Promise<Sent> => {
      const { id, size } = await new DataformCrawler(pipeline, definition, task, tell).sendCompiled(
        input.reading,
        schemas,
      );
      return { id, file, events: size };
    };
    return { definition, submit };
  }
  const definition = oneOf(all.filter(isOpenLineage), 'an OPENLINEAGE');
  const submit = async (): Promise<Sent> => {
    const [id, { events }] = [randomUUID(), input];
    // Beforehand, so that an interrupted batch can be told by its id.
    tell(`Sending ${counted(events.length, 'event')} of ${file} to ${definition.name} as batch ${id}`);
    return {
      id: await sendBatch(pipeline.topics.inbox, definition, events, id),
      file,
      events: events.length,
    };
  };
  return { definition, submit };
}

/** The second of two projects that share a name would remove all that the first has. */
function refuseNamesakes(inputs: readonly Input[]): void {
  const files = new Map<string, string>();
  for (const input of inputs) {
    for (const { environment } of 'reading' in input ? input.reading.compilations : []) {
      const earlier = files.get(labelOf(environment));
      if (earlier !== undefined)
        throw new UsageError(
          `${earlier} and ${input.name} would both be the repository ${environment.repository}. Send them one by one, each project with a --repository of its own`,
        );
      files.set(labelOf(environment), input.name);
    }
  }
}
