/** Finds the one table or column that a question is about, or says why it cannot. */
import { closest, distance } from 'fastest-levenshtein';
import { ColumnTree } from './column-paths.js';
import { findNodes, patternMatcher, plainName } from './find.js';
import { byName, type LineageGraph, type Node } from './graph.js';
import type { Start } from './walk.js';

const MOST_NAMED = 20;

/** The question names nothing, or several things. */
export class UnclearQuestion extends Error {
  readonly lines: string[];

  constructor(summary: string, candidates: string[] = []) {
    const more = candidates.length > MOST_NAMED ? [`and ${candidates.length - MOST_NAMED} more`] : [];
    const lines = [summary, ...[...candidates.slice(0, MOST_NAMED), ...more].map((line) => `  ${line}`)];
    super(lines.join('\n'));
    this.lines = lines;
  }
}

export class NothingNamed extends UnclearQuestion {}

/** A table wins over a job of its name, and what exists over what is gone. A path stands for the table that it holds. */
export function nodeNamed(graph: LineageGraph, text: string): Node {
  const found = [...new Set(findNodes(graph, text).map((node) => tableAt(graph, node)))];
  const rankOf = ({ type, isRemoved }: Node): number =>
    2 * Number(type === 'job') + Number(isRemoved === true);
  const best = found.reduce((least, node) => Math.min(least, rankOf(node)), Infinity);
  const fitting = found.filter((node) => rankOf(node) === best);
  const [node, other] = fitting;
  if (node && !other) return node;
  if (node) {
    const message = `${text} is the name of ${fitting.length} ${node.type === 'job' ? 'jobs' : 'tables'}. Give one of these, in quotes:`;
    throw new UnclearQuestion(message, fitting.map(fullNameOf));
  }
  throw nothingNamed(graph, text);
}

function nothingNamed(graph: LineageGraph, text: string): NothingNamed {
  const message = `No table or job is named ${text}.`;
  const plain = plainName(text);
  const [, table = '', column = ''] = /^(.+)\.([^.]+)$/s.exec(plain) ?? [];
  if (findNodes(graph, table).some((node) => new ColumnTree(graph.detailOf(node)?.columns ?? []).has(column)))
    return new NothingNamed(`${message} For the column, give: ${table} --column ${column}`);

  const tables = [...graph.nodes.values()].filter(({ type, isRemoved }) => type === 'dataset' && !isRemoved);
  const within = plain === '' ? [] : tables.filter(patternMatcher(plain));
  if (within.length > 0)
    return new NothingNamed(`${message} These have it in their names:`, within.sort(byName).map(fullNameOf));
  const title = nearest(
    plain.split(/[./]/).at(-1) ?? '',
    tables.map((one) => one.title),
  );
  const alike = tables.filter((one) => one.title === title).map(fullNameOf);
  return new NothingNamed(title ? `${message} The nearest:` : message, alike);
}

export function startAt(graph: LineageGraph, node: Node, typed: string | undefined): Start {
  if (typed === undefined) return { node };
  if (node.type === 'job') throw new UnclearQuestion(`${node.name} is a job, and has no columns.`);
  const columns = graph.detailOf(node)?.columns ?? [];
  const names = columns.map(({ name }) => name);
  const tree = new ColumnTree(columns);
  const text = tree.has(typed) ? typed : typed.replace(/[`"[\]]/g, '').trim();
  if (text === '') throw new UnclearQuestion('The column has no name.');
  const twins = names.filter((name) => name.toLowerCase() === text.toLowerCase());
  if (twins.length > 1 && !twins.includes(text))
    throw new UnclearQuestion(`${typed} fits several columns of ${node.name}. Give one of these:`, twins);

  const column = tree.spell(text);
  if (node.isRemoved || tree.mayHave(column) || isGoneColumn(node, column)) return { node, column };
  const name = nearest(text, names);
  throw new NothingNamed(`${node.name} has no column ${typed}.${name ? ` The nearest is ${name}.` : ''}`);
}

export function isGoneColumn({ losses }: Node, column: string): boolean {
  return losses?.columns.some((name) => name.toLowerCase() === column.toLowerCase()) ?? false;
}

/** The name by which `findNodes` finds this node and no other of its type. */
export function fullNameOf({ namespace, name }: Node): string {
  return `${namespace} ${name}`;
}

export function tableAt(graph: LineageGraph, node: Node): Node {
  return graph.nodes.get(node.table ?? '') ?? node;
}

function nearest(text: string, names: readonly string[]): string | undefined {
  const folded = text.toLowerCase();
  const mostEdits = Math.max(2, folded.length / 4);
  // Comparing a long pasted text with every name of a large catalog would take seconds.
  const candidates = names.filter(({ length }) => Math.abs(length - folded.length) <= mostEdits);
  const byFolded = new Map(candidates.map((name) => [name.toLowerCase(), name]));
  const best = byFolded.size > 0 ? closest(folded, [...byFolded.keys()]) : undefined;
  return best !== undefined && distance(folded, best) <= mostEdits ? byFolded.get(best) : undefined;
}
