/** Has datasets forget the jobs that were removed. */
import { correction, revisionOf } from '../../model/rebuilding.js';
import { subjectId } from '../../model/ref.js';
import { fromMillis } from '../../model/time.js';
import { type RemovedJobs, usageOfRemoved } from '../../model/usage.js';
import type { Fact } from '../facts.js';
import type { Cause } from '../records.js';
import type { Workshop } from './finish.js';
import type { Survey } from './sweep.js';

/** The removed jobs that some dataset still counts among its users. */
export function removedUsersIn(surveyed: Survey): RemovedJobs {
  const removed = new Map<string, number>();
  for (const { users } of surveyed.values()) {
    for (const id of users) {
      const user = surveyed.get(id);
      if (user?.ref.type === 'job' && !user.standing) removed.set(id, user.removedAt);
    }
  }
  return removed;
}

export async function forgetUsage(removed: RemovedJobs, cause: Cause, workshop: Workshop): Promise<void> {
  if (removed.size === 0) return;
  const { name } = workshop.definition;
  const facts: Fact[] = [];
  for await (const subject of workshop.subjects()) {
    const usage = usageOfRemoved(subject, name, removed);
    if (!usage) continue;
    const revision = Math.max(fromMillis(Date.now()), revisionOf(subject.statements) + 1);
    const statements = correction(name, usage.outdated, [usage.replacement], revision);
    facts.push({ id: subjectId(subject.ref), ref: subject.ref, statements });
  }
  if (facts.length > 0) await workshop.deliver([{ cause, facts }]);
}
