import { expect, test } from 'vitest';
import { isolatedAwsEnv } from '../../../scripts/services/aws-env.mjs';
import { start } from '../../support/cli.js';
import { deploy, eventually } from '../../support/deployment.js';
import { datasetEvent, table } from '../../support/events.js';
import { mockMsk, REGION } from '../../support/msk.js';

const ROLE = 'arn:aws:iam::111122223333:role/lineage';
const NO_KEY = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
const variablesOf = ({ accessKey, secret }) => ({
  AWS_ACCESS_KEY_ID: accessKey,
  AWS_SECRET_ACCESS_KEY: secret,
});

async function onMsk(options?) {
  const [msk, site] = await Promise.all([mockMsk(options), deploy()]);
  const launch = (args, aws, variables) => {
    site.configure({ kafka: { brokers: msk.brokers, tls: false, sasl: { mechanism: 'AWS_MSK_IAM', aws } } });
    const env = {
      ...process.env,
      ...isolatedAwsEnv(),
      AWS_ENDPOINT_URL: msk.stsUrl,
      AWS_REGION: REGION,
      ...variables,
    };
    return start([...args, '--log-level', 'debug'], { cwd: site.folder.path, env });
  };
  const expectNoSecret = ({ stdout, stderr }) =>
    expect(msk.secrets().filter((secret) => (stdout + stderr).includes(secret))).toEqual([]);
  const doctor = async (aws, variables) => {
    const outcome = await launch(['doctor'], aws, variables).finished;
    expectNoSecret(outcome);
    return outcome.stdout.replace(/\s+/g, ' ');
  };
  return { msk, site, launch, doctor, expectNoSecret };
}

test('keys in variables, a profile and the web identity of a service account each log in', async () => {
  const { msk, site, doctor } = await onMsk();
  const [inVariables, inProfile] = [msk.newKey(), msk.newKey()];
  const profiles = site.folder.save(
    'credentials',
    `[lineage]\naws_access_key_id=${inProfile.accessKey}\naws_secret_access_key=${inProfile.secret}\n`,
  );
  const webIdentity = { AWS_ROLE_ARN: ROLE, AWS_WEB_IDENTITY_TOKEN_FILE: site.folder.save('token', 'a.b.c') };
  for (const [aws, variables, accessKey] of [
    [undefined, variablesOf(inVariables), inVariables.accessKey],
    [{ profile: 'lineage' }, { AWS_SHARED_CREDENTIALS_FILE: profiles }, inProfile.accessKey],
    [undefined, { ...NO_KEY, ...webIdentity }, 'AKID2'],
  ]) {
    expect(await doctor(aws, variables)).toContain('accepts this client by AWS_MSK_IAM');
    expect(msk.logins.splice(0)[0].accessKey).toBe(accessKey);
  }
  expect(msk.stsCalls[0]).toMatchObject({
    RoleArn: ROLE,
    RoleSessionName: 'tributary',
    WebIdentityToken: 'a.b.c',
  });
});

test('the doctor says why a login fails', async () => {
  const { msk, doctor } = await onMsk();
  const key = msk.newKey();
  const denied = /Access denied.*kafka-cluster:Connect/;
  expect(await doctor(undefined, variablesOf({ ...key, secret: 'wrong' }))).toMatch(denied);
  expect(await doctor({ region: 'us-east-1' }, variablesOf(key))).toMatch(denied);
  expect(await doctor(undefined, NO_KEY)).toMatch(/No AWS credentials.*service account/);
  expect(await doctor(undefined, { AWS_REGION: undefined })).toContain('kafka.sasl.aws.region is required');
  expect(msk.logins).toEqual([]);
});

test('the pipeline assumes a role, and goes on after its first token has expired', async () => {
  const { msk, site, launch, expectNoSecret } = await onMsk({ sessionSeconds: 25 });
  const serving = launch(['serve'], { roleArn: ROLE }, variablesOf(msk.newKey()));
  await site.produce([datasetEvent(table('before'), 0)]);
  await site.accountedFor(1);
  await eventually(() => expect(Date.now()).toBeGreaterThan(msk.logins[0].expiresAt));
  await site.produce([datasetEvent(table('after'), 0)]);
  await site.accountedFor(2);
  expect(await site.stored('after')).toBeDefined();

  expect(msk.stsCalls[0]).toMatchObject({
    Action: 'AssumeRole',
    RoleArn: ROLE,
    RoleSessionName: 'tributary',
  });
  expect(msk.logins.filter(({ isRenewal }) => isRenewal)).not.toEqual([]);
  expect(msk.stsCalls.length).toBeLessThan(msk.logins.length / 4);
  const outcome = await serving.stop();
  expect(outcome.status).toBe(0);
  expect(outcome.stderr).not.toContain('"level":"error"');
  expectNoSecret(outcome);
});
