/** The part of an estate that a change can touch. */
import type { Definition } from '../../engine/definition.js';
import type { ViewRules } from '../../model/current.js';
import { farEnd, LineageGraph, linksOf, type Node } from '../../model/graph/graph.js';
import { summaryOf } from '../../model/graph/summarize.js';
import { DIRECTIONS } from '../../model/graph/summary.js';
import { type Ref, subjectId } from '../../model/ref.js';
import type { Subject } from '../../model/subject.js';

export interface Catalog {
  definitions: readonly Definition[];
  sensitiveTags?: readonly string[];
  subjects(): AsyncIterable<Subject> | Iterable<Subject>;
  get(ids: readonly string[]): AsyncIterable<Subject> | Iterable<Subject>;
}

/**
 * The tables, all that is downstream of them, and all that is upstream, from where they may inherit a tag. The subjects
 * that are `replaced` are left out. Only the graph of the whole estate is held in memory, and not its subjects.
 */
export async function subjectsAround(
  tables: readonly Ref[],
  catalog: Catalog,
  rules: readonly ViewRules[],
  isReplaced: (ref: Ref) => boolean,
): Promise<Subject[]> {
  const graph = new LineageGraph();
  for await (const subject of catalog.subjects())
    if (!isReplaced(subject.ref)) graph.put(summaryOf(subject, rules));

  const starts = tables.flatMap((table) => graph.nodes.get(subjectId(table)) ?? []);
  const ids = new Set<string>();
  for (const direction of DIRECTIONS) {
    const reached = new Set<Node>(starts);
    for (const node of reached) {
      for (const { id } of [node, ...graph.checksOf(node)]) ids.add(id);
      for (const link of linksOf(node, direction)) {
        reached.add(farEnd(link, direction));
        ids.add(link.owner.id);
      }
    }
  }
  const subjects: Subject[] = [];
  for await (const subject of catalog.get([...ids])) if (!isReplaced(subject.ref)) subjects.push(subject);
  return subjects;
}
