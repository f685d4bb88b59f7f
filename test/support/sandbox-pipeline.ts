import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { reconcile } from '../../src/engine/runs/decide.js';
import { subjectId } from '../../src/model/ref.js';
import { InMemoryBlindata } from '../../src/sinks/blindata/client/in-memory.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { definitionOf, plain, task } from './catalog.js';
import { bytesOf } from './events.js';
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
    const cause = { definition: definition.name, run: crypto.randomUUID() };
    await context.append({ type: 'open', run: cause.run, kind: 'reconcile' });
    await reconcile(cause, context);
    return local.close(definition, cause.run);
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
    /** A copy of the tenant before and after a reconcile, which is what `verify` compares. */
    async verified() {
      const copy = await InMemoryBlindata.copyOf(clientOf(tenant.sandbox.url));
      const before = plain(await readCatalog(copy));
      const local = new LocalPipeline([definition], copy);
      for (const { subject } of pipeline.subjects.values())
        local.subjects.set(subjectId(subject.ref), { subject });
      await reconciled(local);
      return { before, after: plain(await readCatalog(copy)) };
    },
  };
}
