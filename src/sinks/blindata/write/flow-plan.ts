/** Which flows a scope should hold, in Blindata's terms, and how the stored ones differ. Nothing here calls Blindata. */
import { distinct, groupBy, sortBy } from '../../../model/collections.js';
import { lowerCaseName } from '../../../model/columns.js';
import { digest } from '../../../model/digest.js';
import { type Ref, subjectId } from '../../../model/ref.js';
import type { Flow, FlowRow } from '../client/objects.js';
import type { FlowsChange } from '../tenant/changes.js';
import type { Claimant } from '../tenant/claims.js';
import type { Plan, CacheEntryOf } from './ends.js';
import {
  claimedFlow,
  DESCRIPTION_PREFIX,
  isDocumentedFlow,
  isHeldBy,
  isHeldByAnotherDeployment,
} from './flow-claims.js';
import { type FlowName, formatFlowName, parseFlowName } from '../tenant/flow-names.js';
import type { WriteCacheEntry } from './write-cache.js';
import { looksTheSame } from '../tenant/stamps.js';

export interface PlannedFlow {
  row: FlowRow;
  name: FlowName;
  /** The uuids of its ends. */
  ends: string;
}

export interface FlowPlan extends Plan<FlowsChange> {
  flows: PlannedFlow[];
  claimant: Claimant;
  /** Another deployment needs one of the ends, and so may have written to the scope. */
  isShared: boolean;
  /** The keys of flows that are stated, but have an end in doubt. If stored, they are left as they are. */
  spared: string[];
  /** For an action: the uuids of the entities at which its stored flows can arrive. */
  targets: string[];
}

interface End {
  /** What the flow's name is made of. It outlasts a change of case or of System. */
  identity: string;
  label: string;
  /** Absent while it is not known where the end is. */
  stored?: { uuid: string; names: [system: string, schema: string, entity: string, field: string] };
}

export function planFlows(change: FlowsChange, cacheEntryOf: CacheEntryOf, claimant: Claimant): FlowPlan {
  const { ends, flows, action } = change;
  const missing = new Map<Ref, number>();
  const finders = ends.map((ref) =>
    endFinder(ref, cacheEntryOf(ref), () => missing.set(ref, (missing.get(ref) ?? 0) + 1)),
  );
  const spared: string[] = [];
  const found = flows.flatMap(({ from: fromIndex, to: toIndex, columns }) => {
    const [from, to] = [finders[fromIndex]?.(columns?.from), finders[toIndex]?.(columns?.to)];
    if (!from || !to) return [];
    const scope = columns && action ? action.bucket : change.scope;
    const name = {
      label: `${from.label} → ${to.label}`,
      holder: claimant.holders[0],
      owner: action?.owner,
      key: digest([scope, from.identity, to.identity]),
    };
    if (!from.stored || !to.stored) spared.push(name.key);
    else if (from.stored.uuid !== to.stored.uuid)
      return {
        name,
        scope,
        from: from.stored,
        to: to.stored,
        transformations: columns?.transformations ?? [],
      };
    return [];
  });

  // Two spellings of a column are one flow.
  const planned = Array.from(
    groupBy(found, ({ from, to }) => `${from.uuid} ${to.uuid}`),
    ([uuids, copies]) => {
      const [{ name, scope, from, to }] = copies;
      const [fromSystem, fromSchema, fromEntity, fromField] = from.names;
      const [toSystem, toSchema, toEntity, toField] = to.names;
      const transformations = distinct(copies.flatMap((copy) => copy.transformations)).join(', ');
      const description = transformations && DESCRIPTION_PREFIX + transformations;
      const row = {
        name: formatFlowName(name),
        scope,
        description,
        fromSystem,
        fromSchema,
        fromEntity,
        fromField,
        toSystem,
        toSchema,
        toEntity,
        toField,
      };
      return { row, name, ends: uuids };
    },
  );
  const targets = (action?.targets ?? []).flatMap((index) => {
    const end = ends[index];
    const cacheEntry = end && cacheEntryOf(end);
    if (end && !cacheEntry) missing.set(end, missing.get(end) ?? 0);
    return cacheEntry?.stored?.uuid ?? [];
  });
  const isShared = ends.some((end) => cacheEntryOf(end)?.stored?.isShared);
  return { change, claimant, isShared, flows: planned, spared, missing, targets: distinct(targets) };
}

