import { allowsJobNamespace, type Definition, policyFor } from '../../config/definition.js';
import { groupBy } from '../../model/collections.js';
import { describe } from '../../model/describe.js';
import { tablesByPath } from '../../model/links.js';
import { refKey, subjectId } from '../../model/ref.js';
import { ofKind } from '../../model/statement.js';
import { saidBy, type Subject } from '../../model/subject.js';
import type { Task } from '../../runtime/waiting.js';
import { isAwaited, type Outcomes } from '../outcomes.js';
import type { Cause, EntityChange, FlowsChange, Place } from '../records.js';
import type { Tenant } from '../tenant.js';
import { wantedFlows } from './flows.js';
import { placementOf } from './places.js';
import type { Choice } from './system-rules.js';
import { Systems } from './systems.js';
import { wantedEntity } from './wanted-entity.js';

export interface News {
  subject: Subject;
  causes: Cause[];
}

export interface Changes {
  entities: EntityChange[];
  flows: FlowsChange[];
}

/** Turns subjects into what one tenant should hold for them, and sees to it that their Systems exist. */
export async function resolve(
  news: readonly News[],
  tenant: Tenant,
  outcomes: Outcomes,
  task: Task,
): Promise<Changes> {
  const resolver = new Resolver(tenant, outcomes, task);
  for (const one of news) await resolver.add(one);
  return resolver.changes;
}

interface Claim {
  definition: Definition;
  stands: boolean;
  place?: Place;
}

class Resolver {
  readonly changes: Changes = { entities: [], flows: [] };
  private readonly systems: Systems;
  private readonly answers = new Map<string, Choice>();
  private hasRefreshed = false;

  constructor(
    private readonly tenant: Tenant,
    private readonly outcomes: Outcomes,
    task: Task,
  ) {
    this.systems = new Systems(tenant, task);
  }

  async add({ subject, causes: allCauses }: News): Promise<void> {
    const definitions = this.tenant.definitions.filter(
      ({ name }) => ofKind(saidBy(subject, [name]), 'description').length > 0,
    );
    const [first] = definitions;
    if (!first) return;
    // A cause from no definition of this tenant is put down to one that has the subject.
    const isOwn = ({ definition }: Cause): boolean =>
      this.tenant.definitions.some(({ name }) => name === definition);
    const causes = (allCauses.length > 0 ? allCauses : [{}]).map((cause: Cause) =>
      isOwn(cause) ? cause : { definition: first.name, recheck: cause.recheck },
    );
    // Whoever sends again has often just mapped a System, and expects that to count.
    if (!this.hasRefreshed && causes.some(isAwaited)) {
      await this.systems.refresh();
      this.hasRefreshed = true;
    }
    await this.addEntities(subject, definitions, causes);
    this.addFlows(subject, definitions, causes);
  }

  private async addEntities(subject: Subject, definitions: Definition[], causes: Cause[]): Promise<void> {
    const { ref } = subject;
    const isTable = tablesByPath(subject).has(refKey(ref));
    const stands = ({ rules }: Definition): boolean =>
      !isTable && (ref.type === 'dataset' || rules.processLayer);
    const description = describe(
      saidBy(
        subject,
        definitions.filter(stands).map(({ name }) => name),
      ),
    );

    const claims: Claim[] = [];
    for (const definition of definitions) {
      const place = await this.place(subject, description?.spelling, definition, stands(definition), causes);
      claims.push({ definition, place, stands: stands(definition) });
    }
    for (const alike of groupBy(claims, (claim) => `${claim.stands} ${claim.place?.system.uuid}`).values()) {
      const [{ place, stands: isWanted }] = alike;
      const policies = alike.map(({ definition }) =>
        ref.type === 'dataset' ? policyFor(definition, ref.namespace) : undefined,
      );
      this.changes.entities.push({
        causes,
        subject: subjectId(ref),
        connection: this.tenant.connection,
        ref,
        definitions: alike.map(({ definition }) => definition.name),
        place,
        entity: isWanted && description ? wantedEntity(ref, description) : undefined,
        mayCreate: policies.some((policy) => policy?.entityCreation ?? true),
        mayReplaceDocumentation: policies.every((policy) => policy?.replaceUserDocumentation),
      });
    }
  }

  /** A scope has one writer: the definition that the job's namespace belongs to. */
  private addFlows(subject: Subject, definitions: Definition[], causes: Cause[]): void {
    const stating = definitions.filter(({ name }) => ofKind(saidBy(subject, [name]), 'lineage').length > 0);
    const definition = stating.find((one) => allowsJobNamespace(one, subject.ref.namespace)) ?? stating[0];
    if (!definition) return;
    const { connection } = this.tenant;
    const wanted = wantedFlows(subject, definition);
    this.changes.flows.push({
      causes,
      subject: subjectId(subject.ref),
      connection,
      definition: definition.name,
      ...wanted,
    });
  }

  /** A System is created only for a claim that stands. */
  private async place(
    { ref }: Subject,
    spelling: string | undefined,
    definition: Definition,
    stands: boolean,
    causes: Cause[],
  ): Promise<Place | undefined> {
    const { question, choose, placeIn } = placementOf(definition, ref, spelling);
    if (!stands) return placeIn(choose(await this.systems.all()));

    let choice = this.answers.get(question);
    if (!choice) {
      const { outcome, ...answer } = await this.systems.ensure(choose);
      if (outcome) this.outcomes.count(causes, 'systems', outcome);
      this.answers.set(question, (choice = answer));
    }
    const concerned = causes.filter((cause) => cause.definition === definition.name);
    if (choice.gap) this.outcomes.report(concerned, choice.gap);
    return placeIn(choice);
  }
}
