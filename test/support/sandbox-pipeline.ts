import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { MemoryCache } from '../../src/clients/redis/cache.js';
import { decideAndCarryOut } from '../../src/engine/runs/decide.js';
import { InMemoryBlindata } from '../../src/sinks/blindata/client/in-memory.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { definitionOf, plain, task } from './catalog.js';
import { bytesOf } from './events.js';
import { differencesOf } from './sites.js';
import { clientOf, sandboxTenant } from './tenant.js';

/** The stages in this process, writing to a sandbox through a client of their own. */
export async function sandboxPipeline(rules = {}, ownTask = task) {
  const tenant = await sandboxTenant();
  const definition = definitionOf(rules);
  const pipeline = new LocalPipeline([definition], clientOf(tenant.sandbox.url, {}, ownTask));
  pipeline.tenant.concurrency = 8;
  pipeline.tenant.uploadRows = 500;

  const reconciled = async (local) => {
    const context = local.context(definition, ownTask);
    const run = crypto.randomUUID();
    await context.append({ type: 'open', run, kind: 'reconcile' });
    await decideAndCarryOut(run, context);
    return local.close(definition, run);
  };
  return {
    ...tenant,
    run: (...events) =>
      pipeline.run(
        definition,
        events.map((event) => ({ bytes: bytesOf(event), sentAt: Date.now(), origin: 'test' })),
        ownTask,
      ),
    reconcile: () => reconciled(pipeline),
    /** The copy of the tenant that a preview against it starts from. */
    copied: async () => plain(await readCatalog(await InMemoryBlindata.copyOf(clientOf(tenant.sandbox.url)))),
    /** What `verify` lists, with the write cache and then with none. */
    async verified() {
      const uncached = { ...pipeline.tenant, cache: new MemoryCache() };
      return [
        ...(await differencesOf(pipeline)),
        ...(await differencesOf({ subjects: pipeline.subjects, tenant: uncached })),
      ];
    },
  };
}
