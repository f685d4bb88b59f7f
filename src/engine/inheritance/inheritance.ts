/**
 * Finds the tables whose inherited tags in the catalog are out of date. Inheritance is a function of the whole graph, so
 * it is worked out from the origins each time. That is why a tag cannot keep itself alive in a cycle.
 */
import type { ViewRules } from '../../model/current.js';
import { greatest } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { LineageGraph } from '../../model/graph/graph.js';
import { inheritedTags } from '../../model/graph/inherited-tags.js';
import { summaryOf } from '../../model/graph/summarize.js';
import type { Summary } from '../../model/graph/summary.js';
import { type InheritedByColumns, storedForm } from '../../model/inherited.js';
import { subjectId } from '../../model/ref.js';
import { matchesTag, tagsOf } from '../../model/sensitive.js';
import { type Attributes, lastSeen, ofKind, statement } from '../../model/statement.js';
import type { GetSubjects, Subject } from '../../model/subject.js';
import { usersIn } from '../../model/usage.js';
import type { Fact } from '../facts.js';

interface Held {
  /** Without the inherited tags, so that storing those does not look like a change of the graph. */
  summary: Summary;
  digest: string;
  /** It may be an origin, or has inherited tags that may have to go. */
  isStart: boolean;
  /** The ids of the subjects whose lineage names it. */
  users: string[];
  /** By definition, the digest of the inherited tags in the catalog. */
  stored: Map<string, string>;
  revision: number;
}

const NO_TAGS = digest([]);

/** It holds only the part of the catalog that column flows reach from tagged tables, which without tags is nothing. */
export class Inheritance {
  /** Whether the catalog has had a sensitive tag at any time that this has seen. */
  isInUse = false;
  /** By id. A subject that the catalog does not have yet is `undefined`, so that its arrival is noticed. */
  private readonly held = new Map<string, Held | undefined>();
  private readonly outdated = new Set<string>();
  /** By table id. Absent if the graph has changed since it was worked out. */
  private wanted?: Map<string, InheritedByColumns[]>;

  constructor(
    private readonly definitions: readonly ViewRules[],
    private readonly patterns: readonly string[],
  ) {}

  /** To be called for each subject that has changed. Its state may be left out if it has no tag of any kind. */
  note(id: string, subject?: Subject): void {
    if (!this.held.has(id) && !(subject && this.isStart(subject))) return;
    this.outdated.add(id);
    this.isInUse = true;
  }

  /** The facts that bring the catalog up to date. They are given again until the catalog is noted to have them. */
  async corrections(get: GetSubjects): Promise<Fact[]> {
    await this.load([...this.outdated], get);
    this.outdated.clear();
    if (!this.wanted) await this.holdWhatIsReached(get);
    const wanted = (this.wanted ??= this.workOut());
    return [...this.held].flatMap(([id, held]) => (held ? this.correctionOf(id, held, wanted.get(id)) : []));
  }

  private async load(ids: string[], get: GetSubjects): Promise<void> {
    const missing = new Set(ids);
    for await (const subject of get(ids)) {
      const id = subjectId(subject.ref);
      const held = this.heldOf(subject);
      if (held.digest !== this.held.get(id)?.digest) this.wanted = undefined;
      this.held.set(id, held);
      missing.delete(id);
    }
    for (const id of missing) this.held.set(id, undefined);
  }

  /** Goes from tables to their users, and on to the tables that those fill from them. All else is let go. */
  private async holdWhatIsReached(get: GetSubjects): Promise<void> {
    const loadNew = (ids: Iterable<string>): Promise<void> =>
      this.load(
        [...ids].filter((id) => !this.held.has(id)),
        get,
      );
    let tables = [...this.held].flatMap(([id, held]) => (held?.isStart ? id : []));
    const reached = new Set(tables);
    const allUsers = new Set<string>();
    while (tables.length > 0) {
      const users = new Set(tables.flatMap((id) => this.held.get(id)?.users ?? []));
      await loadNew(users);
      const filled = new Set([...users].flatMap((id) => tablesFilled(this.held.get(id), reached)));
      tables = [...filled].filter((id) => !reached.has(id));
      await loadNew(tables);
      for (const id of tables) reached.add(id);
      for (const id of users) allUsers.add(id);
    }
    for (const id of this.held.keys()) if (!reached.has(id) && !allUsers.has(id)) this.held.delete(id);
  }

  private workOut(): Map<string, InheritedByColumns[]> {
    const graph = new LineageGraph();
    for (const held of this.held.values()) if (held) graph.put(held.summary);
    return new Map(Array.from(inheritedTags(graph, this.patterns), ([id, tags]) => [id, storedForm(tags)]));
  }

  /** Each definition that has the table states its tags, because a sink may see that definition alone. */
  private correctionOf(
    id: string,
    { summary, stored, revision }: Held,
    wanted: InheritedByColumns[] = [],
  ): Fact[] {
    const { ref, claims } = summary.detail;
    const statements = this.definitions.flatMap(({ definition }) => {
      const stands = claims.some((claim) => claim.definition === definition && claim.state === 'stands');
      const tags = stands ? wanted : [];
      if ((tags.length > 0 ? digest(tags) : NO_TAGS) === (stored.get(definition) ?? NO_TAGS)) return [];
      return statement({ kind: 'inherited', definition, tags }, { at: revision + 1 });
    });
    return statements.length > 0 ? [{ id, ref, statements }] : [];
  }

  private heldOf(subject: Subject): Held {
    const { ref, statements } = subject;
    const stated = statements.filter(({ content }) => content.kind !== 'inherited');
    const summary = summaryOf({ ref, statements: stated }, this.definitions);
    const inherited = ofKind(statements, 'inherited');
    const users = [...new Set(usersIn(statements).map(subjectId))];
    return {
      summary,
      digest: digest([summary, users]),
      isStart: this.isStart(subject),
      users,
      stored: new Map(inherited.map(({ content }) => [content.definition, digest(content.tags)])),
      revision: greatest([0, ...inherited.map(lastSeen)]),
    };
  }

  /** It looks at old descriptions too, because that is much cheaper than the current view. */
  private isStart({ ref, statements }: Subject): boolean {
    if (ref.type !== 'dataset') return false;
    const isSensitive = (tag: string): boolean => this.patterns.some((pattern) => matchesTag(pattern, tag));
    return statements.some(({ content }) =>
      content.kind === 'inherited'
        ? content.tags.length > 0
        : content.kind === 'description' && tagsIn(content.attributes).some(isSensitive),
    );
  }
}

function tagsIn({ tags, modelTags = [], fromAction, fromDeclaration, fromBigQuery }: Attributes): string[] {
  const notes = [fromAction, fromDeclaration, fromBigQuery].flatMap((ofTable) =>
    ofTable ? [ofTable, ...(ofTable.columns ?? [])] : [],
  );
  return tagsOf({
    tags: [...(tags ?? []), ...modelTags],
    properties: notes.flatMap(({ properties }) => properties.map(([name, value]) => ({ name, value }))),
  });
}

/** The ids of the tables into which the user's column flows lead from any of the sources. */
function tablesFilled(user: Held | undefined, sources: ReadonlySet<string>): string[] {
  const { ends = [], columnLinks = [] } = user?.summary.detail ?? {};
  return columnLinks.flatMap(([from, , to]) => (sources.has(ends[from] ?? '') ? (ends[to] ?? []) : []));
}
