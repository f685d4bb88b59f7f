import { checkGivenAddress, givenAddress } from './addresses.mjs';
import { SERVICES } from './catalog/index.mjs';
import { combinedFailure } from './errors.mjs';
import { disownInstance, recordedInstances } from './instances.mjs';
import { launch, untilAnswering } from './launch.mjs';
import { isAlive } from './processes.mjs';
import { chooseRunner, runnerOf } from './runners/index.mjs';
import { stopInstance } from './stop.mjs';

/**
 * Provides Kafka, Redis and a schema registry, and resolves when each answers. `stop` stops only what this
 * call started. With `leaveRunning`, the caller will not stop them, so others may use them.
 *
 * @param {{ log?: (line: string) => void, leaveRunning?: boolean }} [options]
 * @returns {Promise<{ env: Record<string, string>, stop: () => Promise<void> }>}
 */
export async function startServices({ log = () => {}, leaveRunning = false } = {}) {
  // First, so that a mistyped address is reported before anything is downloaded.
  await allFinished(SERVICES.filter(givenAddress).map(checkGivenAddress));

  const started = [];
  const stop = async () => void (await allFinished(started.splice(0).map(stopInstance)));
  let chosenRunner;

  async function provide(service) {
    let instance = await findReusable(service);
    if (instance) {
      log(`Reusing ${service.title} (${instance.runner})`);
      await untilAnswering(service, instance);
    } else {
      chosenRunner ??= chooseRunner();
      instance = await launch(service, { runner: await chosenRunner, log });
      started.push(instance);
    }
    return service.addressAt(instance.port);
  }

  try {
    const entries = await allFinished(
      SERVICES.map(async (service) => [service.variable, givenAddress(service) ?? (await provide(service))]),
    );
    if (leaveRunning) started.forEach(disownInstance);
    return { env: Object.fromEntries(entries), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Also clears away what a reboot or a kill left behind. */
async function findReusable(service) {
  for (const instance of await recordedInstances()) {
    if (instance.service !== service.name || isInUseElsewhere(instance)) continue;
    if (await runnerOf(instance).isRunning(instance)) return instance;
    await stopInstance(instance);
  }
}

// Its owner would stop it in the middle of our work.
const isInUseElsewhere = ({ ownerPid }) => ownerPid && ownerPid !== process.pid && isAlive(ownerPid);

/** Unlike `Promise.all`, waits for the rest after a failure, so that nothing starts after the clean-up. */
async function allFinished(promises) {
  const results = await Promise.allSettled(promises);
  const errors = results.filter(({ status }) => status === 'rejected').map(({ reason }) => reason);
  if (errors.length > 0) throw combinedFailure(errors);
  return results.map(({ value }) => value);
}
