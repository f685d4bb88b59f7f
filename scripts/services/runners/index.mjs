// A runner has: name, start(service, instance, log), isRunning(instance), holdsPort(service, instance),
// readLog(instance) and stop(instance).
import { composeRunner, dockerEngineRuns } from './compose.mjs';
import { localRunner } from './local.mjs';

export const chooseRunner = async () => ((await dockerEngineRuns()) ? composeRunner : localRunner);

export const runnerOf = (instance) => (instance.runner === composeRunner.name ? composeRunner : localRunner);
