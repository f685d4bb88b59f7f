/** Runs the commands of examples/ci with the real git, Dataform CLI and curl. Only `npm` and `gh` are stand-ins. */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { dataformBin, installCore } from '../../scripts/dataform.mjs';
import { ROOT, scratchFolder } from '../support/cli.js';
import { repository } from '../support/git.js';

const read = (...path) => readFileSync(join(...path), 'utf8');
const BROKEN = '`marts.paid_orders.amount`, action `shop-analytics.marts.customers`';

/** The example project in a folder of a repository, with a branch that changes one of its files. */
function pullRequest(folder, change) {
  const repo = repository();
  cpSync(join(ROOT, 'examples/dataform'), join(repo.path, folder), { recursive: true });
  const [settings, model] = ['workflow_settings.yaml', 'definitions/marts/paid_orders.sqlx'].map((file) =>
    join(folder, file),
  );
  const base = repo.commit({
    '.gitignore': 'node_modules',
    [join(folder, 'package.json')]: '{}',
    // With this key, the CLI would download the core on every run.
    [settings]: read(repo.path, settings).replace(/^dataformCoreVersion:.*/m, ''),
  });
  repo.git('switch', '--create', 'change');
  repo.commit({ [model]: change(read(repo.path, model)) });
  return { ...repo, base };
}

/** Gives a function that runs a script as a runner would, and resolves with its exit status. */
async function runner(cwd, variables) {
  const bin = scratchFolder();
  const script = (name, body) => chmodSync(bin.save(name, `#!/bin/sh\n${body}\n`), 0o755);
  script('tributary', `exec '${process.execPath}' '${join(ROOT, 'dist/cli/main.js')}' "$@"`);
  script('npm', `echo "$@" >> '${bin.path}/npm.log'; echo packed.tgz`);
  script('gh', `echo "$@" >> '${bin.path}/gh.log'`);
  symlinkSync(await dataformBin(), join(bin.path, 'dataform'));
  const env = {
    ...process.env,
    ...variables,
    TRIBUTARY_SOURCE: ROOT,
    PATH: bin.path + delimiter + process.env.PATH,
  };
  const run = (commands) =>
    new Promise((resolve) =>
      execFile('bash', ['-e', '-c', commands], { cwd, env }, (error) => resolve(error?.code ?? 0)),
    );
  return { run, log: (name) => read(bin.path, `${name}.log`) };
}

test('GitHub Actions fails a pull request that renames a column, and comments on it', async () => {
  const { git, shallowClone } = pullRequest('.', (sql) => sql.replace('AS amount', 'AS paid'));
  git('switch', 'main');
  git('merge', '--no-ff', '--message=Merge', 'change');
  const { env, jobs } = parse(read(ROOT, 'examples/ci/github-actions.yml'));
  const { steps } = jobs.diff;
  const clone = shallowClone(steps[0].with['fetch-depth']);
  await installCore(clone);

  const temp = scratchFolder().path;
  const summary = join(temp, 'summary');
  const { run, log } = await runner(clone, {
    ...env,
    RUNNER_TEMP: temp,
    GITHUB_STEP_SUMMARY: summary,
    NUMBER: '7',
  });
  const statuses = [];
  for (const step of steps.filter((one) => one.run)) statuses.push(await run(step.run));

  expect(statuses).toEqual([0, 1, 0, 0]);
  expect(read(summary)).toContain(BROKEN);
  expect(log('npm')).toContain('install --global packed.tgz @dataform/cli');
  expect(log('gh')).toContain(`pr comment 7 --body-file ${temp}/diff.md`);
});

test.each([
  ['passes a new comment', (sql) => `${sql}\n-- Paid only.`, 0, 'No table, column or lineage changes'],
  [
    'fails a file that does not compile',
    (sql) => sql.replace('stg_orders', 'nothing'),
    1,
    'does not compile',
  ],
])('GitLab %s in a project that is in a folder', async (_, change, status, comment) => {
  const { path, base } = pullRequest('analytics', change);
  await installCore(join(path, 'analytics'));
  const notes = [];
  const server = createServer(async (request, response) => {
    const body = new URLSearchParams(await text(request)).get('body');
    notes.push({ url: request.url, token: request.headers['private-token'], body });
    response.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());

  const job = parse(read(ROOT, 'examples/ci/gitlab-ci.yml')).tributary;
  const { run } = await runner(path, {
    PROJECT: 'analytics',
    CI_MERGE_REQUEST_DIFF_BASE_SHA: base,
    CI_MERGE_REQUEST_TARGET_BRANCH_SHA: '',
    CI_API_V4_URL: `http://127.0.0.1:${server.address().port}/api/v4`,
    CI_PROJECT_ID: '3',
    CI_MERGE_REQUEST_IID: '7',
    GITLAB_TOKEN: 'token',
    no_proxy: '127.0.0.1',
  });
  expect(await run([...job.before_script, ...job.script].join('\n'))).toBe(status);
  expect(await run(job.after_script.join('\n'))).toBe(0);
  expect(notes).toEqual([
    {
      url: '/api/v4/projects/3/merge_requests/7/notes',
      token: 'token',
      body: expect.stringContaining(comment),
    },
  ]);
});
