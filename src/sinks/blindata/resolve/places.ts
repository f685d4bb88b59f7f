import type { Definition } from '../../../engine/definition.js';
import { getOrAdd } from '../../../model/collections.js';
import { shorten } from '../../../model/digest.js';
import { environmentOf, labelOf } from '../../../model/environment.js';
import { locate } from '../../../model/names/locate.js';
import { namesWithinDatabase } from '../../../model/names/matching.js';
import type { Ref } from '../../../model/ref.js';
import { MAX_NAME_LENGTH, type System } from '../client/objects.js';
import type { EntityChange, Place } from '../tenant/changes.js';
import { actionSystem, type Choice, datasetSystem, jobSystem } from './system-rules.js';

/** How one definition places one subject: first a System is chosen, then the place in it follows. */
export interface Placement {
  /** Equal for all subjects that get the same answer from `choose`. */
  question: string;
  choose: (systems: readonly System[]) => Choice;
  placeIn: (choice: Choice) => Place | undefined;
}

export function placementOf(definition: Definition, ref: Ref, spelling?: string): Placement {
  const location = ref.type === 'dataset' ? locate(ref, spelling) : undefined;
  const ignoresCase = location?.store.ignoresCase ?? false;
  const fit = (name: string): string =>
    name.length > MAX_NAME_LENGTH ? shorten(ignoresCase ? name.toLowerCase() : name, MAX_NAME_LENGTH) : name;
  return {
    question: JSON.stringify([
      definition.name,
      ref.type,
      ref.namespace,
      location?.project,
      location?.database,
      location && namesWithinDatabase(ref).map(({ namespace }) => namespace),
    ]),
    choose: (systems) => {
      if (location) return datasetSystem(definition, ref, location, systems);
      return definition.actions
        ? actionSystem(definition, definition.actions, systems)
        : jobSystem(definition, ref.namespace, systems);
    },
    placeIn: ({ system, isDatabaseMapped, mappedRival }) =>
      system && {
        system: { uuid: system.uuid, name: system.name },
        schema: fit(
          location?.schema ?? (definition.actions ? labelOf(environmentOf(ref.namespace)) : ref.namespace),
        ),
        name: fit(location?.name ?? ref.name),
        ignoresCase,
        database: location?.database,
        isDatabaseMapped,
        mappedRival,
      },
  };
}

/** Equal for all places that could turn out to be one entity, so that each entity has one writer. */
export function keyOfChange({ place, subject }: EntityChange): string {
  return place ? `${place.system.uuid}/${place.name.toLowerCase()}` : subject;
}

export type Locator = (ref: Ref, spelling?: string) => { system?: System; place?: Place };

/** Finds where subjects belong among these Systems, and creates none. */
export function locator(definition: Definition, systems: readonly System[]): Locator {
  const choices = new Map<string, Choice>();
  return (ref, spelling) => {
    const { question, choose, placeIn } = placementOf(definition, ref, spelling);
    const choice = getOrAdd(choices, question, () => choose(systems));
    return { system: choice.system, place: placeIn(choice) };
  };
}
