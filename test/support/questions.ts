import { Describer } from '../../src/model/graph/answer.js';
import { ask } from '../../src/model/graph/ask.js';
import { findUnused } from '../../src/model/graph/unused.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { consoleOf } from '../app/console/support.js';

/** The flows that Blindata is given for the events, without and with the indirect ones. */
export async function flowsOf(events) {
  const under = async (rules) =>
    (await readCatalog((await consoleOf([events], rules)).pipeline.blindata)).flows;
  return { direct: await under({}), all: await under({ includeIndirect: true }) };
}

/** The questions of the commands, in this process. */
export function questionsIn(context) {
  const lineage =
    (question) =>
    async (table, more = {}) => {
      const { starts, found } = ask(context.graph, question, { table, ...more });
      return new Describer(context).lineage(starts, [...found]);
    };
  return {
    graph: context.graph,
    impact: lineage('impact'),
    trace: lineage('trace'),
    unused: (pattern?) => {
      const { reach, found } = findUnused(context.graph, pattern);
      return new Describer(context).unused(reach, [...found].flat());
    },
  };
}

export async function questionsAfter(...events) {
  return questionsIn(await (await consoleOf([events], { quality: { enabled: true } })).known.answerContext());
}

export const labelsOf = ({ items }) =>
  items.map(({ name, field, role }) =>
    role === 'DATASET' ? [name, field].filter(Boolean).join('.') : `${role} ${name}`,
  );
