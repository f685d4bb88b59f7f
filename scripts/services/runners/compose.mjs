import { run, succeeds } from '../commands.mjs';
import { recordInstance } from '../instances.mjs';
import { COMPOSE_FILE } from '../paths.mjs';

const ENGINE_TIMEOUT_MS = 15_000;

/** A Docker client alone is not enough: it needs the Compose plugin and an engine that answers. */
export async function dockerEngineRuns() {
  const works = (...args) => succeeds(run('docker', args, { timeout: ENGINE_TIMEOUT_MS }));
  return (await works('compose', 'version')) && (await works('info'));
}

// A project for each instance, so that no checkout or run touches another's containers.
const compose = ({ id }, args, env) =>
  run('docker', ['compose', '--file', COMPOSE_FILE, '--project-name', id, ...args], { env });

const outputOf = (instance, args) =>
  compose(instance, args).then(
    ({ stdout }) => stdout.trim(),
    () => '',
  );

export const composeRunner = {
  name: 'Docker Compose',

  async start(service, instance) {
    recordInstance(instance);
    await compose(instance, ['up', '--detach', service.name], {
      [service.composePortVariable]: String(instance.port),
    });
  },

  isRunning: async (instance) => (await outputOf(instance, ['ps', '--quiet', '--status', 'running'])) !== '',

  // A container does not start at all unless its port could be published.
  holdsPort: (service, instance) => composeRunner.isRunning(instance),

  readLog: (instance) => outputOf(instance, ['logs', '--no-color', '--tail', '200']),

  async stop(instance) {
    if (await dockerEngineRuns()) await compose(instance, ['down', '--volumes']);
  },
};
