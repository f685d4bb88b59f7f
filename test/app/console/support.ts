import { ANSWERS } from '../../../src/app/console/core/answers/all.js';
import { knowledgeOf } from '../../../src/app/console/core/knowledge.js';
import { snapshotOf } from '../../../src/app/console/one-file.js';
import { LocalPipeline } from '../../../src/app/preview/pipeline.js';
import { definitionOf, plain, task } from '../../support/catalog.js';
import { bytesOf } from '../../support/events.js';

export const by = (producer, event) => ({ ...event, producer });

/** Runs each batch, and gives ways to put the page's questions to the result. */
export async function consoleOf(batches, rules = {}, blindata?) {
  const definition = definitionOf(rules);
  const pipeline = new LocalPipeline([definition], blindata);
  const reports = [];
  for (const batch of batches) {
    const events = batch.map((event) => ({ bytes: bytesOf(event), sentAt: Date.now(), origin: 'a test' }));
    reports.push(await pipeline.run(definition, events, task));
  }
  const known = knowledgeOf(plain(await snapshotOf(pipeline, reports)));
  const ask = (question, asked = {}) => ANSWERS[question](known, new URLSearchParams(asked));
  const idOf = (title) => [...known.graph.nodes.values()].find((node) => node.title === title).id;
  const titleOf = (id) => known.graph.nodes.get(id).title;
  return {
    pipeline,
    definition,
    reports,
    known,
    ask,
    idOf,
    whereabouts: async (title) => (await ask('subject', { id: idOf(title) })).whereabouts[0],
    /** The graph, with each edge as text and its producers. */
    graph(title, asked = {}) {
      const graph = ask('graph', { id: idOf(title), ...asked });
      const edges = [
        ...graph.edges.map(({ from, to, statedBy }) => [
          `${titleOf(from)} > ${titleOf(to)}`,
          statedBy[0].producers,
        ]),
        ...graph.columnEdges.map(({ from, fromColumn, to, toColumn, statedBy }) => [
          `${titleOf(from)}.${fromColumn} > ${titleOf(to)}.${toColumn}`,
          statedBy.producers,
        ]),
      ];
      return { ...graph, producers: Object.fromEntries(edges), arrows: edges.map(([text]) => text).sort() };
    },
  };
}