/** Gives nothing for an end that is known not to be in Blindata. */
function endFinder(
  ref: Ref,
  cacheEntry: WriteCacheEntry | undefined,
  onMissing: () => void,
): (column?: string) => End | undefined {
  const entity = cacheEntry?.stored;
  const byLowerCaseName = groupBy(entity?.fields ?? [], lowerCaseName);
  const removed = new Set(entity?.removedFields.map((name) => name.toLowerCase()));
  const id = subjectId(ref);
  const name = ref.type === 'job' ? ref.name : ref.name.slice(ref.name.lastIndexOf('/') + 1) || ref.namespace;

  return (column) => {
    const folded = column?.toLowerCase();
    if (cacheEntry?.isWithdrawn || (folded !== undefined && removed.has(folded))) return undefined;
    const twins = folded === undefined ? undefined : byLowerCaseName.get(folded);
    const field = twins?.find((one) => one.name === column) ?? twins?.[0];
    const key = field && twins?.length !== 1 ? field.name : folded;
    const end =
      key === undefined
        ? { identity: id, label: name }
        : { identity: `${id} ${key}`, label: `${name}.${key}` };
    if (entity && (field ?? column === undefined)) {
      return {
        ...end,
        stored: {
          uuid: (field ?? entity).uuid,
          names: [entity.system, entity.schema, entity.name, field?.storedName ?? field?.name ?? ''],
        },
      };
    }
    onMissing();
    return cacheEntry && !entity && !cacheEntry.isRefused ? undefined : end;
  };
}

export interface FlowDifference {
  add: PlannedFlow[];
  /** Stored, but with another description, or without the definition's claim. */
  revise: { uuid: string; planned: PlannedFlow }[];
  /** Stored under a name that is about to be added, but with other ends. They go first, so that the name is free. */
  displace: Flow[];
  release: Flow[];
  unchanged: number;
}

/** A flow that a person or another deployment added to the scope is left alone, unless it is one that is wanted. */
export function differenceOf(
  { flows: wanted, spared, claimant }: FlowPlan,
  stored: readonly Flow[],
): FlowDifference {
  const difference: FlowDifference = { add: [], revise: [], displace: [], release: [], unchanged: 0 };
  const byEnds = groupBy(stored, (flow) => `${flow.scope} ${endsOf(flow)}`);
  const rest = new Set(stored);
  for (const planned of wanted) {
    const flow = bestMatch(byEnds.get(`${planned.row.scope} ${planned.ends}`) ?? [], planned, claimant);
    if (!flow) {
      difference.add.push(planned);
      continue;
    }
    rest.delete(flow);
    if (looksTheSame(flow, revisedFlow(flow, planned, claimant))) difference.unchanged += 1;
    else difference.revise.push({ uuid: flow.uuid, planned });
  }
  const addedNames = new Set(difference.add.map(({ row }) => row.name));
  const sparedKeys = new Set<string | undefined>(spared);
  for (const flow of rest) {
    if (addedNames.has(flow.name)) difference.displace.push(flow);
    else if (isHeldBy(flow, claimant) && !sparedKeys.has(parseFlowName(flow.name)?.key))
      difference.release.push(flow);
  }
  return difference;
}

export function revisedFlow(stored: Flow, { name, row }: PlannedFlow, claimant: Claimant): Flow {
  // In a scope that actions share, only its name could tell whose a flow is.
  if (name.owner && !parseFlowName(stored.name)) return stored;
  return claimedFlow(stored, { name, description: row.description }, claimant);
}

/** Of the flows that have the wanted ends, the one to keep. One with a name of a person's making may be ours, renamed. */
function bestMatch(alike: readonly Flow[], { name }: PlannedFlow, claimant: Claimant): Flow | undefined {
  const rankOf = (flow: Flow): number | undefined => {
    const parsed = parseFlowName(flow.name);
    if (!parsed) return 3;
    const isHeld = isHeldBy(flow, claimant);
    if (isHeld && isDocumentedFlow(flow)) return 0;
    if (parsed.key !== name.key) return undefined;
    if (isHeld && !parsed.holder) return 1;
    // Two deployments that each created the flow at the same moment agree on one by its name.
    return isHeld || isHeldByAnotherDeployment(flow, claimant) ? 2 : undefined;
  };
  const fitting = alike.filter((flow) => rankOf(flow) !== undefined);
  return sortBy(fitting, (flow) => `${rankOf(flow)} ${flow.name}`)[0];
}

function endsOf(flow: Flow): string {
  return `${(flow.fromPhysicalField ?? flow.fromPhysicalEntity)?.uuid} ${(flow.toPhysicalField ?? flow.toPhysicalEntity)?.uuid}`;
}
