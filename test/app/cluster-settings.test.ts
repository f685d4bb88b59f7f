import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config/load.js';
import { task } from '../support/catalog.js';
import { scratchFolder } from '../support/cli.js';

async function load(kafka) {
  const folder = scratchFolder();
  const file = folder.save('tributary.yaml', {
    kafka: { brokers: 'kafka.invalid:9092', ...kafka },
    redis: { url: 'redis://redis.invalid' },
    jobs: [{ name: 'etl', type: 'OPENLINEAGE', configuration: { allowedJobNamespaces: ['etl'] } }],
  });
  return { ...(await loadConfig(file, {}, task.log)).kafka, folder: folder.path };
}

test('TLS files are found from the configuration, and switches may be text', async () => {
  const { tls, folder } = await load({ tls: { ca: 'ca.pem' } });
  expect(tls).toEqual({ ca: join(folder, 'ca.pem') });
  expect(await load({ tls: 'true', createTopics: 'false' })).toMatchObject({
    tls: true,
    createTopics: false,
  });
});

test.each([
  [{ tls: { cert: 'client.pem' } }, 'kafka.tls '],
  [{ tls: { certificate: 'client.pem' } }, 'both certificate and key'],
  [{ tls: { certificate: 'client.pem', key: '-----BEGIN hunter2' } }, 'kafka.tls.key must be the path'],
  [{ sasl: { mechanism: 'OAUTHBEARER', username: 'me', password: 'hunter2' } }, 'kafka.sasl needs oauth2'],
  [{ sasl: { mechanism: 'PLAIN', username: 'me', pasword: 'hunter2' } }, 'did you mean password?'],
])('%j is refused', async (kafka, problem) => {
  const { message } = await load(kafka).catch((error) => error);
  expect(message).toContain(problem);
  expect(message).not.toContain('hunter2');
});
