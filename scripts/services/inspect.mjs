import { givenAddress } from './addresses.mjs';
import { SERVICES } from './catalog/index.mjs';
import { succeeds } from './commands.mjs';
import { recordedInstances } from './instances.mjs';
import { runnerOf } from './runners/index.mjs';

/** Where each service is, if anywhere, and whether it answers. Changes nothing. */
export const inspectServices = () => Promise.all(SERVICES.map(inspect));

async function inspect(service) {
  const { title, variable } = service;
  const { address, source } = (await locate(service)) ?? {};
  const answers = address !== undefined && (await succeeds(service.probe(address)));
  return { title, variable, address, source, answers };
}

async function locate(service) {
  const given = givenAddress(service);
  if (given) return { address: given, source: `from ${service.variable}` };

  const instances = (await recordedInstances()).filter((instance) => instance.service === service.name);
  // Those without an owner come first: they will outlast the others.
  for (const instance of instances.sort((a, b) => (a.ownerPid ?? 0) - (b.ownerPid ?? 0))) {
    if (await runnerOf(instance).isRunning(instance)) {
      return { address: service.addressAt(instance.port), source: instance.runner };
    }
  }
}
