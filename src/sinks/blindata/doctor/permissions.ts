import { randomUUID } from 'node:crypto';
import { groupBy } from '../../../model/collections.js';
import { messageOf } from '../../../runtime/errors.js';
import { failed, type Finding, ok, warning } from '../../../runtime/finding.js';
import type { Probe, Probed } from '../client/probe.js';
import { section, type Wire } from '../client/wire.js';
import { type Kind, KINDS } from './kinds.js';

/** As the client asks, since an instance may refuse the order. */
export const FIRST_PAGE = { page: '0', size: '1', sort: 'uuid,ASC' };

export function itemsOf({ status, json }: Probed): unknown[] | undefined {
  const { content, last } = (json ?? {}) as { content?: unknown; last?: unknown };
  return status === 200 && Array.isArray(content) && typeof last === 'boolean' ? content : undefined;
}

/** What an instance says to the harmless calls on one kind of object. */
export interface Trial {
  kind: Kind;
  listing: Probed;
  /** By key under `wire`: the filters that it refuses, or takes no notice of. */
  badFilters: { key: string; answer: Probed }[];
  /** Whether objects can be found without listing all. */
  isSearchable: boolean;
  deletion?: Probed;
}

/**
 * Blindata has no known way to ask for one's permissions. So the right to change is tried by deleting a
 * uuid that was made up just now: nothing can have it, and the answer is 403 or 404.
 */
export async function tryKind(probe: Probe, wire: Wire, kind: Kind, mustChange: boolean): Promise<Trial> {
  const route = wire[`${kind}.route`];
  const ask: Probe['ask'] = (path, question) =>
    probe.ask(path, question).catch((error: unknown) => ({
      status: 0,
      json: undefined,
      account: `Blindata did not answer at ${route}: ${messageOf(error)}`,
    }));
  const [unfiltered, ...filtered] = await Promise.all([
    ask(route, { query: FIRST_PAGE }),
    ...Array.from(section(wire, `${kind}.filter`), async ([filter, name]) => ({
      key: `${kind}.filter.${filter}`,
      answer: await ask(route, { query: { ...FIRST_PAGE, [name]: randomUUID() } }),
    })),
  ]);
  // Some objects may be listed only by their parent.
  const byParent = unfiltered.status === 400 && filtered.find(({ answer }) => itemsOf(answer));
  const listing = byParent ? byParent.answer : unfiltered;
  if (!itemsOf(listing)) return { kind, listing, badFilters: [], isSearchable: false };
  const refused = filtered.filter(({ answer }) => answer.status === 400 && !byParent);
  const ignored = filtered.filter(({ answer }) => itemsOf(answer)?.length);
  return {
    kind,
    listing,
    badFilters: [...refused, ...ignored],
    isSearchable: refused.length === 0 && ignored.length < Math.max(filtered.length, 1),
    deletion: mustChange ? await ask(`${route}/${randomUUID()}`, { method: 'DELETE' }) : undefined,
  };
}

export function trialFindings(trials: readonly Trial[], isVital: (kind: Kind) => boolean): Finding[] {
  const findingFor = (...kinds: Kind[]): typeof failed => (kinds.some(isVital) ? failed : warning);
  const plurals = (some: readonly Trial[]): string => some.map(({ kind }) => KINDS[kind].plural).join(', ');

  const denials = (verb: 'read' | 'change', answerOf: (trial: Trial) => Probed | undefined): Finding[] => {
    const denied = trials.filter((trial) => isDenial(answerOf(trial)));
    return Array.from(
      groupBy(denied, ({ kind }) => KINDS[kind][verb === 'read' ? 'toRead' : 'toChange']),
      ([permission, alike]) =>
        findingFor(...alike.map(({ kind }) => kind))(
          `permission to ${verb} ${plurals(alike)}`,
          `The user lacks ${permission}. ${answerOf(alike[0])?.account}`,
          `Give the connection's user ${permission} in Blindata.`,
        ),
    );
  };
  const others = trials.flatMap(({ kind, listing, badFilters, deletion }) => {
    const key = `${kind}.route`;
    if (isDenial(listing)) return [];
    if (!itemsOf(listing)) {
      const message = listing.status === 200 ? `${listing.account}, but with no page` : listing.account;
      return findingFor(kind)(key, message, isTrouble(listing) ? TRY_LATER : override(key));
    }
    return [
      ...badFilters.map(({ key, answer }) => {
        if (answer.status === 400) return findingFor(kind)(key, answer.account, override(key));
        return warning(
          key,
          'The instance ignores this filter, so look-ups list more than they need',
          override(key),
        );
      }),
      ...(deletion && !isDenial(deletion) && !isAllowed(deletion)
        ? [
            warning(
              `permission to change ${KINDS[kind].plural}`,
              `It cannot be told. ${deletion.account}`,
              'Run `tributary doctor --write`.',
            ),
          ]
        : []),
    ];
  });

  const readable = trials.filter(({ listing }) => itemsOf(listing));
  const changeable = trials.filter(({ deletion }) => deletion && isAllowed(deletion));
  return [
    ...(readable.length > 0 ? [ok('permission to read', plurals(readable))] : []),
    ...denials('read', ({ listing }) => listing),
    ...(changeable.length > 0 ? [ok('permission to change', `Not refused for ${plurals(changeable)}`)] : []),
    ...denials('change', ({ deletion }) => deletion),
    ...others,
  ];
}

const TRY_LATER = 'Blindata is in trouble, or busy. Try again later.';

function override(key: string): string {
  return `Find its name in the instance's API docs, and set ${key} under the connection's wire.`;
}

export function isDenial(answer: Probed | undefined): boolean {
  return answer?.status === 403 || answer?.status === 401;
}

function isAllowed({ status }: Probed): boolean {
  return status === 404 || (status >= 200 && status < 300);
}

function isTrouble({ status }: Probed): boolean {
  return status === 0 || status === 429 || status >= 500;
}
