import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { createLog } from '../../src/runtime/log.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { OpenLineageConfiguration } from '../../src/sources/openlineage/events/settings.js';
import { defineOpenLineage } from '../../src/sources/openlineage/plugin.js';
import { bytesOf } from './events.js';

export const task = { log: createLog('silent'), signal: new AbortController().signal };

export const definitionOf = (rules = {}, name = 'etl') =>
  defineOpenLineage(
    { name, type: 'OPENLINEAGE' },
    OpenLineageConfiguration.parse({ allowedJobNamespaces: ['etl'], ...rules }),
  );

/** As JSON would give it: with no key whose value is undefined. */
export const plain = (value) => JSON.parse(JSON.stringify(value));

/** What `tributary preview` does, with the tenant in reach so that a test can fill it beforehand. */
export function localPipeline(rules = {}) {
  const definition = definitionOf(rules);
  const pipeline = new LocalPipeline([definition]);
  return {
    blindata: pipeline.blindata,
    run: (...events) =>
      pipeline.run(
        definition,
        events.map((event, index) => ({
          bytes: bytesOf(event),
          sentAt: Date.now(),
          origin: `event ${index + 1}`,
        })),
        task,
      ),
    catalog: async () => plain(await readCatalog(pipeline.blindata)),
  };
}

export async function previewBatches(batches, rules = {}) {
  const pipeline = localPipeline(rules);
  const reports = [];
  for (const batch of batches) reports.push(await pipeline.run(...batch));
  const catalog = await pipeline.catalog();
  return { reports, report: reports.at(-1), catalog, ...namesIn(catalog), gaps: reports.flatMap(codesIn) };
}

export const preview = (events, rules = {}) => previewBatches([events], rules);

export const codesIn = (report) => report.gaps.map(({ code }) => code);

/** What is live in a catalog. Its marks depend on batching, since what is gone before it is written is never created. */
export function withoutGone(catalog) {
  const live = (objects) => objects.filter(({ gone }) => !gone);
  const entities = live(catalog.entities).map((entity) => ({ ...entity, fields: live(entity.fields) }));
  const systems = catalog.systems.filter(({ name }) => entities.some(({ system }) => system === name));
  return { ...catalog, systems, entities };
}

/** A catalog reduced to sorted names, for short assertions. What is marked as gone is listed only under `gone`. */
export function namesIn({ entities, flows }) {
  const named = (role) =>
    entities
      .filter((entity) => entity.role === role && !entity.gone)
      .map(({ name }) => name)
      .sort();
  const end = ({ name, field }) => (field ? `${name}.${field}` : name);
  const arrows = (isColumn) =>
    flows
      .filter(({ from }) => Boolean(from.field) === isColumn)
      .map(({ from, to }) => `${end(from)} > ${end(to)}`)
      .sort();
  const entity = (name) => entities.find((one) => one.name === name);
  return {
    datasets: named('DATASET'),
    jobs: named('JOB'),
    tables: arrows(false),
    columns: arrows(true),
    entity,
    gone: entities
      .flatMap(({ name, gone, fields }) =>
        gone ? name : fields.filter((field) => field.gone).map((field) => `${name}.${field.name}`),
      )
      .sort(),
    fieldsOf: (name) => entity(name).fields.flatMap((field) => (field.gone ? [] : field.name)),
  };
}
