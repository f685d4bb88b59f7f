/** The estate around a change. Its graph is held whole, but its subjects are only fetched where the change reaches. */
import type { Definition } from '../../engine/definition.js';
import type { ViewRules } from '../../model/current.js';
import { LineageGraph, linksOf, type Node } from '../../model/graph/graph.js';
import { summaryOf } from '../../model/graph/summarize.js';
import { type Ref, refKey, subjectId } from '../../model/ref.js';
import type { Subject } from '../../model/subject.js';
import { isAction, type Side } from './side.js';

export interface Catalog {
  definitions: readonly Definition[];
  sensitiveTags?: readonly string[];
  subjects(): AsyncIterable<Subject> | Iterable<Subject>;
  get(ids: readonly string[]): AsyncIterable<Subject> | Iterable<Subject>;
}

export const NO_CATALOG: Catalog = { definitions: [], subjects: () => [], get: () => [] };

/** A catalog without its own copies of the actions and jobs that the base or the head replaces. */
export class Estate {
  readonly graph = new LineageGraph();

  private constructor(
    private readonly catalog: Catalog,
    readonly rules: readonly ViewRules[],
    private readonly isReplaced: (ref: Ref) => boolean,
  ) {}

  static async read(
    catalog: Catalog,
    rules: readonly ViewRules[],
    isReplaced: (ref: Ref) => boolean,
  ): Promise<Estate> {
    const estate = new Estate(catalog, rules, isReplaced);
    for await (const subject of catalog.subjects())
      if (!isReplaced(subject.ref)) estate.graph.put(summaryOf(subject, rules));
    return estate;
  }

  async *get(ids: readonly string[]): AsyncIterable<Subject> {
    for await (const subject of this.catalog.get(ids)) if (!this.isReplaced(subject.ref)) yield subject;
  }

  /**
   * Gives `side` the `named` tables, and the readers and checks of the `built` ones. It goes on past a reader only if
   * that has SQL, since nothing else tells how a change passes into the reader's own tables.
   */
  async fill(side: Side, { named, built }: Record<'named' | 'built', readonly Ref[]>): Promise<void> {
    const fetched = new Set<string>();
    const fetch = async (ids: readonly string[]): Promise<void> => {
      const fresh = [...new Set(ids)].filter((id) => !fetched.has(id));
      for (const id of fresh) fetched.add(id);
      for await (const subject of this.get(fresh)) side.addSubject(subject, this.rules);
    };
    const hasSql = (reader: Node): boolean => {
      const ref = this.graph.detailOf(reader)?.ref;
      return ref !== undefined && (isAction(ref) || side.jobs.get(refKey(ref))?.sql !== undefined);
    };

    await fetch(named.map(subjectId));
    const reached = new Set<Node>();
    let tables = built.flatMap((table) => this.graph.nodes.get(subjectId(table)) ?? []);
    while (tables.length > 0) {
      for (const table of tables) reached.add(table);
      const readers = [
        ...new Set(tables.flatMap((table) => linksOf(table, 'down').map(({ owner }) => owner))),
      ];
      const checks = tables.flatMap((table) => this.graph.checksOf(table));
      await fetch([...tables, ...readers, ...checks].map(({ id }) => id));
      const written = new Set(readers.filter(hasSql).flatMap(({ states }) => states.map(({ to }) => to)));
      tables = [...written].filter((node) => node.type === 'dataset' && !reached.has(node));
    }
  }
}
