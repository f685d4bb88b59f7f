/** Finds the one table or column that a question is about, or says why it cannot. */
import { closest, distance } from 'fastest-levenshtein';
import { ColumnTree } from './column-paths.js';
import { findNodes, plainName } from './find.js';
import type { LineageGraph, Node } from './graph.js';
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
  const tables = [...graph.nodes.values()].filter(({ type, isRemoved }) => type === 'dataset' && !isRemoved);
  const title = nearest(
    plainName(text).split(/[./]/).at(-1) ?? '',
    tables.map((one) => one.title),
  );
  const alike = tables.filter((one) => one.title === title).map(fullNameOf);
  throw new NothingNamed(`No table or job is named ${text}.${title ? ' The nearest:' : ''}`, alike);
}

export function startAt(graph: LineageGraph, node: Node, typed: string | undefined): Start {
  if (typed === undefined) return { node };
  if (node.type === 'job') throw new UnclearQuestion(`${node.name} is a job, and has no columns.`);
  const { columns = [], hasSchema } = graph.detailOf(node) ?? {};
  const tree = new ColumnTree(columns);
  const text = tree.has(typed) ? typed : typed.replace(/[`"[\]]/g, '').trim();
  if (text === '') throw new UnclearQuestion('The column has no name.');
  const column = tree.spell(text);
  if (!hasSchema || node.isRemoved || tree.mayHave(column) || isGoneColumn(node, column))
    return { node, column };
  const name = nearest(
    text,
    columns.map((one) => one.name),
  );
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
  const byFolded = new Map(names.map((name) => [name.toLowerCase(), name]));
  const folded = text.toLowerCase();
  const best = byFolded.size > 0 ? closest(folded, [...byFolded.keys()]) : undefined;
  return best !== undefined && distance(folded, best) <= Math.max(2, folded.length / 4)
    ? byFolded.get(best)
    : undefined;
}
