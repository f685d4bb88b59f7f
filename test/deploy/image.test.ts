import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, it } from 'vitest';
import { parse } from 'yaml';
import { ROOT, scratchFolder } from '../support/cli.js';
import { container } from './support/container.js';
import { outputOf, tool } from './support/processes.js';

const read = (name) => readFileSync(join(ROOT, name), 'utf8');
const manifest = JSON.parse(read('package.json'));
const image = inject('image');
const evaluate = async (code) =>
  JSON.parse(await outputOf(container().exec('node', '--print', `JSON.stringify(${code})`).finished));

describe('the Dockerfile', () => {
  it('passes hadolint, which can fail', async () => {
    await outputOf(tool('hadolint', 'Dockerfile'));
    const asRoot = scratchFolder().save('Dockerfile', read('Dockerfile').replace(/^USER .*/m, 'USER root'));
    expect(await tool('hadolint', asRoot)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('DL3002'),
    });
  });

  it('has one base, with glibc and a long-term release of Node, which the tests run', async () => {
    const { major, lts } = await evaluate(
      '{ major: parseInt(process.versions.node), lts: process.release.lts }',
    );
    expect(lts).toBeTypeOf('string');
    expect(image.base).toMatch(new RegExp(`^node:${major}-[a-z]+-slim$`));
    expect(new Set(read('Dockerfile').match(/(?<=^FROM )\S+/gm))).toEqual(new Set([image.base]));
  });
});

describe('the image', () => {
  it("runs the command, in the chart's version, and not as root", async () => {
    const version = await outputOf(container().start(['--version']).finished);
    expect([version.trim(), parse(read('helm/Chart.yaml')).appVersion]).toEqual([
      manifest.version,
      manifest.version,
    ]);
    expect(image.user[0]).toBeGreaterThan(0);
  });

  it('says where it wants its configuration', async () => {
    expect(await container().start().finished).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('/etc/tributary/config/tributary.yaml'),
    });
  });

  it('can load the native module for lz4', async () => {
    const roundTrip = `(({ compressSync, uncompressSync }) => String(uncompressSync(compressSync('text'))))(require('lz4-napi'))`;
    expect(await evaluate(roundTrip)).toBe('text');
  });

  it('has no sources and no tools', () => {
    const home = join(image.root, image.workdir);
    expect(readdirSync(home).sort()).toEqual(['LICENSE', 'bin', 'dist', 'node_modules', 'package.json']);
    const packages = readdirSync(join(home, 'node_modules'));
    expect(
      ['typescript', 'vitest', 'oxlint', 'playwright-core', 'kafkajs'].filter((name) =>
        packages.includes(name),
      ),
    ).toEqual(['kafkajs']);
  });
});
