/** The stages of `stages.ts` in one process, joined by queues. */
import { MemoryCache } from '../../clients/redis/cache.js';
import { type Definition, type Deployment, localDeployment } from '../../engine/definition.js';
import { latest, Outcomes } from '../../engine/outcomes.js';
import type { LocalContext, LocalSink, Merged, RunTarget } from '../../engine/sink.js';
import { subjectId } from '../../model/ref.js';
import type { Task } from '../../runtime/waiting.js';
import type { Blindata } from './client/blindata.js';
import { InMemoryBlindata } from './client/in-memory.js';
import { type Changes, resolve } from './resolve/resolve.js';
import { mappedSystems } from './resolve/system-rules.js';
import { type TenantStages, TenantTarget } from './target.js';
import type { Tenant } from './tenant/tenant.js';
import type { DependentContext } from './write/ends.js';
import { EntitySink } from './write/entity-sink.js';
import { writeFlows } from './write/flow-sink.js';
import { writeResults } from './write/quality-sink.js';

/** What waits for each stage: on Kafka, its topic. */
type Queues = Merged & Changes;

/** A tenant with its cache in memory. By default Blindata is in memory too. */
export class LocalTenant implements Tenant, LocalSink {
  readonly connection = 'memory';
  readonly cacheKey = 'memory';
  readonly cache = new MemoryCache();
  readonly concurrency = 1;
  readonly uploadRows = 5000;
  readonly systemsRefreshSeconds = Infinity;
  readonly blindata: () => Blindata;
  private readonly entitySink: EntitySink;

  constructor(
    readonly definitions: Definition[],
    blindata: Blindata = new InMemoryBlindata(),
    readonly deployment: Deployment = localDeployment(definitions),
  ) {
    this.blindata = () => blindata;
    this.entitySink = new EntitySink(this);
  }

  async write(waiting: Partial<Queues>, { recheck, outcomes, ...task }: LocalContext): Promise<void> {
    const queues: Queues = { changed: [], entities: [], flows: [], results: [], ...waiting };
    const take = <Stage extends keyof Queues>(stage: Stage): Queues[Stage] => {
      const taken = queues[stage];
      queues[stage] = [];
      return taken;
    };
    const context: DependentContext = {
      ...task,
      outcomes,
      refuse: ({ causes }, reason) => outcomes.report(causes, reason),
      recheck: (subjects, what) => {
        const { changed, results } = recheck(subjects, what);
        queues.changed = queues.changed.concat(changed);
        queues.results = queues.results.concat(results);
        return Promise.resolve();
      },
      entitiesWritten: async () => {
        const changed = latest(take('changed'), ({ subject }) => subjectId(subject.ref));
        const { entities, flows } = await resolve(changed, this, outcomes, task);
        queues.flows = queues.flows.concat(flows);
        await this.entitySink.write(take('entities').concat(entities), context);
      },
    };
    while (Object.values(queues).some((queue: unknown[]) => queue.length > 0)) {
      await context.entitiesWritten();
      await writeFlows(take('flows'), this, context);
      await writeResults(take('results'), this, context);
    }
  }

  target(definition: Definition, task: Task, context: (outcomes: Outcomes) => LocalContext): RunTarget {
    const stages: TenantStages = {
      entitiesWritten: () => Promise.resolve(),
      flushed: () => Promise.resolve(),
      writeEntities: (entities, outcomes) => this.write({ entities }, context(outcomes)),
      writeResults: (results, outcomes) => this.write({ results }, context(outcomes)),
    };
    return new TenantTarget(this, definition, stages, task);
  }
}

/** A dry run reads nothing from Blindata, and takes it on trust that the Systems which mappings name are there. */
export function assumedTenant(definition: Definition): InMemoryBlindata {
  const blindata = new InMemoryBlindata();
  for (const system of mappedSystems(definition)) blindata.systems.put(system.uuid, system);
  return blindata;
}

export function dryRunTenant(definition: Definition): LocalTenant {
  return new LocalTenant([definition], assumedTenant(definition));
}
