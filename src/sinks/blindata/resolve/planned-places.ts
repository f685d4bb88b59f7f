/** Where tables, jobs and checks are in Blindata, for answers that name them. Nothing is created. */
import { once } from 'node:events';
import type { Definition } from '../../../engine/definition.js';
import { getOrAdd } from '../../../model/collections.js';
import type { Place } from '../../../model/graph/answer.js';
import type { LineageGraph, Node } from '../../../model/graph/graph.js';
import { locate } from '../../../model/names/locate.js';
import type { Log } from '../../../runtime/log.js';
import { messageOf } from '../../../runtime/errors.js';
import type { System } from '../client/objects.js';
import type { Tenant } from '../tenant/tenant.js';
import { placementOf } from './places.js';
import { mappedSystems } from './system-rules.js';
import { Systems } from './systems.js';

/** An answer does not wait longer for Redis or Blindata. */
const LONGEST_WAIT_MS = 3000;

/** A System that does not exist yet, or cannot be asked for, has the name that the rules would give it. */
export async function placesIn(
  graph: LineageGraph,
  definitions: readonly Definition[],
  tenants: readonly Tenant[],
  log: Log,
): Promise<(node: Node) => Place> {
  const listed = await Promise.all(tenants.map((tenant) => systemsOf(tenant, log)));
  const systemNames = new Map<string, string | undefined>();

  const placeOf = (node: Node): Place => {
    const [tested] = graph.testedBy(node);
    if (tested) return { ...placeOf(tested), name: node.name };

    const { ref = node, claims = [] } = graph.detailOf(node) ?? {};
    const location = ref.type === 'dataset' ? locate(ref, node.name) : undefined;
    const byDefault = {
      system: location?.systemName ?? '',
      schema: location?.schema ?? ref.namespace,
      name: location?.name ?? node.name,
    };
    const claim = claims.find(({ state }) => state === 'stands') ?? claims[0];
    const definition = definitions.find(({ name }) => name === claim?.definition);
    if (!definition) return byDefault;

    const { question, choose, placeIn } = placementOf(definition, ref, node.name);
    const system = getOrAdd(systemNames, question, () => {
      const systems = listed[tenants.findIndex((tenant) => tenant.definitions.includes(definition))];
      const choice = choose(systems ?? mappedSystems(definition));
      return (choice.system ?? choice.draft)?.name;
    });
    const { schema, name } = placeIn({ system: { uuid: '', name: '' } }) ?? byDefault;
    return { system: system ?? byDefault.system, schema, name };
  };
  return placeOf;
}

async function systemsOf(tenant: Tenant, log: Log): Promise<System[] | undefined> {
  const signal = AbortSignal.timeout(LONGEST_WAIT_MS);
  try {
    return (
      (await Promise.race([
        new Systems(tenant, { signal, log }).all(),
        once(signal, 'abort').then(() => signal.throwIfAborted()),
      ])) ?? undefined
    );
  } catch (error) {
    log.warn(
      { connection: tenant.connection, error: messageOf(error) },
      'The Systems could not be read, so they are named as the rules would name them',
    );
    return undefined;
  }
}
