import { expect, test } from 'vitest';
import { folderGraph, problemWith } from '../../scripts/layout.mjs';

test.each([
  ['engine/topics.ts', '../sinks/blindata/client/client.js', 'src/engine may not import from src/sinks.'],
  ['sources/dataform/crawl.ts', '../../sinks/blindata/plugin.js', 'A source or sink imports no other.'],
  ['sinks/bigquery/rows.ts', '../blindata/client/client.js', 'A source or sink imports no other.'],
  ['sinks/blindata/plugin.ts', '../../app/plugins.js', 'src/sinks may not import from src/app.'],
  ['clients/redis/redis.ts', 'kafkajs', 'Only src/clients/kafka uses this library.'],
  ['model/ref.ts', 'node:fs', 'src/model is pure: no I/O.'],
  ['sandbox/api.ts', '../model/ref.js', 'A stand-in shares no code with the clients that it tests.'],
  ['engine/topics.ts', '../sandbox/server.js', 'Only src/app starts the sandbox.'],
  ['helpers/one.ts', '../model/ref.js', 'src/helpers has no row in scripts/layout.mjs.'],
  ['sinks/blindata/plugin.ts', './client/client.js', undefined],
  ['app/plugins.ts', '../sinks/blindata/plugin.js', undefined],
  ['clients/kafka/protocol/one.ts', 'kafkajs/src/errors.js', undefined],
])('%s importing %s: %s', (file, specifier, problem) => {
  expect(problemWith(file, specifier, new Map())).toBe(problem);
});

test('a cycle is found at any depth, also through the files directly in a folder', () => {
  const imports = [
    ['engine/runs/deep/one.ts', ['../../merge/two.js']],
    ['engine/merge/two.ts', ['../three.js']],
  ];
  const problem = (all) => problemWith('engine/merge/two.ts', '../three.js', folderGraph(all));
  expect(problem(imports)).toBeUndefined();
  expect(problem([...imports, ['engine/four.ts', ['./runs/five.js']]])).toBe(
    'These folders form a cycle: src/engine/merge → src/engine → src/engine/runs → src/engine/merge.',
  );
});
