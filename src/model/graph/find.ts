/** Finds tables and jobs by a name as people type or paste it. */
import { groupBy } from '../collections.js';
import { matchesGlob } from '../glob.js';
import { withoutPartitions } from '../names/partitions.js';
import { knownStore } from '../names/stores.js';
import { byName, type LineageGraph, type Node } from './graph.js';

/** One way to read what was typed. */
interface Reading {
  /** An end of a name, with no quotes. */
  name: string;
  isIn?: (namespace: string) => boolean;
}

const BIGQUERY_ADDRESSES = [
  /!1s([^!&]+)!2s([^!&]+)!3s([^!&#]+)/,
  /projects\/([^/]+)\/datasets\/([^/]+)\/tables\/([^/?#]+)/,
  /(?=.*[?&]p=([^&#]+))(?=.*[?&]d=([^&#]+))(?=.*[?&]t=([^&#]+))^https:/,
];
const URL_PARTS = /^(?:jdbc:)?([a-z][\w.+-]*):(?:\/\/([^/]*))?(\/[^?#;]*)/i;

/**
 * The tables and jobs of whose name the text is an end, in whole parts. Quotes do not count, and case counts only if
 * it tells them apart. The namespace may come first, with a space after it, or the two may be written as one URL.
 */
export function findNodes(graph: LineageGraph, text: string): Node[] {
  for (const reading of readingsOf(text)) {
    const { name, isIn } = reading;
    const folded = name.toLowerCase();
    const found: Node[] = [];
    for (const node of graph.nodes.values())
      if (endOf(node, name.length)?.toLowerCase() === folded && isIn?.(node.namespace) !== false)
        found.push(node);
    const ofEachType = groupBy(found, ({ type }) => type).values();
    if (found.length > 0) return [...ofEachType].flatMap((nodes) => closestOf(nodes, reading)).sort(byName);
  }
  return [];
}

/** A qualified name that is whole means that node, or `a.b` could never be told from `x.a.b`. */
function closestOf(nodes: Node[], { name, isIn }: Reading): Node[] {
  const isWhole = (node: Node): boolean => unquoted(node.name).replace(/^\//, '').length <= name.length;
  const whole = isIn || /[./]/.test(name) ? nodes.filter(isWhole) : [];
  const fitting = whole.length > 0 ? whole : nodes;
  const exact = fitting.filter((node) => endOf(node, name.length) === name);
  return exact.length > 0 && !fitting.some(ignoresCase) ? exact : fitting;
}

function ignoresCase({ namespace }: Node): boolean {
  return knownStore(namespace.split(':', 1)[0] ?? '')?.ignoresCase ?? false;
}

/** The last characters of the node's name, if they begin a part. */
function endOf(node: Node, length: number): string | undefined {
  const name = unquoted(node.name);
  const start = name.length - length;
  return start === 0 || (start > 0 && './'.includes(name.charAt(start - 1))) ? name.slice(start) : undefined;
}

function unquoted(name: string): string {
  return name.includes('"') ? name.replaceAll('"', '') : name;
}

/** The text as a table's name: with no quotes, no closing semicolon, and a dot for BigQuery's colon. */
export function plainName(text: string): string {
  const [, ...parts] = BIGQUERY_ADDRESSES.map((address) => address.exec(text)).find(Boolean) ?? [];
  if (parts.length > 0) return parts.map(decoded).join('.');
  return text
    .normalize()
    .replace(/[`"'“”‘’[\]]/g, '')
    .trim()
    .replace(/ ?[;,]$/, '')
    .replace(/ ?\. ?/g, '.')
    .replace(/:(?=[^:./]+\.[^:./]+$)/, '.')
    .replace(/\$\d+$/, '');
}

/** The most literal reading comes first. */
function readingsOf(text: string): Reading[] {
  const typed = unquoted(text.normalize().trim());
  const plain = plainName(text);
  // A job's namespace can hold spaces too.
  const afterNamespace = Array.from(typed.matchAll(/ /g), ({ index }): Reading => {
    const namespace = typed.slice(0, index);
    return { name: typed.slice(index + 1), isIn: (one) => one === namespace };
  });
  const others = [
    { name: plain },
    ...readingsOfUrl(text.trim().replace(/^[`"']|[`"']?;?$/g, '')),
    { name: asPath(plain) },
    // A date shard stands for all of them.
    { name: plain.replace(/\d{8}$/, '*') },
  ];
  return [{ name: typed }, ...afterNamespace.slice(0, 4), ...others].filter(({ name }) => name !== '');
}

function readingsOfUrl(url: string): Reading[] {
  const [, scheme = '', authority = '', rest = ''] = URL_PARTS.exec(url) ?? [];
  const store = knownStore(scheme);
  if (!store) return [];
  const path = decoded(rest).slice(1);
  if (store.scheme === 'bigquery')
    return [{ name: plainName([authority, ...path.split('/')].filter(Boolean).join('.')) }];

  const address = (store.hasContainers ? authority : authority.replace(/^.*@/, '')).toLowerCase();
  const isIn = (namespace: string): boolean => {
    const [ofScheme, hosts = ''] = namespace.split('://');
    const isAt = (host: string): boolean => host === address || host.replace(/:\d+$/, '') === address;
    return ofScheme === store.scheme && (hosts === address || hosts.split(',').some(isAt));
  };
  const names = { files: [asPath(path)], database: [plainName(path.replaceAll('/', '.'))], other: [path] };
  return names[store.family].map((name) => ({ name, isIn }));
}

/** A partition's folder stands for its dataset. */
function asPath(text: string): string {
  return withoutPartitions(text.split('/').filter(Boolean)).join('/');
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** A pattern matches any run of whole parts of a name, or a start of it after its namespace. Case does not count. */
export function patternMatcher(pattern: string): (node: Node) => boolean {
  const wanted = plainName(pattern).toLowerCase();
  const starts = ['', '.*', '/*'].map((rest) => wanted + rest);
  const runs = ['', '*.', '*/'].flatMap((before) => starts.map((start) => before + start));
  const matchesAny = (globs: string[], text: string): boolean =>
    globs.some((glob) => matchesGlob(glob, text.toLowerCase()));
  return ({ namespace, name }) =>
    matchesAny(runs, name) ||
    matchesAny(starts, `${namespace} ${name}`) ||
    matchesAny(starts, `${namespace}/${name.replace(/^\//, '')}`);
}
