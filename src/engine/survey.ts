/** One definition's share of the catalog, as removals are decided on it. */
import { spellingOf } from '../model/describe.js';
import { linkedTableOf, statementsAbout } from '../model/links.js';
import { Ref, subjectId } from '../model/ref.js';
import { type Day, daysOf, longestGap } from '../model/sightings.js';
import { isFromExport, retiredParts, type Standing, standingOf, wasEverClaimed } from '../model/standing.js';
import { ActionPart, ofKind } from '../model/statement.js';
import { saidBy, Subject } from '../model/subject.js';
import { usersIn } from '../model/usage.js';
import { SpillMap } from '../runtime/spill-map.js';
import type { Stream } from '../runtime/streams.js';
import { cleanupModeOf, type Definition, type HoldingSystem } from './definition.js';
import type { CleanupMode } from './rules.js';
import { claimStands } from './view.js';

/** A subject as one definition sees it. It is plain JSON, so that a large survey can lie in a temporary file. */
export interface Surveyed {
  ref: Ref;
  /** Absent once it has been removed. */
  standing?: Standing;
  /** The most days between two sightings, which is 0 if it was seen on a single day. */
  longestGapDays: number;
  isFromExport: boolean;
  /** Whether it should have an entity. */
  isWanted: boolean;
  /** Its name as the catalog shows it. */
  spelling?: string;
  cleanupMode: CleanupMode;
  /** For a path, the id of the table that it holds. */
  table?: string;
  users: string[];
  retired: ActionPart[];
  /** The definitions from which it was taken over. */
  predecessors?: { name: string; uuid: string }[];
}

export type Survey = SpillMap<Surveyed>;

/** Finds the System that holds a dataset, if any does. */
export type SystemFinder = (dataset: Ref, spelling?: string) => HoldingSystem | undefined;

/** With no `systemOf`, the connection has no say, and the policies alone tell what may go. */
export async function survey(
  subjects: Stream<Subject>,
  definition: Definition,
  systemOf?: SystemFinder,
): Promise<Survey> {
  const surveyed: Survey = new SpillMap();
  for await (const subject of subjects) {
    if (wasEverClaimed(subject, definition.name))
      surveyed.set(subjectId(subject.ref), surveyedAs(subject, definition, systemOf));
  }
  return surveyed;
}

function surveyedAs(subject: Subject, definition: Definition, systemOf?: SystemFinder): Surveyed {
  const { ref } = subject;
  const statements = saidBy(subject, [definition.name]);
  const spelling = spellingOf(statements);
  const system = ref.type === 'dataset' ? systemOf?.(ref, spelling) : undefined;
  const table = linkedTableOf(subject);
  const isWanted = claimStands(subject, definition);
  const standing = standingOf(subject, definition.name);
  return {
    ref,
    standing,
    longestGapDays: standing?.longestGapDays ?? longestGap(daysNamed(subject, definition.name)),
    isFromExport: isFromExport(statements),
    isWanted,
    spelling,
    cleanupMode:
      ref.type === 'dataset' && (system || !systemOf) && !table
        ? cleanupModeOf(definition, ref, system).mode
        : 'NONE',
    table: table && subjectId(table),
    users: usersIn(statements).map(subjectId),
    retired: retiredParts(statements),
    predecessors: ofKind(statements, 'succession')
      .map(({ content }) => content.predecessor)
      .filter(({ name }) => !wasEverClaimed(subject, name)),
  };
}

function daysNamed(dataset: Subject, definition: string): Day[] {
  return ofKind(statementsAbout(dataset, [definition]), 'description').flatMap(({ seen }) => daysOf(seen));
}
