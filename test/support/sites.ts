/** Deployments in memory that share a tenant, and can be started again with other definitions. */
import { randomUUID } from 'node:crypto';
import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { decideAndCarryOut } from '../../src/engine/runs/decide.js';
import { standingOf } from '../../src/model/standing.js';
import { InMemoryBlindata } from '../../src/sinks/blindata/client/in-memory.js';
import { findUnattended } from '../../src/sinks/blindata/verify/unattended.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { verify } from '../../src/sinks/blindata/verify/verify.js';
import { definitionOf, namesIn, plain, task } from './catalog.js';
import { compilation, LIVE } from './dataform.js';
import { bytesOf } from './events.js';

export const live = (rules = {}, name = 'etl') => definitionOf({ outputOptions: LIVE, ...rules }, name);

const sent = (events) =>
  events.map((event) => ({ bytes: bytesOf(event), sentAt: Date.now(), origin: 'a test' }));

/** What `verify` lists for a pipeline in memory. */
export async function differencesOf({ subjects, tenant }, results = []) {
  const topics = {
    subjects: () => Array.from(subjects.values(), ({ subject }) => subject),
    results: (_, cause) => [results.map((result) => ({ ...result, causes: [cause] }))],
  };
  return [...(await verify(topics, tenant, task, () => undefined)).differences];
}

export function site(definitions, { blindata = new InMemoryBlindata(), mark = 'site-one' } = {}) {
  let pipeline;
  const restart = (configured, formerMarks = []) => {
    const subjects = pipeline?.subjects ?? [];
    const writing = configured.filter(({ connection }) => connection);
    pipeline = new LocalPipeline(writing, blindata, { mark, formerMarks, definitions: configured });
    for (const [id, known] of subjects) pipeline.subjects.set(id, known);
  };
  restart(definitions);
  const named = (name) => pipeline.tenant.definitions.find((one) => (name ?? one.name) === one.name);
  return {
    blindata,
    /** Keeps the catalog topic, and empties the cache. */
    restart,
    send: (events, name?) => pipeline.run(named(name), sent(events), task),
    /** As one window of the stream, which passes on only changes and decides no removal. */
    stream: (events, name?) => pipeline.runStream(named(name), [sent(events)], task),
    crawl: (actions, name?, environment = {}) =>
      pipeline.runCrawl(
        named(name),
        {
          readDataform: async () => ({
            compilations: [compilation(actions, environment)],
            skipped: [],
            gaps: [],
            blindSpots: [],
          }),
          readTables: async (names) => new Map(names.map((table) => [table, { outcome: 'absent' }])),
        },
        task,
      ),
    async reconcile(name?) {
      const run = randomUUID();
      const context = pipeline.context(named(name), task);
      await context.append({ type: 'open', run, kind: 'reconcile' });
      await decideAndCarryOut(run, context);
      return pipeline.close(named(name), run);
    },
    async unattended() {
      const [entities, flows] = [[], []];
      const otherDeployments = await findUnattended(blindata, pipeline.tenant, {
        stands(id) {
          const subject = pipeline.subjects.get(id)?.subject;
          return subject && pipeline.tenant.definitions.some(({ name }) => standingOf(subject, name));
        },
        onEntity: ({ name }) => entities.push(name),
        onFlow: (flow) => flows.push(flow),
        tell: () => undefined,
      });
      return { entities: entities.sort(), flows, otherDeployments };
    },
    verify: () => differencesOf(pipeline),
    async shown() {
      const catalog = plain(await readCatalog(blindata));
      return { catalog, ...namesIn(catalog) };
    },
  };
}

const KINDS = ['systems', 'entities', 'routines', 'flows', 'statements'];

/** All that the tenant holds. A write replaces its object, so two of these are equal only if nothing changed. */
export const contentsOf = (blindata) => KINDS.flatMap((kind) => blindata[kind].find());

export const uuidsIn = (blindata) =>
  contentsOf(blindata)
    .flatMap((object) => [object, ...(object.physicalFields ?? [])])
    .map(({ uuid }) => uuid)
    .sort();

export const isStale = ({ additionalProperties }) =>
  (additionalProperties ?? []).some(({ name }) => name === 'tributary.stale');

/** As a person does. `change` gives the keys to set. */
export function edit(table, matches, change) {
  const object = table.find().find(matches);
  table.put(object.uuid, { ...object, ...(typeof change === 'function' ? change(object) : change) });
  return object.uuid;
}

/** Takes off the marks that format version 1 did not write. */
export function asVersionOne(blindata) {
  const bare = (object) => ({
    ...object,
    name: object.name.replace(/ ~[\w.-]{20}/, ''),
    additionalProperties: object.additionalProperties
      ?.filter(({ name }) => !['tributary.name', 'tributary.stated'].includes(name))
      .map(({ name, value }) => ({ name, value: name === 'tributary.claim' ? value.split(' @')[0] : value })),
    ...(object.physicalFields && { physicalFields: object.physicalFields.map(bare) }),
  });
  for (const kind of KINDS)
    for (const object of blindata[kind].find()) blindata[kind].put(object.uuid, bare(object));
}
