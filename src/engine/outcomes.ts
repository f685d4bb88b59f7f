import { distinctBy, getOrAdd, groupBy } from '../model/collections.js';
import type { Gap } from '../model/gaps.js';
import { shapeOf } from '../model/names/noise.js';
import { type Ref, subjectId } from '../model/ref.js';
import {
  addGap,
  type Effects,
  noEffects,
  OBJECT_KINDS,
  type ObjectKind,
  type Outcome,
  OUTCOMES,
} from '../model/report.js';
import type { Definition } from './definition.js';
import type { Cause, RunEntry } from './records.js';

interface Entry {
  definition: string;
  entry: RunEntry;
}

interface Tally {
  definition: string;
  run?: string;
  effects: Effects;
}

/** What a stage did with one batch, kept apart for each run that caused some of it. */
export class Outcomes {
  private readonly byRun = new Map<string, Tally>();
  private readonly drops: Entry[] = [];
  private readonly newNames: { definition: string; run?: string; namespace: string; shape: string }[] = [];

  count(causes: readonly Cause[], kind: ObjectKind, outcome: Outcome, count = 1): void {
    const credited = new Set<string>();
    for (const { definition, effects } of this.of(causes)) {
      // One write may serve several runs of a definition. For all but one, it was there already.
      if (!credited.has(definition)) effects.objects[kind][outcome] += count;
      else if (outcome !== 'removed') effects.objects[kind].unchanged += count;
      credited.add(definition);
    }
  }

  report(causes: readonly Cause[], gap: Gap, count = 1): void {
    for (const { effects } of this.of(causes)) addGap(effects, gap, count);
  }

  add(causes: readonly Cause[], more: Effects): void {
    for (const kind of OBJECT_KINDS) {
      const counts = more.objects[kind];
      for (const outcome of OUTCOMES)
        if (counts[outcome] > 0) this.count(causes, kind, outcome, counts[outcome]);
    }
    for (const gap of more.gaps) this.report(causes, gap, gap.count);
  }

  /** Notes that a subject stands dropped for a definition, or no longer does. `isNew`: it had no standing before. */
  noteDrop({ definition = '', run }: Cause, ref: Ref, isDropped: boolean, isNew = false): void {
    const isShortLived = (isDropped && isNew && ref.type === 'dataset') || undefined;
    const entry: RunEntry = { type: 'drop', run, subject: subjectId(ref), isDropped, isShortLived };
    this.drops.push({ definition, entry });
  }

  noteNewName({ definition, run }: Cause, { namespace, name }: Ref): void {
    const shape = shapeOf(name);
    if (definition && shape) this.newNames.push({ definition, run, namespace, shape });
  }

  /** The entries for the `runs` topic. A drop matters only to a sweeping definition whose cleanup is enabled. */
  entries(sweeping: readonly Definition[]): Entry[] {
    return [
      ...Array.from(this.byRun.values(), ({ definition, run, effects }): Entry => ({
        definition,
        entry: { type: 'effects', run, effects },
      })),
      ...Array.from(groupBy(this.newNames, runKey).values(), (ofRun): Entry => {
        const alike = groupBy(ofRun, ({ namespace, shape }) => `${namespace} ${shape}`).values();
        const shapes = Array.from(alike, (names) => ({
          namespace: names[0].namespace,
          shape: names[0].shape,
          count: names.length,
        }));
        return { definition: ofRun[0].definition, entry: { type: 'names', run: ofRun[0].run, shapes } };
      }),
      ...this.drops.filter(({ definition }) =>
        sweeping.some(({ name, rules }) => name === definition && rules.cleanup.enabled),
      ),
    ];
  }

  private of(causes: readonly Cause[]): Tally[] {
    return distinctBy(causes, runKey).flatMap(({ definition, run }) =>
      definition
        ? getOrAdd(this.byRun, runKey({ definition, run }), () => ({ definition, run, effects: noEffects() }))
        : [],
    );
  }
}

function runKey({ definition, run = '' }: Cause): string {
  return `${definition} ${run}`;
}

export function distinctCauses(causes: readonly Cause[]): Cause[] {
  return distinctBy(causes, (cause) => `${cause.recheck} ${runKey(cause)}`);
}

/** Somebody waits for the outcome, so the subject goes through every stage even if it is unchanged. */
export function isAwaited({ run, recheck }: Cause): boolean {
  return run !== undefined || recheck !== undefined;
}

/** The change comes only from a sink's own question about an entity. To ask again would be to loop. */
export function isEcho({ causes }: { causes: Cause[] }): boolean {
  return causes.length > 0 && causes.every(({ recheck }) => recheck === 'entity');
}

/** The last change for each key, which speaks for the causes of the earlier ones too. */
export function latest<T extends { causes: Cause[] }>(
  changes: readonly T[],
  keyOf: (change: T) => string,
): T[] {
  const byKey = new Map<string, T>();
  for (const change of changes) {
    const key = keyOf(change);
    const causes = distinctCauses([...(byKey.get(key)?.causes ?? []), ...change.causes]);
    byKey.delete(key);
    byKey.set(key, { ...change, causes });
  }
  return [...byKey.values()];
}
