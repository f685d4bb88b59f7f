import { expect, test } from 'vitest';
import { consoleOf } from '../../app/console/support.js';
import { flowsOf, questionsIn } from '../../support/questions.js';
import { expectPlainSearch, questionsAbout, randomLineage } from '../../support/random-lineage.js';

const SEEDS = Number(process.env.GRAPH_SEEDS ?? 6);

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "impact and trace equal a plain search over the catalog's flows, for the commands and the console (seed %i)",
  async (seed) => {
    const events = randomLineage(seed);
    const flows = await flowsOf(events);
    const page = await consoleOf([events]);
    const commands = questionsIn(await page.known.answerContext());

    let found = 0;
    for (const asked of questionsAbout(events)) {
      const { question, table, column } = asked;
      const { items } = await commands[question](table, { column });
      expectPlainSearch(asked, items, flows);
      found += items.length;

      const paged = [];
      for (let next = { from: 0 }; next;) {
        const list = await page.ask(question, {
          id: page.idOf(table),
          ...(column && { column }),
          columns: true,
          ...next,
        });
        paged.push(...list.items);
        next = list.next;
      }
      expect(paged).toEqual(items);
    }
    expect(found).toBeGreaterThan(100);
  },
);
