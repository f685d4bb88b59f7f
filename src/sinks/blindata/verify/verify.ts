/** `verify` is a reconcile whose writes are noted and not made. The subjects in doubt pass through the real writers. */
import { Outcomes } from '../../../engine/outcomes.js';
import type { Cause, ResultRecord } from '../../../engine/records.js';
import { survey } from '../../../engine/survey.js';
import { chunks } from '../../../model/collections.js';
import { subjectId } from '../../../model/ref.js';
import { type Report, reportedGaps } from '../../../model/report.js';
import { standingOf, wasEverClaimed } from '../../../model/standing.js';
import type { Subject } from '../../../model/subject.js';
import { SpillMap } from '../../../runtime/spill-map.js';
import { inBatches, progressCounter, type Stream, tapped, type Tell } from '../../../runtime/streams.js';
import type { Task } from '../../../runtime/waiting.js';
import { InMemoryBlindata } from '../client/in-memory.js';
import { Differences } from './differences.js';
import { findDoubted } from '../compare/doubted.js';
import { nameOfEnd, ReadOnlyBlindata, ReadOnlyCache } from './read-only.js';
import { findUnattended, type OtherDeployment } from './unattended.js';
import { findMisplaced, releasesOf } from '../misplaced.js';
import { resolve } from '../resolve/resolve.js';
import { Systems } from '../resolve/systems.js';
import type { FlowsChange } from '../tenant/changes.js';
import { parseFlowName } from '../tenant/flow-names.js';
import type { Tenant } from '../tenant/tenant.js';
import { assumeLargeMetricsFit } from '../write/check-plan.js';
import type { DependentContext } from '../write/ends.js';
import { EntitySink } from '../write/entity-sink.js';
import { writeFlows } from '../write/flow-sink.js';
import { writeResults } from '../write/quality-sink.js';

const SUBJECTS_PER_BATCH = 500;

/** The topics `catalog` and `results`. Each call reads one from its start. */
export interface CatalogTopics {
  subjects: () => Stream<Subject>;
  results: (definition: string, cause: Cause) => Stream<ResultRecord[]>;
}

export interface Verification {
  differences: Differences;
  gaps: Report['gaps'];
  otherDeployments: OtherDeployment[];
}

export async function verify(
  topics: CatalogTopics,
  real: Tenant,
  task: Task,
  tell: Tell,
): Promise<Verification> {
  const differences = new Differences();
  const { systems } = new InMemoryBlindata();
  for await (const system of real.blindata(task).systems.list()) systems.put(system.uuid, system);
  const blindata = new ReadOnlyBlindata(real.blindata(task), systems, differences);
  const tenant: Tenant = { ...real, blindata: () => blindata, cache: new ReadOnlyCache(real.cache) };
  const trial = new Trial(topics, tenant, task, tell);

  tell(`Comparing the catalog topic with ${tenant.connection}`);
  const stands = new SpillMap<boolean>();
  const doubted = await trial.findDoubted((subject) =>
    stands.set(
      subjectId(subject.ref),
      tenant.definitions.some(({ name }) => standingOf(subject, name)),
    ),
  );
  if (doubted.size > 0) {
    await trial.writeSubjects(doubted);
    await trial.removeMisplaced();
  }
  await trial.writeResults();

  // An object that a reconcile would change or delete is not left unattended.
  const otherDeployments = await findUnattended(real.blindata(task), tenant, {
    tell,
    stands: (subject) => stands.get(subject),
    async onEntity(entity) {
      if (blindata.touched.has(entity.uuid)) return;
      differences.add({
        kind: 'entity',
        problem: 'unattended',
        name: nameOfEnd(await blindata.placeOf(entity)),
      });
    },
    onFlow({ uuid, name, scope }) {
      if (blindata.touched.has(uuid)) return;
      differences.add({
        kind: 'flow',
        problem: 'unattended',
        name: `${parseFlowName(name)?.label ?? name} (${scope})`,
      });
    },
  });
  return { differences, gaps: trial.gaps(), otherDeployments };
}

