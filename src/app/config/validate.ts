import { closest, distance } from 'fastest-levenshtein';
import { LineCounter, parseDocument } from 'yaml';
import { z } from 'zod';
import type { ConfigProblem } from '../../engine/plugin.js';
import { isObject } from '../../model/json.js';
import { UsageError } from '../../runtime/errors.js';
import { readUtf8 } from '../../runtime/files.js';

export type Path = readonly PropertyKey[];

/** Names the key, the rule and the file, and never the value, which may be a secret. */
export function configurationError(file: string, problems: readonly ConfigProblem[]): UsageError {
  const lines = problems.map(
    ({ path, rule }) => `Configuration cannot be parsed: ${keyOf(path)} ${rule} (${file})`,
  );
  return new UsageError(lines.join('\n'));
}

export function keyOf(path: Path): string {
  return path.length > 0 ? z.core.toDotPath([...path]) : 'the document';
}

export function validate<T>(shape: z.ZodType<T>, document: unknown): { data?: T; problems: ConfigProblem[] } {
  // A variable always gives text, so "8" and "false" count where text is not what is wanted.
  const mistyped =
    shape.safeParse(document).error?.issues.filter(({ code }) => code === 'invalid_type') ?? [];
  const keys = new Set(mistyped.map(({ path }) => keyOf(path)));
  const retyped = mapLeaves(document, [], (leaf, path) =>
    typeof leaf === 'string' && keys.has(keyOf(path)) && /^(?:true|false|0|[1-9]\d*)$/.test(leaf)
      ? JSON.parse(leaf)
      : leaf,
  );
  const { data, error } = shape.safeParse(retyped, { error: ruleOf });
  return { data, problems: error?.issues.map(({ path, message }) => ({ path, rule: message })) ?? [] };
}

const TYPE_NAMES: Partial<Record<string, string>> = {
  array: 'a list',
  boolean: 'true or false',
  int: 'a whole number',
  number: 'a number',
  object: 'an object',
  record: 'an object',
  string: 'text',
};

function ruleOf(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is required';
  if (issue.code === 'invalid_type') return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
  if (issue.code === 'invalid_value') return `must be ${issue.values.join(' or ')}`;
  if (issue.code === 'too_big')
    return `must be at most ${issue.maximum}${issue.origin === 'string' ? ' characters' : ''}`;
  if (issue.code === 'unrecognized_keys') return `has no key ${issue.keys.join(', ')}`;
  if (issue.code !== 'too_small') return undefined;
  if (issue.origin === 'string' || issue.origin === 'array') return 'must not be empty';
  return `must be ${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}`;
}

/** The keys that the shape does not declare, each with the nearest one that it does. */
export function unknownKeys(shape: z.core.$ZodType, value: unknown, path: Path = []): ConfigProblem[] {
  if ('unwrap' in shape && !(shape instanceof z.ZodArray)) {
    return unknownKeys((shape as z.ZodOptional).unwrap(), value, path);
  }
  if (shape instanceof z.ZodArray && Array.isArray(value)) {
    return value.flatMap((item, index) => unknownKeys(shape.element, item, [...path, index]));
  }
  if (shape instanceof z.ZodDiscriminatedUnion && isObject(value)) {
    const key = shape.def.discriminator;
    const chosen = (shape.options as z.ZodObject[]).find(
      (one) => z.safeParse(one.shape[key] as z.ZodType, value[key]).success,
    );
    return chosen ? unknownKeys(chosen, value, path) : [];
  }
  if (!(shape instanceof z.ZodObject) || !isObject(value)) return [];

  const declared = new Map(Object.entries<z.core.$ZodType>(shape.shape));
  return Object.entries(value).flatMap(([key, inner]) => {
    const innerShape = declared.get(key);
    if (innerShape) return unknownKeys(innerShape, inner, [...path, key]);
    if (key === '$schema') return [];
    const nearest = closest(key, [...declared.keys()]);
    const hint =
      distance(key, nearest) <= key.length / 2 ? `did you mean ${nearest}?` : `the nearest is ${nearest}`;
    return [{ path: [...path, key], rule: `is not a known key; ${hint}` }];
  });
}

export function mapLeaves(value: unknown, path: Path, map: (leaf: unknown, path: Path) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item, index) => mapLeaves(item, [...path, index], map));
  if (!isObject(value)) return map(value, path);
  const entries = Object.entries(value).map(([key, inner]) => [key, mapLeaves(inner, [...path, key], map)]);
  return Object.fromEntries(entries.filter(([, inner]) => inner !== undefined));
}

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
