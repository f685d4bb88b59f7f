import { Monitor } from '../../../engine/monitor/monitor.js';
import { Pipeline } from '../../../engine/pipeline.js';
import { type Role, ROLES } from '../../../engine/plugin.js';
import { UsageError } from '../../../runtime/errors.js';
import { retry, type Task } from '../../../runtime/waiting.js';
import { type Config, loadConfig } from '../../config/load.js';
import { serve } from '../run-roles.js';
import type { ConnectedOptions } from '../connect.js';
import { logOf, stopSignal } from '../output.js';

/** Within the 30 seconds that Kubernetes gives by default. */
const STOP_TIMEOUT_MS = 20_000;

/** The roles that feed the pipeline, each with the key of a job that gives it work. */
const FEEDERS: Partial<Record<Role, 'token' | 'schedule'>> = { receive: 'token', crawl: 'schedule' };

export async function serveCommand(
  options: ConnectedOptions & { roles?: Role[]; drain?: boolean },
): Promise<void> {
  const task = { log: logOf(options, 'info'), signal: stopSignal() };
  limitStop(task);
  const config = await loadConfig(options.config, process.env, task.log);
  const { drain = false } = options;
  const isIdle = (role: Role): boolean => {
    if (role === 'export') return config.destinations.length === 0;
    return role in FEEDERS && !config.sources.some(({ services }) => services[role]);
  };
  const wanted = options.roles ?? ROLES.filter((role) => !isIdle(role) && !(drain && FEEDERS[role]));
  // Several processes may share a machine and a configuration, and only one can have the console's port.
  const hasConsole = !drain && (options.roles ?? config.console) !== undefined;
  const roles = wanted.filter((role) => role !== 'console' || hasConsole);
  const idle = roles.find(isIdle);
  const need = idle && (FEEDERS[idle] ? `a job with a ${FEEDERS[idle]}` : 'a destination');
  if (idle) throw new UsageError(`The role ${idle} needs ${need} (${options.config})`);
  for (const component of [...config.sources, ...config.sinks]) await component.prepare?.(roles);

  const monitor = await Monitor.start(config, task);
  let pipeline: Pipeline<Config> | undefined;
  try {
    // Kafka may well start after Tributary does.
    const retryIf = (error: unknown): boolean => !(error instanceof UsageError);
    pipeline = await retry(() => Pipeline.open(config, task.log), { ...task, retryIf });
    await serve(pipeline, { roles, drain, monitor }, task);
  } catch (error) {
    if (error !== task.signal.reason) throw error;
  } finally {
    await monitor.close();
    await pipeline?.close();
  }
}

/** An offset moves only after its work, so leaving in the middle of a call loses nothing. */
function limitStop({ signal, log }: Task): void {
  signal.addEventListener('abort', () => {
    log.info('Stopping once the calls under way have finished');
    setTimeout(() => {
      log.warn('Stopped without waiting any longer for an outside system');
      process.exit();
    }, STOP_TIMEOUT_MS).unref();
  });
}