/** The steps of a reconcile of all the tenant's definitions, in one process. */
class Trial {
  private readonly outcomes = new Outcomes();
  private readonly entitySink: EntitySink;
  private readonly causes: (Cause & { definition: string })[];
  private readonly context: DependentContext;

  constructor(
    private readonly topics: CatalogTopics,
    private readonly tenant: Tenant,
    task: Task,
    private readonly tell: Tell,
  ) {
    const { outcomes } = this;
    this.entitySink = new EntitySink(tenant);
    this.causes = tenant.definitions.map(({ name }) => ({ definition: name, run: 'verify', recheck: 'all' }));
    this.context = {
      ...task,
      outcomes,
      refuse: ({ causes }, reason) => outcomes.report(causes, reason),
      // All entities are written before any flow or result, and writing one again would give nothing new.
      recheck: () => Promise.resolve(),
      entitiesWritten: () => Promise.resolve(),
    };
  }

  async findDoubted(onSubject: (subject: Subject) => void): Promise<Set<string>> {
    const { tenant, causes, context, tell } = this;
    return new Set(
      await findDoubted(tapped(this.subjects(), onSubject), tenant, causes, { ...context, tell }),
    );
  }

  async writeSubjects(ids: ReadonlySet<string>): Promise<void> {
    const { tenant, context } = this;
    const allFlows = new SpillMap<FlowsChange>();
    const countSubjects = progressCounter(
      this.tell,
      (done) => `Looked closely at ${done} of ${ids.size} subjects`,
    );
    for await (const subjects of inBatches(this.topics.subjects(), SUBJECTS_PER_BATCH)) {
      const changed = subjects
        .filter(({ ref }) => ids.has(subjectId(ref)))
        .map((subject) => ({
          subject,
          causes: this.causes.filter(({ definition }) => wasEverClaimed(subject, definition)),
        }));
      const { entities, flows } = await resolve(changed, tenant, this.outcomes, context);
      await this.entitySink.write(entities, context);
      for (const change of flows) allFlows.add(change.subject, change);
      countSubjects(changed.length);
    }
    const countFlows = progressCounter(
      this.tell,
      (done) => `Looked closely at the flows of ${done} of ${allFlows.size} jobs`,
    );
    for await (const changes of inBatches(allFlows.values(), SUBJECTS_PER_BATCH)) {
      await writeFlows(changes, tenant, context);
      countFlows(changes.length);
    }
    allFlows.clear();
  }

  async removeMisplaced(): Promise<void> {
    const { tenant, context } = this;
    const systems = await new Systems(tenant, context).refresh();
    for (const definition of tenant.definitions) {
      const surveyed = await survey(this.subjects(), definition);
      const removals = await findMisplaced(tenant.blindata(context), tenant, definition, surveyed, systems);
      surveyed.clear();
      const cause = { definition: definition.name, run: 'verify' };
      for (const some of chunks(removals, SUBJECTS_PER_BATCH))
        await this.entitySink.write(releasesOf(some, tenant, definition, cause), context);
    }
  }

  async writeResults(): Promise<void> {
    await assumeLargeMetricsFit(this.tenant);
    const count = progressCounter(this.tell, (done) => `Compared ${done} quality results`);
    for (const cause of this.causes) {
      for await (const results of this.topics.results(cause.definition, cause)) {
        await writeResults(results, this.tenant, this.context);
        count(results.length);
      }
    }
  }

  gaps(): Report['gaps'] {
    return this.outcomes
      .entries([])
      .flatMap(({ entry }) => (entry.type === 'effects' ? reportedGaps(entry.effects) : []));
  }

  private subjects(): Stream<Subject> {
    const count = progressCounter(this.tell, (done) => `Read ${done} subjects from the catalog topic`);
    return tapped(this.topics.subjects(), () => count());
  }
}
