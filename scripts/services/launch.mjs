import { ANY_PORT, freePort } from './addresses.mjs';
import { succeeds } from './commands.mjs';
import { failureWithOutput } from './errors.mjs';
import { createInstance } from './instances.mjs';
import { runnerOf } from './runners/index.mjs';
import { stopInstance } from './stop.mjs';
import { waitUntil } from './wait.mjs';

const START_TIMEOUT_SECONDS = 180;
const PORT_TAKEN =
  /address already in use|already allocated|already bound|ports are not available|seems to be in use/i;

/** Starts one service and returns its instance once it answers. A failure leaves nothing behind. */
export async function launch(service, { runner, log }, preferredPort = service.preferredPort) {
  const port = await freePort(preferredPort);
  const instance = await createInstance({ service: service.name, runner: runner.name, port });
  try {
    log(`Starting ${service.title} (${runner.name})`);
    await runner.start(service, instance, log);
    await untilAnswering(service, instance);
    return instance;
  } catch (error) {
    // A start elsewhere may have found the same port free, and bound it first.
    const lostPort = PORT_TAKEN.test(error.message) || PORT_TAKEN.test(await runner.readLog(instance));
    await stopInstance(instance);
    if (lostPort && preferredPort !== ANY_PORT) return launch(service, { runner, log }, ANY_PORT);
    throw error;
  }
}

export async function untilAnswering(service, instance) {
  const runner = runnerOf(instance);
  const failure = async (what) =>
    failureWithOutput(`${service.title} ${what}. Its log ends:`, await runner.readLog(instance));

  const answered = await waitUntil(async () => {
    if (!(await runner.isRunning(instance))) throw await failure('stopped while starting');
    if (!(await runner.holdsPort(service, instance))) return false;
    return succeeds(service.probe(service.addressAt(instance.port)));
  }, START_TIMEOUT_SECONDS * 1000);
  if (!answered) throw await failure(`did not answer within ${START_TIMEOUT_SECONDS} seconds`);
}
