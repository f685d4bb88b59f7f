import { generateKeyPairSync } from 'node:crypto';
import { inspect } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { validate } from '../../../src/app/config/validate.js';
import { SignInError } from '../../../src/clients/google/errors.js';
import { GoogleConnection } from '../../../src/clients/google/settings.js';
import { UsageError } from '../../../src/runtime/errors.js';
import { crawl, full, NOW } from '../../sources/dataform/read/graphs.js';
import { googleSandbox } from '../../support/google.js';

const ADC = { useApplicationDefaultCredentials: true, keyFile: undefined };
const failureOf = (google, keys) =>
  google
    .client(keys)
    .testConnection(google.task)
    .catch((error) => error);

/** Whose token a call to BigQuery has. */
async function accountOf(google, keys) {
  await google.reader({}, { google: google.client(keys) }).readTables([full('a')]);
  return google.exchanges.findLast(({ request }) => request.path.startsWith('/bigquery'))?.account;
}

describe('the settings', () => {
  const check = (keys) =>
    validate(GoogleConnection, { name: 'g', type: 'GOOGLE_CLOUD', keyFile: 'k.json', ...keys });

  test.each([
    [{ keyFile: '' }, 'needs either keyFile, or useApplicationDefaultCredentials'],
    [{ useApplicationDefaultCredentials: true }, 'needs either keyFile, or useApplicationDefaultCredentials'],
    [{ impersonateServiceAccount: 'a@b/../c' }, 'must be the email address'],
    [{ apiRoot: 'http://proxy.example' }, 'must be an https URL'],
    [{ apiRoot: 'http://127.0.0.1.example' }, 'must be an https URL'],
    [{ apiRoot: 'https://me:secret@proxy.example' }, 'no user, password or query'],
    [{ dataformEndpoint: 'http://dataform.example' }, 'must be an https URL'],
    [{ timeoutSeconds: 0 }, 'must be above 0'],
  ])('refuse %j', (keys, words) => {
    expect(check(keys).problems).toMatchObject([{ rule: expect.stringContaining(words) }]);
  });

  test('take blank optional keys, a bare host, and the text of a variable', () => {
    const keys = { keyFile: '', useApplicationDefaultCredentials: 'true', impersonateServiceAccount: ' ' };
    expect(
      check({ ...keys, dataformEndpoint: 'dataform.example', apiRoot: 'http://[::1]:8481' }).data,
    ).toEqual({
      name: 'g',
      type: 'GOOGLE_CLOUD',
      useApplicationDefaultCredentials: true,
      dataformEndpoint: 'https://dataform.example',
      apiRoot: 'http://[::1]:8481',
      timeoutSeconds: 60,
    });
  });
});

