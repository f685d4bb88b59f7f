import { resolve } from 'node:path';
import { findOnPath, run } from '../commands.mjs';
import { missingTool } from '../errors.mjs';
import { folderOf } from '../instances.mjs';

const MINIMUM_VERSION = 17;

export async function findJava() {
  const { JAVA_HOME } = process.env;
  const candidates = [JAVA_HOME && resolve(JAVA_HOME, 'bin', 'java'), findOnPath('java')].filter(Boolean);
  for (const java of candidates) {
    if ((await majorVersion(java)) >= MINIMUM_VERSION) return java;
  }
  throw missingTool(`Java ${MINIMUM_VERSION} or later (in JAVA_HOME or on PATH)`, {
    debian: 'default-jre-headless',
    macos: '--cask temurin',
  });
}

const majorVersion = (java) =>
  run(java, ['-version']).then(
    ({ stderr }) => Number(stderr.match(/version "(\d+)/)?.[1]),
    () => 0,
  );

export const jvmOptions = (instance, maxHeap) => [
  `-Xmx${maxHeap}`,
  // A quick start matters more than peak speed.
  '-XX:TieredStopAtLevel=1',
  '-XX:+UseSerialGC',
  '-Djava.net.preferIPv4Stack=true',
  // This also puts the instance's id on the command line.
  `-Djava.io.tmpdir=${folderOf(instance)}`,
];
