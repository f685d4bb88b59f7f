/** The rules for imports within `src`, as a plugin of the linter. Type imports and dynamic imports count too. */
import { readdirSync, readFileSync } from 'node:fs';
import { posix, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const SRC = fileURLToPath(new URL('../src', import.meta.url));

/** The folders of `src`. Each imports only from itself and the rows above it. */
const ROWS = [
  ['model', 'sql'],
  ['runtime'],
  ['clients'],
  ['engine'],
  ['sources', 'sinks'],
  ['app'],
  ['cli', 'index.ts'],
];
const PURE = ROWS[0];

/** Each client library is known to one folder only. */
const LIBRARIES = {
  kafkajs: 'clients/kafka',
  '@kafkajs': 'clients/kafka',
  'aws-msk-iam-sasl-signer-js': 'clients/kafka',
  ioredis: 'clients/redis',
  'google-auth-library': 'clients/google',
  undici: 'clients/http',
};

const rowOf = (folder) => ROWS.findIndex((row) => row.includes(folder));
const resolved = (file, specifier) => posix.join(posix.dirname(file), specifier).replace(/\.js$/, '.ts');

/** The two folders, of one parent, that an import joins. The files directly in the parent count as the parent. */
function siblingsOf(file, imported) {
  const [from, to] = [file, imported].map((path) => path.split('/').slice(0, -1));
  let depth = 0;
  while (depth < from.length && from[depth] === to[depth]) depth += 1;
  return [from, to].map((folders) => ['src', ...folders.slice(0, depth + 1)].join('/'));
}

/** Takes each file with what it imports, and gives each folder with the folders that it imports. */
export function folderGraph(imports) {
  const graph = new Map();
  for (const [file, specifiers] of imports) {
    for (const specifier of specifiers.filter((one) => one.startsWith('.'))) {
      const [from, to] = siblingsOf(file, resolved(file, specifier));
      if (from !== to) graph.set(from, (graph.get(from) ?? new Set()).add(to));
    }
  }
  return graph;
}

function pathBetween(graph, from, to, seen = new Set()) {
  if (from === to) return [to];
  if (seen.has(from)) return undefined;
  seen.add(from);
  for (const next of graph.get(from) ?? []) {
    const rest = pathBetween(graph, next, to, seen);
    if (rest) return [from, ...rest];
  }
  return undefined;
}

/** Why the file, given by its path in `src`, may not import this. */
export function problemWith(file, specifier, graph) {
  const [folder, plugin] = file.split('/');
  if (!specifier.startsWith('.')) {
    const home = LIBRARIES[specifier.split('/')[0]];
    if (home && !file.startsWith(`${home}/`)) return `Only src/${home} uses this library.`;
    const doesIo = /^(node:(?!crypto$|buffer$)|pino$)/.test(specifier);
    return doesIo && PURE.includes(folder) ? `src/${folder} is pure: no I/O.` : undefined;
  }

  const imported = resolved(file, specifier);
  const [otherFolder, otherPlugin] = imported.split('/');
  if (folder === 'sandbox') {
    if (otherFolder !== folder) return 'A stand-in shares no code with the clients that it tests.';
  } else if (otherFolder === 'sandbox') {
    if (folder !== 'app') return 'Only src/app starts the sandbox.';
  } else if (rowOf(folder) < 0) {
    return `src/${folder} has no row in scripts/layout.mjs.`;
  } else if (rowOf(otherFolder) > rowOf(folder)) {
    return `src/${folder} may not import from src/${otherFolder}.`;
  } else if (rowOf(folder) === rowOf('sinks') && rowOf(otherFolder) === rowOf(folder)) {
    if (otherFolder !== folder || otherPlugin !== plugin) return 'A source or sink imports no other.';
  }

  const [from, to] = siblingsOf(file, imported);
  const back = from === to ? undefined : pathBetween(graph, to, from);
  return back && `These folders form a cycle: ${[from, ...back].join(' → ')}.`;
}

/** The formatter gives every import one of these forms. */
const RELATIVE_IMPORT = /\b(?:from |import |import\(\s*)'(\.[^']+)'/g;

const inSrc = (path) => path.split(sep).join('/');

function importsInSrc() {
  const files = readdirSync(SRC, { recursive: true }).filter((file) => file.endsWith('.ts'));
  return files.map((file) => {
    const imports = readFileSync(`${SRC}/${file}`, 'utf8').matchAll(RELATIVE_IMPORT);
    return [inSrc(file), Array.from(imports, ([, specifier]) => specifier)];
  });
}

let graphOfSrc;

const layout = {
  meta: { type: 'problem', schema: [] },
  create(context) {
    graphOfSrc ??= folderGraph(importsInSrc());
    const file = inSrc(relative(SRC, context.filename));
    const check = ({ source }) => {
      const message = typeof source?.value === 'string' && problemWith(file, source.value, graphOfSrc);
      if (message) context.report({ node: source, message });
    };
    return { 'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration': check };
  },
};

export default { meta: { name: 'tributary' }, rules: { layout } };
