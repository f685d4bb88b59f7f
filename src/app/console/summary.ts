/** Reduces a subject to what the console shows of it. */
import type { Definition } from '../../engine/definition.js';
import { getOrAdd, groupBy } from '../../model/collections.js';
import { describe } from '../../model/describe.js';
import { type Edge, edgeKey, edgesOf } from '../../model/edges.js';
import { excerpt } from '../../model/gaps.js';
import { tablesByPath } from '../../model/links.js';
import { locate } from '../../model/names/locate.js';
import { producersOf } from '../../model/producers.js';
import { type Ref, refKey, subjectId } from '../../model/ref.js';
import { runsInForce } from '../../model/runs-in-force.js';
import { retiredParts, standingOf, wasEverClaimed } from '../../model/standing.js';
import { definitionsOf, saidBy, type Subject } from '../../model/subject.js';
import { noted, retiredIn } from '../../sinks/blindata/resolve/noted.js';
import { claimStands } from '../../sinks/blindata/resolve/places.js';
import { partsOf } from '../../sources/dataform/analysis/action.js';
import type { Claim, Detail, Named, Origin, Summary } from './core/shapes.js';

const LONGEST_DESCRIPTION = 1000;
const LONGEST_COLUMN_NOTE = 200;

/** Nothing for a check, which is no part of the graph. */
export function summaryOf(subject: Subject, definitions: readonly Definition[]): Summary | undefined {
  const { ref, statements } = subject;
  if (ref.type === 'check') return undefined;
  const claims = definitionsOf(subject)
    .filter((name) => wasEverClaimed(subject, name))
    .map((name) => claimOf(subject, name, definitions));
  const table = tablesByPath(subject).get(refKey(ref));
  const known = describe(statements);
  const { note, columns = [] } = known ? noted(known, retiredIn(statements)) : {};

  const [ends, origins] = [new Numbered<Ref>(), new Numbered<Origin>()];
  const links: Summary['links'] = [];
  const columnLinks: Detail['columnLinks'] = [];
  for (const [edge, stated] of definitions.flatMap((definition) => statedEdges(subject, definition))) {
    const [from, to, origin] = [ends.numberOf(edge.from), ends.numberOf(edge.to), origins.numberOf(stated)];
    const { columns: pair } = edge;
    if (!pair) links.push([from, to, origin]);
    // A column does not feed itself by being spelled in two ways.
    else if (from !== to || pair.from.toLowerCase() !== pair.to.toLowerCase())
      columnLinks.push([from, pair.from, to, pair.to, origin, pair.transformations]);
  }
  const namedEnds = ends.items.map((end) => nameOf(end));
  return {
    named: {
      ...nameOf(ref, known?.spelling),
      isRemoved: (claims.length > 0 && claims.every(({ state }) => state === 'removed')) || undefined,
    },
    ends: namedEnds,
    links,
    detail: {
      ref,
      description: cut(note?.description ?? known?.attributes.description, LONGEST_DESCRIPTION),
      columns: columns
        .filter(({ withdrawn }) => !withdrawn)
        .map((column) => ({
          name: column.name,
          type: cut(column.type, LONGEST_COLUMN_NOTE),
          description: cut(column.note?.description ?? column.description, LONGEST_COLUMN_NOTE),
        })),
      claims,
      table: table && subjectId(table),
      ends: namedEnds.map(({ id }) => id),
      origins: origins.items,
      columnLinks,
    },
  };
}

function nameOf(ref: Ref, name = ref.name): Named {
  const { type, namespace } = ref;
  const id = subjectId(ref);
  if (type === 'dataset') return { id, type, namespace, name, title: locate(ref, name).name };
  const title = namespace.startsWith('dataform://') ? partsOf(name).name : name;
  return { id, type: 'job', namespace, name, title: title || name };
}

function claimOf(subject: Subject, name: string, definitions: readonly Definition[]): Claim {
  const definition = definitions.find((one) => one.name === name);
  if (!definition) return { definition: name, state: 'unconfigured' };
  if (claimStands(subject, definition)) return { definition: name, state: 'stands' };
  if (!standingOf(subject, name)) return { definition: name, state: 'removed' };
  return { definition: name, state: subject.ref.type === 'job' ? 'hidden' : 'path' };
}

/** The edges that count under the definition's rules, but always through the job: people look for it. */
function statedEdges(subject: Subject, { name, rules }: Definition): [Edge, Origin][] {
  const statements = saidBy(subject, [name]);
  const inForce = new Set(
    runsInForce(statements, rules.lineageReplacement).flatMap((run) => run.map(({ hash }) => hash)),
  );
  if (inForce.size === 0) return [];
  const tables = tablesByPath(subject);
  const edgesIn = (some: typeof statements): Edge[] =>
    edgesOf(subject.ref, some, tables, { ...rules, processLayer: true });
  const retired = retiredParts(statements);
  const edges = edgesIn(statements).filter(
    ({ columns }) => !retired.includes(columns ? 'scripts' : 'tableFlows'),
  );

  const producers = producersOf(statements);
  const lineage = statements.filter(({ hash }) => inForce.has(hash));
  const groups = Array.from(groupBy(lineage, ({ hash }) => producers.get(hash)?.join('\n')).values());
  const namesOf = ([{ hash }]: (typeof groups)[number]): string[] => producers.get(hash) ?? [];
  if (groups.length === 1) {
    const origin = { definition: name, producers: groups.flatMap(namesOf) };
    return edges.map((edge) => [edge, origin]);
  }
  const stating = groups.map((group) => ({
    names: namesOf(group),
    keys: new Set(edgesIn(group).map(edgeKey)),
  }));
  return edges.map((edge) => {
    const key = edgeKey(edge);
    const names = stating.filter(({ keys }) => keys.has(key)).flatMap((group) => group.names);
    return [edge, { definition: name, producers: [...new Set(names)] }];
  });
}

function cut(text: string | null | undefined, length: number): string | undefined {
  return text && text.length > length ? excerpt(text, length) : text || undefined;
}

/** Gives equal values one number. */
class Numbered<T> {
  readonly items: T[] = [];
  private readonly numbers = new Map<string, number>();

  numberOf(item: T): number {
    return getOrAdd(this.numbers, JSON.stringify(item), () => this.items.push(item) - 1);
  }
}