describe('signing in', () => {
  test('works with a key file or its text, and the test asks for a token alone', async () => {
    const google = await googleSandbox();
    await google.client().testConnection(google.task);
    expect(google.calls().byRoute).toEqual({ 'POST token': 1 });
    expect(await accountOf(google, { keyFile: JSON.stringify(google.key) })).toBe(google.key.client_email);
  });

  test('impersonates, or says whom it could not', async () => {
    const google = await googleSandbox();
    expect(await accountOf(google, { impersonateServiceAccount: google.impersonable })).toBe(
      google.impersonable,
    );
    const error = await failureOf(google, {
      impersonateServiceAccount: 'other@shop.iam.gserviceaccount.com',
    });
    expect(error).toBeInstanceOf(SignInError);
    expect(error.message).toContain(
      'unable to impersonate other@shop.iam.gserviceaccount.com: IAM answered 403 (PERMISSION_DENIED)',
    );
  });

  test('takes default credentials: a key, a user with a quota project, or an impersonating file', async () => {
    const google = await googleSandbox();
    const withFile = (content) => {
      vi.stubEnv('GOOGLE_APPLICATION_CREDENTIALS', google.folder.save('default.json', content));
      return accountOf(google, ADC);
    };
    expect(await withFile(google.key)).toBe(google.key.client_email);
    expect(await withFile({ ...google.userCredentials, quota_project_id: 'who-pays' })).toBe('user');
    expect(google.exchanges.at(-1).request.headers['x-goog-user-project']).toBe('who-pays');
    const impersonating = {
      type: 'impersonated_service_account',
      source_credentials: google.userCredentials,
      service_account_impersonation_url: `${google.url}/v1/projects/-/serviceAccounts/${google.impersonable}:generateAccessToken`,
    };
    expect(await withFile(impersonating)).toBe(google.impersonable);
  });

  test("takes the metadata server's token, and says so if there are no default credentials", async () => {
    const google = await googleSandbox();
    vi.stubEnv('GOOGLE_APPLICATION_CREDENTIALS', undefined);
    expect((await failureOf(google, ADC)).message).toContain('no Application Default Credentials were found');
    // GCE_METADATA_HOST is the stand-in.
    vi.stubEnv('METADATA_SERVER_DETECTION', 'assume-present');
    const { resetIsAvailableCache } = (await import('google-auth-library')).gcpMetadata;
    resetIsAvailableCache();
    expect(await accountOf(google, ADC).finally(resetIsAvailableCache)).toBe('instance');
  });

  test('with a key that Google refuses is tried once, and is the one gap of a crawl', async () => {
    const google = await googleSandbox();
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    google.folder.save('key.json', {
      ...google.key,
      private_key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
    });
    const reading = await crawl(google, { locations: ['a', 'b', 'c'], limits: { maxParallelism: 1 } });
    expect(reading.gaps).toEqual([
      {
        code: 'GOOGLE_SIGN_IN_FAILED',
        subject: 'google-cloud',
        message: expect.stringContaining('answered 400 (invalid_grant): Invalid JWT Signature.'),
      },
    ]);
    expect([reading.blindSpots.length, google.calls().total]).toEqual([1, 1]);
  });

  test.each([false, true])(
    'is done again, once for all calls, after a 401 (impersonating: %s)',
    async (impersonates) => {
      const google = await googleSandbox();
      for (const name of 'abcd') google.addTable(full('t', name));
      const client = google.client({ impersonateServiceAccount: impersonates ? google.impersonable : '' });
      const reader = google.reader({}, { google: client });
      await reader.readTables([full('t', 'a')]);
      google.expireTokens();
      const lookups = await reader.readTables([...'abcd'].map((name) => full('t', name)));
      expect([...lookups.values()].map(({ outcome }) => outcome)).toEqual(Array(4).fill('found'));
      expect(google.calls().byRoute['POST token']).toBe(2);
    },
  );

  test('is not done a third time for one call', async () => {
    const google = await googleSandbox();
    google.addFault({ path: '/locations', status: 401 });
    expect((await crawl(google)).gaps).toMatchObject([{ message: expect.stringContaining('401') }]);
    expect(google.calls().byRoute).toEqual({ 'POST token': 2, 'GET locations.list': 2 });
  });

  test('renews a token that is about to expire', async () => {
    const google = await googleSandbox({ tokenLifetimeSeconds: 60 });
    await google.reader({ limits: { maxParallelism: 1 } }).readTables([full('a'), full('b')]);
    expect(google.calls().byRoute).toEqual({ 'POST token': 2, 'GET tables.get': 2 });
  });
});

describe('a connection that is not valid', () => {
  const body = (key) => key.private_key.split('\n').slice(1, -2);
  const saved = (change) => (key, folder) => folder.save('bad.json', change(key));

  test.each([
    ['no/such.json cannot be read: there is no such file', () => 'no/such.json'],
    ['cannot be read: it is a folder', (_, folder) => folder.path],
    ['is not JSON', saved((key) => JSON.stringify(key).slice(0, 900))],
    ['is not JSON', saved((key) => body(key).join(''))],
    ['is not JSON', (key) => JSON.stringify(key).replaceAll('\\n', '\n')],
    ['cannot be read', (key) => key.private_key],
    ['cannot be read', (key) => `/etc/tributary/${body(key)[3]}`],
    ['cannot be read', (key) => Buffer.from(JSON.stringify(key)).toString('base64')],
    ['cannot be read', (key) => `'${JSON.stringify(key)}'`],
    ['is not the key of a service account', saved((key) => ({ ...key, type: 'external_account' }))],
    ['is not the key of a service account', saved(() => 'null')],
    ['has no client_email', saved((key) => ({ ...key, client_email: '' }))],
    [
      'has no private_key that is an RSA key',
      saved((key) => ({ ...key, private_key: key.private_key.slice(0, 800) })),
    ],
  ])('stops before any call, and never shows the key: %s', async (words, keyFileOf) => {
    const google = await googleSandbox();
    const keyFile = keyFileOf(google.key, google.folder);
    const error = await failureOf(google, { keyFile });
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(
      /^The Google Cloud connection google-cloud is not valid: keyFile .{10,200}$/,
    );
    expect(error.message).toContain(words);
    for (const line of body(google.key)) expect(inspect(error)).not.toContain(line.slice(0, 8));
    const reading = await google
      .reader({}, { google: google.client({ keyFile }) })
      .readDataform(NOW, new Map());
    expect(reading.gaps).toMatchObject([
      { code: 'GOOGLE_SIGN_IN_FAILED', message: expect.stringContaining(words) },
    ]);
    expect(google.calls().total).toBe(0);
  });

  test('does not show mangled default credentials either', async () => {
    const google = await googleSandbox();
    const mangled = body(google.key).join('');
    for (const value of [google.folder.save('bad.json', mangled), mangled]) {
      vi.stubEnv('GOOGLE_APPLICATION_CREDENTIALS', value);
      const error = await failureOf(google, ADC);
      expect(error.message).toContain('the Application Default Credentials cannot be read');
      expect(inspect(error)).not.toContain(mangled.slice(0, 8));
    }
  });
});
