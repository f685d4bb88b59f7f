/** Which flows a scope should hold, in Blindata's terms, and how the stored ones differ. Nothing here calls Blindata. */
import type { Flow, FlowRow } from '../../blindata/objects.js';
import { distinct, groupBy } from '../../model/collections.js';
import { columnFinder } from '../../model/columns.js';

import { type Ref, subjectId } from '../../model/ref.js';
import type { FlowsChange } from '../resolve/changes.js';
import type { Plan, ReceiptOf } from './ends.js';
import { flowName, isOurName } from './flow-names.js';
import { holdsText } from './long-texts.js';
import type { Receipt } from './receipts.js';

export interface PlannedFlow {
  row: FlowRow;
  /** The uuids of its ends. */
  ends: string;
}

export interface FlowPlan extends Plan<FlowsChange> {
  flows: PlannedFlow[];
  /** The names of flows that are stated, but have an end in doubt. If stored, they are left as they are. */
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

const DESCRIPTION_PREFIX = 'OpenLineage: ';

export function planFlows(change: FlowsChange, receiptOf: ReceiptOf): FlowPlan {
  const { ends, flows, action } = change;
  const missing = new Map<Ref, number>();
  const finders = ends.map((ref) =>
    endFinder(ref, receiptOf(ref), () => missing.set(ref, (missing.get(ref) ?? 0) + 1)),
  );
  const spared: string[] = [];
  const found = flows.flatMap(({ from: fromIndex, to: toIndex, columns }) => {
    const [from, to] = [finders[fromIndex]?.(columns?.from), finders[toIndex]?.(columns?.to)];
    if (!from || !to) return [];
    const scope = columns && action ? action.bucket : change.scope;
    const name = flowName(`${from.label} → ${to.label}`, [scope, from.identity, to.identity], action?.owner);
    if (!from.stored || !to.stored) spared.push(name);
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
        name,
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
      return { row, ends: uuids };
    },
  );
  const targets = (action?.targets ?? []).flatMap((index) => {
    const end = ends[index];
    const receipt = end && receiptOf(end);
    if (end && !receipt) missing.set(end, missing.get(end) ?? 0);
    return receipt?.stored?.uuid ?? [];
  });
  return { change, flows: planned, spared, missing, targets: distinct(targets) };
}

/** Gives nothing for an end that is known not to be in Blindata. */
function endFinder(
  ref: Ref,
  receipt: Receipt | undefined,
  onMissing: () => void,
): (column?: string) => End | undefined {
  const entity = receipt?.stored;
  const findField = columnFinder(entity?.fields ?? []);
  const twins = groupBy(entity?.fields ?? [], ({ name }) => name.toLowerCase());
  const removed = new Set(entity?.removedFields.map((name) => name.toLowerCase()));
  const id = subjectId(ref);
  const name = ref.type === 'job' ? ref.name : ref.name.slice(ref.name.lastIndexOf('/') + 1) || ref.namespace;

  return (column) => {
    const folded = column?.toLowerCase();
    if (receipt?.isWithdrawn || (folded !== undefined && removed.has(folded))) return undefined;
    const field = column === undefined ? undefined : findField(column);
    const key = field && twins.get(field.name.toLowerCase())?.length !== 1 ? field.name : folded;
    const end =
      key === undefined
        ? { identity: id, label: name }
        : { identity: `${id} ${key}`, label: `${name}.${key}` };
    if (entity && (field ?? column === undefined)) {
      return {
        ...end,
        stored: {
          uuid: (field ?? entity).uuid,
          names: [entity.system, entity.schema, entity.name, field?.name ?? ''],
        },
      };
    }
    onMissing();
    return receipt && !entity && !receipt.isRefused ? undefined : end;
  };
}

export interface FlowDifference {
  add: PlannedFlow[];
  revise: Flow[];
  /** Stored under a wanted name but with other ends. They go first, so that the name is free. */
  displace: Flow[];
  remove: Flow[];
  unchanged: number;
}

/** A flow that a person added to the scope is left alone, and so is a description that a person wrote. */
export function differenceOf({ flows: wanted, spared }: FlowPlan, stored: readonly Flow[]): FlowDifference {
  const difference: FlowDifference = { add: [], revise: [], displace: [], remove: [], unchanged: 0 };
  const byName = groupBy(
    stored.filter(({ name }) => isOurName(name)),
    ({ name }) => name,
  );
  for (const planned of wanted) {
    const namesakes = byName.get(planned.row.name) ?? [];
    byName.delete(planned.row.name);
    const flow = namesakes.find((one) => endsOf(one) === planned.ends);
    difference.displace.push(...namesakes.filter((one) => one !== flow));

    const { description } = planned.row;
    const current = flow?.description ?? '';
    if (!flow) difference.add.push(planned);
    else if (!holdsText(current, description) && (!current || current.startsWith(DESCRIPTION_PREFIX)))
      difference.revise.push({ ...flow, description });
    else difference.unchanged += 1;
  }
  for (const name of spared) byName.delete(name);
  return { ...difference, remove: [...byName.values()].flat() };
}

function endsOf(flow: Flow): string {
  return `${(flow.fromPhysicalField ?? flow.fromPhysicalEntity)?.uuid} ${(flow.toPhysicalField ?? flow.toPhysicalEntity)?.uuid}`;
}
