import { loadConfig } from '../../config/load.js';
import { UsageError } from '../../runtime/errors.js';
import { persistently } from '../../runtime/waiting.js';
import { Pipeline } from '../../stages/pipeline.js';
import { type Role, ROLES } from '../../stages/roles.js';
import { serve } from '../../stages/serve.js';
import type { ConnectedOptions } from '../connect.js';
import { logOf } from '../output.js';
import { stopSignal } from '../signals.js';

export async function serveCommand(
  options: ConnectedOptions & { roles?: Role[]; drain?: boolean },
): Promise<void> {
  const { roles = ROLES, drain = false } = options;
  const task = { log: logOf(options, 'info'), signal: stopSignal() };
  const config = await loadConfig(options.config, process.env, task.log);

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
