/** The texts of a graph's nodes. No two look alike, and each node is as wide as its texts need. */
import { greatest, groupBy } from '../../../../model/collections.js';
import type { GraphNode } from '../../core/graph.js';
import { abbreviate } from './abbreviate.js';

const LENGTHS = { table: 32, job: 26, context: 30, row: 30 };
const LEAST_TABLE_WIDTH = 184;
/** The fonts of `styles/graph.css`, and the room that each text needs beside it for padding and icons. */
const TEXTS = {
  table: { font: '600 13px', beside: 44 },
  job: { font: '500 11.5px', beside: 38 },
  context: { font: '11px', beside: 22 },
  row: { font: '600 12px', beside: 30 },
};
const CHECKS_WIDTH = 40;

export interface Labels {
  title: string;
  context?: string;
  /** By the name of the column. */
  rows: Map<string, string>;
  width: number;
}

export function labelsOf(nodes: readonly GraphNode[]): (id: string) => Labels {
  const tables = nodes.filter(({ type }) => type === 'dataset');
  const jobs = nodes.filter(({ type }) => type === 'job');
  const titles = distinctTexts(tables, LENGTHS.table, [({ title }) => title]);
  const jobTitles = distinctTexts(jobs, LENGTHS.job, [
    taskOf,
    ({ title }) => title,
    ({ name }) => name,
    ({ name, namespace }) => `${name} · ${namespace}`,
  ]);
  // A context has only to tell apart the tables that have the same title.
  const contexts = new Map(
    [...groupBy(tables, ({ title }) => title).values()].flatMap((namesakes) => [
      ...distinctTexts(namesakes, LENGTHS.context, [
        (node) => joined(storeOf(node), shortQualifierOf(node)),
        (node) => joined(storeOf(node), qualifierOf(node)),
        (node) => joined(node.namespace, qualifierOf(node)),
      ]),
    ]),
  );

  const widthOf = textMeasurer();
  const labelsFor = (node: GraphNode): Labels => {
    const names = node.rows.map(({ name }) => name);
    const rows = abbreviate(names, LENGTHS.row);
    const [title = '', context = ''] = [titles.get(node) ?? jobTitles.get(node), contexts.get(node)];
    if (node.type === 'job') return { title, rows, width: widthOf(title, 'job') };
    const width = greatest([
      LEAST_TABLE_WIDTH,
      widthOf(title, 'table'),
      widthOf(context, 'context') + (node.checkCount > 0 ? CHECKS_WIDTH : 0),
      ...Array.from(rows.values(), (row) => widthOf(row, 'row')),
    ]);
    return { title, context, rows, width };
  };
  const labels = new Map(nodes.map((node) => [node.id, labelsFor(node)]));
  return (id) => labels.get(id) as Labels;
}

/** Gives each node the first of these texts that no other node has, or else the last, and abbreviates it. */
function distinctTexts(
  nodes: readonly GraphNode[],
  length: number,
  choices: ((node: GraphNode) => string)[],
): Map<GraphNode, string> {
  const textOf = (node: GraphNode): string => {
    const isOwn = (choice: (node: GraphNode) => string): boolean =>
      nodes.every((other) => other === node || choice(other) !== choice(node));
    return (choices.find(isOwn) ?? choices.at(-1))?.(node) ?? '';
  };
  const texts = nodes.map(textOf);
  const short = abbreviate(texts, length);
  return new Map(nodes.map((node, at) => [node, short.get(texts[at] ?? '') ?? '']));
}

/** The end of a long job name tells most: in Airflow that is the task, and not its DAG. */
function taskOf({ title }: GraphNode): string {
  return title.length > LENGTHS.job ? title.slice(title.lastIndexOf('.', title.length - 2) + 1) : title;
}

function storeOf({ namespace }: GraphNode): string {
  return /^[\w+-]*/.exec(namespace)?.[0] ?? '';
}

/** The part of a table's name before its title. */
function qualifierOf({ name, title }: GraphNode): string {
  return name.endsWith(title) ? name.slice(0, -title.length).replace(/[./]$/, '') : name;
}

function shortQualifierOf(node: GraphNode): string {
  const whole = qualifierOf(node);
  const last = whole.split(whole.includes('/') ? '/' : '.').at(-1) ?? '';
  return joined(storeOf(node), whole).length > LENGTHS.context ? last : whole;
}

function joined(...parts: string[]): string {
  return parts.filter(Boolean).join(' · ');
}

function textMeasurer(): (text: string, kind: keyof typeof TEXTS) => number {
  const canvas = document.createElement('canvas').getContext('2d') as CanvasRenderingContext2D;
  const { fontFamily } = getComputedStyle(document.body);
  return (text, kind) => {
    canvas.font = `${TEXTS[kind].font} ${fontFamily}`;
    return Math.ceil(canvas.measureText(text).width) + TEXTS[kind].beside;
  };
}
