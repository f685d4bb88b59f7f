/** Which flows a scope should hold, in Blindata's terms, and how the stored ones differ. Nothing here calls Blindata. */
import { type Flow, type FlowRow, MAX_NAME_LENGTH } from '../../blindata/objects.js';
import { distinct, groupBy } from '../../model/collections.js';
import { columnFinder } from '../../model/columns.js';
import { digest } from '../../model/digest.js';
import { type Ref, subjectId } from '../../model/ref.js';
import type { FlowsChange } from '../records.js';
import type { Plan, ReceiptOf } from './ends.js';
import type { Receipt } from './receipts.js';

export interface PlannedFlow {
  row: FlowRow;
  /** The uuids of its ends. */
  ends: string;
}

export interface FlowPlan extends Plan<FlowsChange> {
  flows: PlannedFlow[];
}

interface End {
  uuid: string;
  names: [system: string, schema: string, entity: string, field: string];
  /** What the flow's name is made of. It outlasts a change of case or of System. */
  identity: string;
  label: string;
}

const DESCRIPTION_PREFIX = 'OpenLineage: ';
const OUR_NAME = / #[\w-]{16}$/;

export function planFlows(change: FlowsChange, receiptOf: ReceiptOf): FlowPlan {
  const { scope, ends, flows } = change;
  const missing = new Map<Ref, number>();
  const finders = ends.map((ref) =>
    endFinder(ref, receiptOf(ref), () => void missing.set(ref, (missing.get(ref) ?? 0) + 1)),
  );
  const found = flows.flatMap(({ from: fromIndex, to: toIndex, columns }) => {
    const [from, to] = [finders[fromIndex]?.(columns?.from), finders[toIndex]?.(columns?.to)];
    return from && to && from.uuid !== to.uuid
      ? [{ from, to, transformations: columns?.transformations ?? [] }]
      : [];
  });

  // Two spellings of a column are one flow.
  const planned = Array.from(
    groupBy(found, ({ from, to }) => `${from.uuid} ${to.uuid}`),
    ([uuids, copies]) => {
      const [{ from, to }] = copies;
      const [fromSystem, fromSchema, fromEntity, fromField] = from.names;
      const [toSystem, toSchema, toEntity, toField] = to.names;
      const transformations = distinct(copies.flatMap((copy) => copy.transformations)).join(', ');
      const label = `${from.label} → ${to.label}`.slice(0, MAX_NAME_LENGTH - 20).toWellFormed();
      const name = `${label} #${digest([scope, from.identity, to.identity])}`;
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
  return { change, flows: planned, missing };
}

function endFinder(
  ref: Ref,
  receipt: Receipt | undefined,
  onMissing: () => undefined,
): (column?: string) => End | undefined {
  const { stored, isWithdrawn } = receipt ?? {};
  if (!stored) return isWithdrawn ? () => undefined : onMissing;
  const findField = columnFinder(stored.fields);
  const twins = groupBy(stored.fields, ({ name }) => name.toLowerCase());
  const removed = new Set(stored.removedFields.map((name) => name.toLowerCase()));
  const identity = subjectId(ref);
  const label =
    ref.type === 'job' ? ref.name : ref.name.slice(ref.name.lastIndexOf('/') + 1) || ref.namespace;

  return (column) => {
    const names = [stored.system, stored.schema, stored.name] as const;
    if (column === undefined) return { uuid: stored.uuid, names: [...names, ''], identity, label };
    const folded = column.toLowerCase();
    if (removed.has(folded)) return undefined;
    const field = findField(column);
    if (!field) return onMissing();
    const key = twins.get(folded)?.length === 1 ? folded : field.name;
    return {
      uuid: field.uuid,
      names: [...names, field.name],
      identity: `${identity} ${key}`,
      label: `${label}.${key}`,
    };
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
export function differenceOf(wanted: readonly PlannedFlow[], stored: readonly Flow[]): FlowDifference {
  const difference: FlowDifference = { add: [], revise: [], displace: [], remove: [], unchanged: 0 };
  const byName = groupBy(
    stored.filter(({ name }) => OUR_NAME.test(name)),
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
    else if (current !== description && (!current || current.startsWith(DESCRIPTION_PREFIX)))
      difference.revise.push({ ...flow, description });
    else difference.unchanged += 1;
  }
  return { ...difference, remove: [...byName.values()].flat() };
}

function endsOf(flow: Flow): string {
  return `${(flow.fromPhysicalField ?? flow.fromPhysicalEntity)?.uuid} ${(flow.toPhysicalField ?? flow.toPhysicalEntity)?.uuid}`;
}
