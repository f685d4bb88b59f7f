/** A subject as destinations see it: by the rules that resolve applies for Blindata, but in canonical names. */
import { compareText } from '../../model/collections.js';
import { describe } from '../../model/describe.js';
import { type Edge, edgeKey } from '../../model/edges.js';
import { tablesByPath } from '../../model/links.js';
import type { Note } from '../../model/notes.js';
import { refKey } from '../../model/ref.js';
import { outdatedColumns, standingOf, wasEverClaimed, wasEverRemoved } from '../../model/standing.js';
import { bigQuerySql, ofKind } from '../../model/statement.js';
import { saidBy, type Subject } from '../../model/subject.js';
import { edgesInForce } from '../../sinks/blindata/resolve/flows.js';
import { noted, retiredIn } from '../../sinks/blindata/resolve/noted.js';
import { claimStands } from '../../sinks/blindata/resolve/places.js';
import { cleanupModeOf } from '../../sinks/blindata/resolve/system-rules.js';
import { isRemovedColumn, tagsByColumn } from '../../sinks/blindata/resolve/wanted-entity.js';
import type { Definition } from '../definition.js';
import type { End, ExportedEdge, ExportedEntity, Property, SubjectView, Tag } from './destination.js';
import { EndColumns, hasLostColumn } from './end-columns.js';

/** Nothing if none of the definitions has ever had the subject. Its edges may still have ends that are gone. */
export function viewOf(subject: Subject, all: readonly Definition[]): SubjectView | undefined {
  const { ref } = subject;
  const definitions = all.filter(({ name }) => wasEverClaimed(subject, name));
  if (definitions.length === 0) return undefined;
  const said = saidBy(subject, namesOf(definitions));
  const edges = definitions.flatMap((definition) => edgesBy(subject, definition));
  const canLoseLineage = said.some(
    ({ content }) =>
      ['removed', 'rebuilt'].includes(content.kind) ||
      (content.kind === 'lineage' && (content.declared ?? content.withdrawsExplicit)),
  );
  const { entity, table } = endOf(subject, definitions);
  return { ref, entity, edges, table, mayHaveLostLineage: edges.length === 0 && canLoseLineage };
}

export function endOf(subject: Subject, all: readonly Definition[]): End {
  const definitions = all.filter(({ name }) => wasEverClaimed(subject, name));
  // Here a job is what carries lineage, so it is shown whatever `processLayer` says.
  const standing = definitions.filter((one) =>
    claimStands(subject, { ...one, rules: { ...one.rules, processLayer: true } }),
  );
  const goneFor = definitions.filter((one) =>
    subject.ref.type === 'job' ? !standingOf(subject, one.name) : !standing.includes(one),
  );
  const table = tablesByPath(subject).get(refKey(subject.ref));
  return { goneFor: namesOf(goneFor), table, removedColumns: [], ...entityOf(subject, standing) };
}

/** Leaves out the edges that end at what was removed, and spells the columns of the rest as their `ends` do. */
export function withLiveEnds<View extends SubjectView>(view: View, ends: ReadonlyMap<string, End>): View {
  const live = view.edges.filter(({ definition, from, to, columns }) => {
    const isGone = (end: End | undefined, column: string | undefined): boolean =>
      end !== undefined &&
      (end.goneFor.includes(definition) || (column !== undefined && hasLostColumn(end, column)));
    return !isGone(ends.get(refKey(from)), columns?.from) && !isGone(ends.get(refKey(to)), columns?.to);
  });
  const endColumns = new EndColumns(ends);
  const edges = live.map((edge) => endColumns.respelled(edge));
  const hasLost = edges.length === 0 && view.edges.length > 0;
  return { ...view, edges, mayHaveLostLineage: view.mayHaveLostLineage || hasLost };
}

function entityOf(subject: Subject, standing: Definition[]): Omit<End, 'goneFor'> | undefined {
  const said = saidBy(subject, namesOf(standing));
  const known = describe(said);
  if (!known) return undefined;
  const { attributes, spelling } = known;
  const retired = retiredIn(said);
  const { note, columns } = noted(known, retired);
  const outdated = outdatedForAll(subject, standing);
  const tags = tagsByColumn(attributes.tags ?? [], columns);
  const tagsOf = (column?: string): Tag[] =>
    (tags.get(column) ?? []).map(({ key, value }) => ({ key, value }));
  const hasScripts = !retired.parts.includes('scripts');
  // An action that is one query has no `sql`, as that would make it a routine in Blindata.
  const query = attributes.queryText ? bigQuerySql(attributes.queryText) : undefined;

  const entity: ExportedEntity = {
    definitions: namesOf(standing),
    spelling,
    description: (note.description ?? attributes.description)?.trim(),
    datasetType: attributes.datasetType,
    location: attributes.location,
    jobType: attributes.jobType,
    parent: attributes.parent,
    sql: hasScripts ? (attributes.sql ?? query) : undefined,
    sourceCode: hasScripts ? attributes.sourceCode : undefined,
    owners: attributes.owners ?? [],
    tags: tagsOf(),
    aliases: attributes.aliases ?? [],
    properties: propertiesOf(note),
    fields: columns
      .filter((column) => !isRemovedColumn(column, outdated))
      .sort((a, b) => (a.position ?? Infinity) - (b.position ?? Infinity) || compareText(a.name, b.name))
      .map(({ name, type, position, ...column }) => ({
        name,
        type,
        description: (column.note?.description ?? column.description)?.trim(),
        position,
        tags: tagsOf(name),
        properties: propertiesOf(column.note),
      })),
    everStated: Object.keys(attributes).concat(
      ofKind(said, 'description').some(({ content }) => content.attributes.columns !== undefined)
        ? 'columns'
        : [],
    ),
    hasReturned: wasEverRemoved(subject.statements),
  };
  const removed = columns.filter((column) => isRemovedColumn(column, outdated));
  return { entity, removedColumns: removed.map(({ name }) => name.toLowerCase()) };
}

/** A column goes only if every definition that claims the dataset may remove it. */
function outdatedForAll(subject: Subject, standing: Definition[]): string[] {
  const [first = [], ...others] = standing.map((definition) =>
    cleanupModeOf(definition, subject.ref.namespace).mode === 'NONE'
      ? []
      : outdatedColumns(saidBy(subject, [definition.name])),
  );
  return first.filter((column) => others.every((outdated) => outdated.includes(column)));
}

function edgesBy(subject: Subject, { name, rules }: Definition): ExportedEdge[] {
  const under = (processLayer: boolean, includeIndirect: boolean): Edge[] =>
    edgesInForce(subject, name, {
      lineageReplacement: rules.lineageReplacement,
      processLayer,
      includeIndirect,
    });
  const direct = under(true, false);
  const directKeys = new Set(direct.map(edgeKey));
  const betweenDatasets = under(false, rules.includeIndirect);
  const throughJob = subject.ref.type === 'job' ? direct.filter(({ columns }) => !columns) : [];
  return [...throughJob, ...betweenDatasets].map((edge) => ({
    definition: name,
    from: edge.from,
    to: edge.to,
    columns: edge.columns && { ...edge.columns, isIndirect: !directKeys.has(edgeKey(edge)) },
  }));
}

function propertiesOf(note: Note | undefined): Property[] {
  return note?.properties.map(([name, value]) => ({ name, value })) ?? [];
}

function namesOf(definitions: readonly Definition[]): string[] {
  return definitions.map(({ name }) => name);
}
