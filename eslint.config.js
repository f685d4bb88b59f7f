import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

/** The folders of `src`. Each row imports only from itself and the rows above it. */
const ROWS = [
  ['model', 'sql'],
  ['runtime', 'clients', 'engine', 'sources', 'sinks', 'app', 'cli', 'sandbox'],
];
const [PURE] = ROWS;

/** A client library is known to one folder only. */
const LIBRARIES = {
  kafkajs: 'clients',
  '@kafkajs/': 'clients',
  ioredis: 'clients',
  'google-auth-library': 'clients',
};

const outside = (folders) => `^(\\.\\./)+(${folders.join('|')})/`;

function importRules(folder, row) {
  const below = ROWS.slice(row + 1).flat();
  const patterns = Object.entries(LIBRARIES)
    .filter(([, home]) => home !== folder)
    .map(([library, home]) => ({ regex: `^${library}`, message: `Only src/${home} uses this library.` }));
  if (below.length > 0) {
    patterns.push({ regex: outside(below), message: `src/${folder} may not import from a row below it.` });
  }
  if (PURE.includes(folder)) {
    patterns.push({ regex: '^(node:(?!crypto$|buffer$)|pino$)', message: `src/${folder} is pure: no I/O.` });
  }
  if (folder === 'sandbox') {
    patterns.push({
      regex: outside(ROWS.flat().filter((other) => other !== folder)),
      message: 'A stand-in shares no code with the clients that it tests.',
    });
  }
  return { files: [`src/${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  { ignores: ['dist', '.services'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.ts'], extends: [ts.configs.recommended] },
  {
    files: ['src/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': 'error',
    },
  },
  ROWS.flatMap((folders, row) => folders.map((folder) => importRules(folder, row))),
  {
    files: PURE.map((folder) => `src/${folder}/**`),
    rules: {
      'no-restricted-globals': ['error', 'process', 'fetch', 'setTimeout', 'setInterval', 'performance'],
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now', message: 'Pure code is handed the time.' },
        { object: 'Math', property: 'random' },
      ],
    },
  },
);
