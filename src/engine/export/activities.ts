import { lastRunOf, lastWriteOf, outlineOf } from '../../model/activity.js';
import { statementsAbout } from '../../model/links.js';
import { subjectId } from '../../model/ref.js';
import { joinSightings } from '../../model/sightings.js';
import type { Subject } from '../../model/subject.js';
import type { Seen } from '../catalog/times-text.js';
import type { Definition } from '../definition.js';
import type { ExportedActivity } from './destination.js';
import { claimsOf } from './subjects.js';

/**
 * A job run moves only the times of its subjects, and a record of times means nothing without the subject's state.
 * An outline is the small part of that state from which the last run and the last write follow. With it in memory, a
 * record of times costs no read of Kafka, however large the subject's lineage is.
 */
export class Outlines {
  /** By subject id. `undefined` stands for a subject that the destination does not get. */
  private readonly outlines = new Map<string, Subject | undefined>();

  constructor(private readonly definitions: readonly Definition[]) {}

  has(id: string): boolean {
    return this.outlines.has(id);
  }

  put(subject: Subject): void {
    const { ref } = subject;
    const claims = claimsOf(subject, this.definitions);
    const standing = claims.filter(({ state }) => state === 'stands').map(({ definition }) => definition);
    const outline = { ref, statements: statementsAbout(subject, standing).flatMap(outlineOf) };
    this.outlines.set(subjectId(ref), claims.length > 0 && ref.type !== 'check' ? outline : undefined);
  }

  /** `seen` are the times that have moved since the state that was last put. */
  activityOf(id: string, seen: Seen): Pick<ExportedActivity, 'ref' | 'lastRun' | 'lastWrite'> | undefined {
    const outline = this.outlines.get(id);
    if (!outline) return undefined;
    const { ref } = outline;
    const moved = new Map(seen.map((one) => [one.hash, one.seen]));
    const statements = outline.statements.map((one) => ({
      ...one,
      seen: joinSightings([...one.seen, ...(moved.get(one.hash) ?? [])]),
    }));
    const subject = { ref, statements };
    return ref.type === 'job'
      ? { ref, lastRun: lastRunOf(subject) }
      : { ref, lastWrite: lastWriteOf(subject) };
  }

  clear(): void {
    this.outlines.clear();
  }
}
