import {
  allowsJobNamespace,
  cleanupModeOf,
  type Definition,
  type DefinitionId,
  type Deployment,
  derivedUuid,
  policyFor,
} from '../../../engine/definition.js';
import { isAwaited, type Outcomes } from '../../../engine/outcomes.js';
import type { Cause } from '../../../engine/records.js';
import type { Merged } from '../../../engine/sink.js';
import { viewUnder } from '../../../engine/view.js';
import { getOrAdd, groupBy } from '../../../model/collections.js';
import type { CurrentEntity } from '../../../model/current.js';
import { shorten } from '../../../model/digest.js';
import { type Environment, environmentOf } from '../../../model/environment.js';
import { executorsOf } from '../../../model/executions.js';
import { type Gap, GAPS } from '../../../model/gaps.js';
import { type Ref, refKey, subjectId } from '../../../model/ref.js';
import { wasEverClaimed, wasEverRemoved } from '../../../model/standing.js';
import { ofKind } from '../../../model/statement.js';
import { definitionsOf, saidBy, type Subject } from '../../../model/subject.js';
import { Turns } from '../../../runtime/turns.js';
import { type Task, retryOutages } from '../../../runtime/waiting.js';
import { MAX_NAME_LENGTH } from '../client/objects.js';
import type { EntityChange, FlowsChange, Place, WantedEntity } from '../tenant/changes.js';
import { ownerFor } from '../tenant/flow-names.js';
import type { Tenant } from '../tenant/tenant.js';
import { absentFields, awaitsRemoval, staleMarkFor } from './gone.js';
import { type Placement, placementOf } from './places.js';
import { type Choice, holdingSystem } from './system-rules.js';
import { Systems } from './systems.js';
import { fieldName, wantedEntity } from './wanted-entity.js';

export interface Changes {
  entities: EntityChange[];
  flows: FlowsChange[];
}

/** Turns subjects into what one tenant should hold for them, and sees to it that their Systems exist. */
export async function resolve(
  news: Readonly<Merged['changed']>,
  tenant: Tenant,
  outcomes: Outcomes,
  task: Task,
): Promise<Changes> {
  const resolver = new Resolver(tenant, new Systems(tenant, task), outcomes, task);
  const turns = new Turns();
  for (const one of news) {
    await resolver.add(one);
    if (turns.isOver) await turns.next();
  }
  return resolver.changes;
}

interface Claim {
  definition: Definition;
  stands: boolean;
  place?: Place;
  /** Whether the policy allows deleting a table or column that is gone. */
  mayDelete: boolean;
  /** Set if Blindata refused to write the subject's System. */
  refusal?: Gap;
}

export class Resolver {
  readonly changes: Changes = { entities: [], flows: [] };
  private readonly answers = new Map<string, Choice>();
  private hasRefreshed = false;

  constructor(
    private readonly tenant: Tenant,
    private readonly systems: Systems,
    private readonly outcomes: Pick<Outcomes, 'count' | 'report'>,
    private readonly task: Task,
  ) {}

  async add({ subject, causes: allCauses }: Merged['changed'][number]): Promise<void> {
    const definitions = this.tenant.definitions.filter(({ name }) => wasEverClaimed(subject, name));
    const [first] = definitions;
    if (!first) return;
    // Work caused by another connection's definition is counted for the first of this tenant's that has the subject.
    const isOwn = ({ definition }: Cause): boolean =>
      this.tenant.definitions.some(({ name }) => name === definition);
    const causes = (allCauses.length > 0 ? allCauses : [{}]).map((cause: Cause) =>
      isOwn(cause) ? cause : { definition: first.name, recheck: cause.recheck },
    );
    // A user who sends a batch again has often just mapped a System, so the cached list of Systems is refreshed.
    if (!this.hasRefreshed && causes.some(isAwaited)) {
      await this.systems.refresh();
      this.hasRefreshed = true;
    }
    await this.addEntities(subject, definitions, causes);
    this.addFlows(subject, definitions, causes);
  }

