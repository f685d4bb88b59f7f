/** Exporting a pipeline in memory as OpenLineage, and endpoints that take the events. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { resultOf } from '../../src/engine/export/changes.js';
import { endOf, viewOf, withLiveEnds } from '../../src/engine/export/subjects.js';
import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { newResults } from '../../src/engine/merge/merge.js';
import { refKey, subjectId } from '../../src/model/ref.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { eventsOf } from '../../src/sinks/openlineage/events.js';
import { producerOf } from '../../src/model/export-mark.js';
import { definitionOf, plain, task, withoutGone } from './catalog.js';
import { bytesOf } from './events.js';

export const STYLES = ['STATIC', 'RUN', 'MIXED'];
export const PRODUCER = producerOf('1.0.0', 'elsewhere');

/** All that a pipeline in memory holds, as a destination is given it. */
export function batchOf({ subjects: known, tenant: { definitions } }, changedAt = Date.now()) {
  const all = Array.from(known.values(), ({ subject }) => subject);
  const ends = new Map(all.map((subject) => [refKey(subject.ref), endOf(subject, definitions)]));
  const dated = { version: '1', changedAt };
  const subjects = all
    .flatMap((subject) => viewOf(subject, definitions) ?? [])
    .map((view) => ({
      id: subjectId(view.ref),
      ...dated,
      ...withLiveEnds(view, ends),
    }));
  const results = all
    .flatMap(({ statements }) => newResults([], statements, []))
    .flatMap((record) => resultOf(record) ?? [])
    .map((result) => ({ ...result, ...dated }));
  return { id: 'batch', subjects, activities: [], results, reports: [], ends };
}

export const eventsIn = (batch, style = 'STATIC') =>
  plain([...eventsOf(batch, style, PRODUCER)].flat().map((event) => event.json));

/**
 * Runs the batches, and exports them in two ways: `changes` as they came, and the `whole` catalog at the
 * end, as a destination that is added later gets it.
 */
export async function exportBatches(batches, rules = {}, style = 'STATIC') {
  const definition = definitionOf(rules);
  const pipeline = new LocalPipeline([definition]);
  const [changes, sent] = [[], new Map()];
  const isChange = (item) => {
    const [before, now] = [sent.get(item.id), JSON.stringify({ ...item, changedAt: 0 })];
    sent.set(item.id, now);
    return before !== now;
  };
  let now = Date.now();
  for (const events of batches) {
    const sentAt = Date.now();
    await pipeline.run(
      definition,
      events.map((event) => ({ bytes: bytesOf(event), sentAt, origin: 'a test' })),
      task,
    );
    const batch = batchOf(pipeline, (now += 1));
    const changed = {
      ...batch,
      subjects: batch.subjects.filter(isChange),
      results: batch.results.filter(isChange),
    };
    changes.push(...eventsIn(changed, style));
  }
  return {
    catalog: plain(await readCatalog(pipeline.blindata)),
    changes,
    whole: eventsIn(batchOf(pipeline), style),
  };
}

/** What must survive an export: the datasets and fields that are not gone, and the lineage. Jobs are known by name. */
export function datasetsAndLineage(catalog) {
  const { entities, flows } = withoutGone(catalog);
  const keyOf = ({ system, schema, name }) => JSON.stringify([system, schema, name]);
  const jobs = new Set(entities.filter(({ role }) => role === 'JOB').map(keyOf));
  const end = (one) => (jobs.has(keyOf(one)) ? `job ${one.name}` : `${keyOf(one)} ${one.field ?? ''}`);
  return {
    datasets: entities
      .filter(({ role }) => role === 'DATASET')
      .map(({ system, schema, name, description, fields }) => ({
        system,
        schema,
        name,
        description,
        fields: fields.map((field) => [field.name, field.type, field.description]),
      })),
    lineage: [...new Set(flows.map(({ from, to }) => `${end(from)} > ${end(to)}`))].sort(),
  };
}

/** An OpenLineage endpoint on loopback. `answer` gives the status for an event, or the status, headers and body. */
export async function endpoint(answer = () => 201) {
  const self = { url: '', answer, requests: [], events: [] };
  const server = createServer(async (request, response) => {
    const event = await json(request).catch(() => undefined);
    const [status, headers, body] = [await self.answer(event, request)].flat();
    self.requests.push({ path: request.url, headers: request.headers, status, at: performance.now() });
    if (status < 300) self.events.push(event);
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(self, { url: `http://127.0.0.1:${server.address().port}` });
}

/** A pipeline in memory after these runs, each a definition and its events. */
export async function pipelineAfter(definitions, runs) {
  const pipeline = new LocalPipeline(definitions);
  for (const [definition, ...events] of runs) {
    const inputs = events.map((event) => ({ bytes: bytesOf(event), sentAt: Date.now(), origin: 'a test' }));
    await pipeline.run(definition, inputs, task);
  }
  return pipeline;
}
