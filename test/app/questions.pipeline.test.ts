import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { expect, test } from 'vitest';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { consoleOf } from '../support/console.js';
import { deploy, eventually } from '../support/deployment.js';
import { DB } from '../support/events.js';
import { flowsOf, questionsAfter } from '../support/questions.js';
import { expectPlainSearch, questionsAbout, randomLineage } from '../support/random-lineage.js';

test("a deployment's command and API equal a plain search, and name Blindata's Systems", async () => {
  const events = [...randomLineage(201, 't'), ...randomLineage(202, 'u')];
  const site = await deploy({ settings: { console: { port: 0 } } });
  await site.blindata.systems.create({
    name: 'Shop',
    additionalProperties: [{ name: 'openLineageNamespace', value: DB }],
  });
  const api = `${await consoleOf(site.serve())}api/v1/`;
  await site.send(events);
  const flows = { ...(await flowsOf(events)), direct: (await readCatalog(site.blindata)).flows };
  const ofFiles = await questionsAfter(...events);

  const { paths } = await (await fetch(`${api}openapi.json`)).json();
  const ajv = addFormats(new Ajv2020());
  const whole = async (question, asked) => {
    const fits = ajv.compile(paths[`/${question}`].get.responses[200].content['application/json'].schema);
    const all = { items: [], unknown: [] };
    for (
      let next = `${question}?${new URLSearchParams(JSON.parse(JSON.stringify({ ...asked, limit: 20 })))}`;
      next;
    ) {
      const page = await (await fetch(api + next)).json();
      expect(fits(page), ajv.errorsText(fits.errors)).toBe(true);
      all.items.push(...page.items);
      all.unknown.push(...page.unknown);
      next = page.next;
    }
    return all;
  };
  const withoutSystems = ({ items, unknown }) =>
    JSON.stringify({ items, unknown }, (key, value) => (key === 'system' ? undefined : value));

  await eventually(async () => {
    expect((await (await fetch(`${api}../overview`)).json()).jobs).toBe(events.length);
    expect(withoutSystems(await whole('unused', {}))).toBe(withoutSystems(await ofFiles.unused()));
  });
  for (const { question, ...asked } of questionsAbout(events).filter((_, index) => index % 5 === 0)) {
    const answer = await whole(question, asked);
    expectPlainSearch({ question, ...asked }, answer.items, flows);
    expect(withoutSystems(answer)).toBe(withoutSystems(await ofFiles[question](asked.table, asked)));
  }

  await site.emptyRedis();
  const { items } = await site.json('trace', 't1');
  expectPlainSearch({ question: 'trace', table: 't1' }, items, flows);
  expect(new Set(items.filter(({ role }) => role === 'DATASET').map(({ system }) => system))).toEqual(
    new Set(['Shop']),
  );

  const statusOf = async (query) => (await fetch(`${api}impact?${query}`)).status;
  expect(
    await Promise.all(['table=nothing', 'table=t1&limit=0', 'table=t1&colum=id', ''].map(statusOf)),
  ).toEqual([404, 400, 400, 400]);
});
