import { loadConfig } from '../../config/load.js';
import { UsageError } from '../../runtime/errors.js';
import { persistently, type Task } from '../../runtime/waiting.js';
import { Pipeline } from '../../stages/pipeline.js';
import { type Role, ROLES } from '../../stages/roles.js';
import { serve } from '../../stages/serve.js';
import type { ConnectedOptions } from '../connect.js';
import { logOf } from '../output.js';
import { stopSignal } from '../signals.js';

/** Within the 30 seconds that Kubernetes gives by default. */
const STOP_TIMEOUT_MS = 20_000;

export async function serveCommand(
  options: ConnectedOptions & { roles?: Role[]; drain?: boolean },
): Promise<void> {
  const task = { log: logOf(options, 'info'), signal: stopSignal() };
  limitStop(task);
  const config = await loadConfig(options.config, process.env, task.log);
  const hasTokens = config.definitions.some(({ token }) => token);
  const { drain = false, roles = ROLES.filter((role) => role !== 'receive' || (hasTokens && !drain)) } =
    options;
  if (roles.includes('receive') && !hasTokens)
    throw new UsageError(`The role receive needs a job with a token (${options.config})`);

  let pipeline: Pipeline | undefined;
  try {
    // Kafka may well start after Tributary does.
    const retryIf = (error: unknown): boolean => !(error instanceof UsageError);
    pipeline = await persistently(() => Pipeline.open(config, task.log), { ...task, retryIf });
    await serve(pipeline, { roles, drain }, task);
  } catch (error) {
    if (error !== task.signal.reason) throw error;
  } finally {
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