  private async addEntities(subject: Subject, definitions: Definition[], causes: Cause[]): Promise<void> {
    const { ref } = subject;
    const { entity, table, claims: states } = viewUnder(subject, definitions);

    const claims: Claim[] = [];
    for (const definition of definitions) {
      const placement = placementOf(definition, ref, entity?.spelling);
      const stands = entity?.definitions.includes(definition.name) ?? false;
      // A System is created only for a claim that stands.
      const choice = stands
        ? await this.ensure(placement, causes)
        : await this.systems.find(placement.choose);
      const cleanup =
        ref.type === 'dataset' && choice.system
          ? cleanupModeOf(definition, ref, holdingSystem(definition, choice.system))
          : undefined;
      const concerned = causes.filter((cause) => stands && cause.definition === definition.name);
      for (const gap of [choice.gap, cleanup?.gap]) if (gap) this.outcomes.report(concerned, gap);
      claims.push({
        definition,
        stands,
        place: placement.placeIn(choice),
        // An action's entity is deleted only under `cleanupOptions`, and never for a drop.
        mayDelete: cleanup ? cleanup.mode !== 'NONE' : !definition.actions,
        refusal: choice.gap && GAPS[choice.gap.code].status === 'ERROR' ? choice.gap : undefined,
      });
    }
    // Those that stand go first, so that an entity which passes from one definition to another is never without a claim.
    claims.sort((a, b) => Number(b.stands) - Number(a.stands));
    for (const alike of groupBy(claims, (claim) => `${claim.stands} ${claim.place?.system.uuid}`).values()) {
      const [{ place, stands: isWanted }] = alike;
      const policies = alike.map(({ definition }) =>
        ref.type === 'dataset' ? policyFor(definition, ref) : undefined,
      );
      const mayDelete = alike.every((claim) => claim.mayDelete);
      const names = alike.map(({ definition }) => definition.name);
      const isDropped = isWanted && alike.every(({ definition }) => awaitsRemoval(subject, definition));
      const own = states.filter(({ definition }) => names.includes(definition));
      const refusal = place ? undefined : alike.find((claim) => claim.refusal)?.refusal;
      this.changes.entities.push({
        causes,
        subject: subjectId(ref),
        connection: this.tenant.connection,
        ref,
        definitions: names,
        predecessors: nonEmpty(
          alike.flatMap(({ definition }) => predecessorsOf(subject, definition, this.tenant.deployment)),
        ),
        place,
        isSystemRefused: refusal && true,
        systemFailure: refusal?.code === 'WRITE_FAILED' ? refusal : undefined,
        entity: isWanted && entity ? entityToWrite(subject, entity, mayDelete) : undefined,
        isDropped: isDropped || undefined,
        staleMark: isWanted || mayDelete ? undefined : staleMarkFor(subject, own),
        table,
        mayCreate: policies.some((policy) => policy?.entityCreation ?? true),
        mayReplaceDocumentation: policies.every((policy) => policy?.replaceUserDocumentation),
      });
    }
  }

  /** A scope has one writer: the definition that the job's namespace belongs to. Each Dataform definition has flows of its own. */
  private addFlows(subject: Subject, definitions: Definition[], causes: Cause[]): void {
    const stating = definitions.filter(({ name }) => ofKind(saidBy(subject, [name]), 'lineage').length > 0);
    // Once a subject is removed, its flows are to go.
    const removing = definitions.filter(({ name }) => wasEverRemoved(saidBy(subject, [name])));
    const ofEvents = (stating.length > 0 ? stating : removing).filter(({ actions }) => !actions);
    const writer = ofEvents.find((one) => allowsJobNamespace(one, subject.ref.namespace)) ?? ofEvents[0];
    const crawlers = subject.ref.type === 'job' ? definitions.filter(({ actions }) => actions) : [];
    for (const definition of writer ? [writer, ...crawlers] : crawlers) {
      const predecessors = predecessorsOf(subject, definition, this.tenant.deployment);
      this.changes.flows.push({
        causes,
        subject: subjectId(subject.ref),
        connection: this.tenant.connection,
        definition: definition.name,
        predecessors: nonEmpty(predecessors),
        executedBy: nonEmpty(executorsOf(subject)),
        ...wantedFlows(subject, definition, predecessors),
      });
    }
  }

  private async ensure({ question, choose }: Placement, causes: Cause[]): Promise<Choice> {
    const known = this.answers.get(question);
    if (known) return known;
    const { outcome, ...choice } = await retryOutages(() => this.systems.ensure(choose), this.task);
    if (outcome) this.outcomes.count(causes, 'systems', outcome);
    if (outcome && choice.rename) this.followRename(choice.rename);
    this.answers.set(question, choice);
    return choice;
  }

