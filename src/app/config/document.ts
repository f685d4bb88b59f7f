import { LineCounter, parseDocument } from 'yaml';
import type { ConfigProblem } from '../../engine/plugin.js';
import { readUtf8 } from '../../runtime/files.js';
import { configurationError, mapLeaves } from './validate.js';

/** Reads YAML or JSON. A null stands for a missing key, as it does for Blindata's agent. */
export async function readDocument(file: string): Promise<unknown> {
  const lineCounter = new LineCounter();
  // Pretty errors quote the line, which may hold a secret.
  const document = parseDocument((await readUtf8(file)).toString(), {
    lineCounter,
    prettyErrors: false,
    merge: true,
  });
  const fail = (rule: string): Error => configurationError(file, [{ path: [], rule }]);
  const [error] = document.errors;
  if (error) {
    const { line, col } = lineCounter.linePos(error.pos[0]);
    throw fail(`is not valid YAML or JSON at line ${line}, column ${col}: ${error.message.split(':')[0]}`);
  }
  try {
    return mapLeaves(document.toJS(), [], (value) => value ?? undefined);
  } catch {
    throw fail('has an alias (*name) that cannot be resolved; quote a value that starts with *');
  }
}

/**
 * Fills `${NAME}` and `${NAME:-default}` in values; `$${` gives `${`. It runs after parsing, so a
 * variable cannot change the document's structure.
 */
export function substitute(
  document: unknown,
  variables: NodeJS.ProcessEnv,
): { filled: unknown; problems: ConfigProblem[] } {
  const problems: ConfigProblem[] = [];
  const filled = mapLeaves(document, [], (value, path) => {
    if (typeof value !== 'string') return value;
    return value.replace(/\$\$\{|\$\{(\w+)(?::-([^}]*))?\}/g, (_, name?: string, fallback?: string) => {
      if (name === undefined) return '${';
      const found = variables[name] || (fallback ?? variables[name]);
      if (found === undefined)
        problems.push({ path, rule: `refers to the variable ${name}, which is not set` });
      return found ?? '';
    });
  });
  return { filled, problems };
}
