/** The demo's last part: what depends on a column, and a pull request that renames it and forgets its readers. */
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CLI, ROOT } from './project.mjs';

const BASE = 'examples/compiled-graph.json';

/** `estate` holds the flags that name files or a deployment. Resolves with the exit status. */
export async function askQuestions(estate, env) {
  const tributary = async (...args) => {
    const command = [CLI, ...args, ...estate, '--log-level', 'error'];
    const {
      stdout,
      stderr,
      code = 0,
    } = await promisify(execFile)(process.execPath, command, { cwd: ROOT, env }).catch((failed) => failed);
    process.stdout.write(stdout);
    process.stderr.write(stderr);
    return { status: code, namesReader: stdout.includes('marts.customers') };
  };

  console.log('\nWhat depends on a column? `tributary impact staging.stg_orders --column total`\n');
  const impact = await tributary('impact', 'staging.stg_orders', '--column', 'total');
  if (impact.status !== 0 || !impact.namesReader) return 1;

  console.log('\nA pull request renames paid_orders.amount to paid. `tributary diff` catches it:\n');
  const folder = mkdtempSync(join(tmpdir(), 'tributary-'));
  try {
    const head = join(folder, 'head.json');
    writeFileSync(head, readFileSync(join(ROOT, BASE), 'utf8').replaceAll('AS amount', 'AS paid'));
    const diff = await tributary('diff', '--base', BASE, '--head', head);
    return diff.status === 1 && diff.namesReader ? 0 : 1;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