  /** Flows name their ends by System, so no change of this batch may keep the old name. */
  private followRename({ system: { uuid }, name }: NonNullable<Choice['rename']>): void {
    this.answers.clear();
    for (const { place } of this.changes.entities) if (place?.system.uuid === uuid) place.system.name = name;
  }
}

/** The keys are in the order of `WantedEntity`, so that a change has the same hash before and after it passes Kafka. */
function entityToWrite(subject: Subject, entity: CurrentEntity, mayDelete: boolean): WantedEntity {
  const { routine, ...described } = wantedEntity(subject.ref, entity);
  return { ...described, ...absentFields(subject, entity, mayDelete), routine };
}

function nonEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}

/** The definitions that have given the subject up to this one, so that what they wrote for it is now this one's. */
function predecessorsOf(subject: Subject, definition: Definition, deployment: Deployment): DefinitionId[] {
  const succeeded = ofKind(saidBy(subject, [definition.name]), 'succession')
    .map(({ content }) => content.predecessor)
    .filter(({ name }) => !wasEverClaimed(subject, name));
  if (!definition.actions || subject.ref.type !== 'job') return succeeded;
  // A renamed definition's first crawl is written before it takes over, and must not create the action's flows again.
  const departed = definitionsOf(subject)
    .filter(
      (name) => wasEverClaimed(subject, name) && !deployment.definitions.some((one) => one.name === name),
    )
    .map((name) => ({ name, uuid: derivedUuid(name) }));
  return [...succeeded, ...departed];
}

export const SCOPE_PREFIXES = { job: 'openlineage', dataset: 'openlineage-dataset' };

/** The scope of a subject's lineage, and every flow that it should hold. */
function wantedFlows(
  subject: Subject,
  definition: Definition,
  predecessors: readonly DefinitionId[] = [],
): Pick<FlowsChange, 'scope' | 'ends' | 'flows' | 'action'> {
  const { name, actions } = definition;
  const ends: Ref[] = [];
  const indexes = new Map<string, number>();
  const indexOf = (ref: Ref): number => getOrAdd(indexes, refKey(ref), () => ends.push(ref) - 1);
  const { ref } = subject;
  const statements = saidBy(subject, [name]);
  const flows = viewUnder(subject, [definition]).edges.map(({ from, to, columns }) => ({
    from: indexOf(from),
    to: indexOf(to),
    columns: columns && { ...columns, from: fieldName(columns.from), to: fieldName(columns.to) },
  }));
  if (!actions) {
    const prefix = ref.type === 'job' ? SCOPE_PREFIXES.job : SCOPE_PREFIXES.dataset;
    return { scope: shorten(`${prefix}|${ref.namespace}|${ref.name}`, MAX_NAME_LENGTH), ends, flows };
  }

  const owner = ownerFor(definition.uuid, subjectId(ref));
  // Two environments, or two definitions, can have one bucket.
  const statementName = ({ uuid }: DefinitionId): string =>
    `${shorten(ref.name, MAX_NAME_LENGTH - 20)} @${ownerFor(uuid, subjectId(ref))}`;
  // An action has a query statement even if `processLayer` gives it no entity.
  const text = viewUnder(subject, [definition], { processLayer: true, includeJobsWithoutDatasets: true })
    .entity?.queryText;
  const action = {
    owner,
    targets: [ref, ...ofKind(statements, 'target').map(({ content }) => content.dataset)].map(indexOf),
    bucket: bucketName(actions.bucketPattern, environmentOf(ref.namespace)),
    statement: {
      name: statementName(definition),
      formerNames: predecessors.length > 0 ? predecessors.map(statementName) : undefined,
      text: text ?? undefined,
    },
  };
  return { scope: shorten(actions.scope, MAX_NAME_LENGTH), ends, flows, action };
}

function bucketName(pattern: string, { project, location, repository, name }: Environment): string {
  const values = { projectId: project, location, repository, environment: name };
  return shorten(
    pattern.replace(
      /<(projectId|location|repository|environment)>/g,
      (_, key: keyof typeof values) => values[key],
    ),
    MAX_NAME_LENGTH,
  );
}
