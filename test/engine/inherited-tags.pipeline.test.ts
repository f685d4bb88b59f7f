import { expect, test } from 'vitest';
import { deploy } from '../support/deployment.js';
import { copying, inheritedIn, tagged } from '../support/sensitive.js';

test('inherited tags are in Blindata when a run ends, and follow the setting and the origin', async () => {
  const { serve, send, submit, cli, json, catalog, configure, emptyRedis } = await deploy({
    jobs: { etl: {}, bi: {} },
  });
  const inherited = async () => inheritedIn(await catalog());
  const customers = (tags, at) => tagged('customers', ['id', 'email'], tags, at);
  const ofBi = (event) => ({ ...event, job: { ...event.job, namespace: 'bi' } });

  const server = serve();
  await send(
    [copying('staged.mail > report.contact'), copying('report.contact > staged.mail')].map(ofBi),
    'bi',
  );
  await send([
    customers({ email: 'pii', id: 'secret' }),
    copying('customers.email > staged.mail', 'customers.id > staged.id'),
  ]);
  const expected = {
    'staged.mail': 'pii from customers.email',
    'report.contact': 'pii from customers.email',
  };
  expect(await inherited()).toEqual(expected);

  const { reports } = await json('replay', '--from', 'source', '--job', 'bi');
  expect(reports[0].objects.entities).toMatchObject({ created: 0, updated: 0 });
  expect(await inherited()).toEqual(expected);
  await server.stop();

  await emptyRedis();
  configure({ settings: { sensitiveTags: ['pii', 'secret'] } });
  expect((await cli('serve', '--drain')).status).toBe(0);
  expect(await inherited()).toEqual({ ...expected, 'staged.id': 'secret from customers.id' });

  await submit([customers({}, 5)]);
  expect((await cli('serve', '--drain')).status).toBe(0);
  expect(await inherited()).toEqual({});
});
