import { discardInstance, recordedInstances } from './instances.mjs';
import { runnerOf } from './runners/index.mjs';

/**
 * Stops every service that was started from this checkout, and deletes its data.
 *
 * @param {{ log?: (line: string) => void }} [options]
 */
export async function stopServices({ log = () => {} } = {}) {
  const instances = await recordedInstances();
  await Promise.all(instances.map(stopInstance));
  const names = instances.map(({ service }) => service);
  log(names.length > 0 ? `Stopped ${names.join(', ')}` : 'Nothing to stop');
}

export async function stopInstance(instance) {
  await runnerOf(instance).stop(instance);
  await discardInstance(instance);
}
