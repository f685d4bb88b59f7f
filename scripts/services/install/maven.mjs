import { readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findOnPath, run, succeeds } from '../commands.mjs';
import { missingTool } from '../errors.mjs';
import { digest, downloadOnce } from './download.mjs';

/** Returns a folder with the jars of `artifacts` and all that they need. A changed version gets a new folder. */
export const jarsOf = (name, artifacts) =>
  downloadOnce(`${name}-${digest(...artifacts)}`, console.error, (folder) =>
    copyWithDependencies(artifacts, folder),
  );

/** Puts the jars of `artifacts` (group:artifact:version), and all that they need, into `folder`. */
export async function copyWithDependencies(artifacts, folder) {
  await writeFile(join(folder, 'pom.xml'), pomFor(artifacts));
  await maven(['dependency:copy-dependencies'], folder);
}

/** Unpacks a tar.gz artifact (group:artifact:version:tar.gz:classifier) into `folder`. */
export async function unpackArchive(artifact, folder) {
  await maven(['dependency:copy', `-Dartifact=${artifact}`], folder);
  const archive = (await readdir(folder)).find((file) => file.endsWith('.tar.gz'));
  await run('tar', ['-xzf', archive], { cwd: folder });
  await rm(join(folder, archive));
}

let previousRun = Promise.resolve();

/** One run at a time: before 3.9, Maven does not lock its local repository. */
async function maven(args, folder) {
  const mvn = findOnPath('mvn');
  if (!mvn) throw missingTool('Maven', { debian: 'maven', macos: 'maven' });
  previousRun = succeeds(previousRun).then(() =>
    run(mvn, ['--batch-mode', '--quiet', ...args, `-DoutputDirectory=${folder}`], { cwd: folder }),
  );
  await previousRun;
}

function pomFor(artifacts) {
  const dependencies = artifacts.map((artifact) => `<dependency>${coordinates(artifact)}</dependency>`);
  return `<project>
  <modelVersion>4.0.0</modelVersion>
  ${coordinates('tributary:services:0')}
  <dependencies>${dependencies.join('')}</dependencies>
</project>`;
}

function coordinates(artifact) {
  const [group, name, version] = artifact.split(':');
  return `<groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version>`;
}
