import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { build, CLI, ROOT, run, thenCleanUp } from './project.mjs';
import { isolatedGoogleEnv, ServicesUnavailable, startServices } from './services/index.mjs';

const { values: flags } = parseArgs({ options: { kafka: { type: 'boolean' } } });
const EVENTS = 'examples/events.json';
const say = (text) => console.error(`\n${text}`);

await build();
say('Starting Kafka, Redis and a schema registry');
const services = await startServices({ log: console.error }).catch((error) => {
  if (!(error instanceof ServicesUnavailable)) throw error;
  say(error.message);
});

if (services) {
  const { throughKafka } = await import('./demo-run.mjs');
  const env = { ...process.env, ...isolatedGoogleEnv(), ...services.env };
  const cleanUps = [services.stop];
  process.exitCode = await thenCleanUp(
    () => throughKafka({ eventFile: join(ROOT, EVENTS), env, say, onExit: (step) => cleanUps.unshift(step) }),
    async () => {
      for (const step of cleanUps) await step();
    },
  );
} else if (flags.kafka) {
  process.exitCode = 1;
} else {
  say('Without them, here is `tributary preview`: the same stages in one process.\n');
  const env = { ...process.env, ...isolatedGoogleEnv() };
  process.exitCode = await run(process.execPath, [CLI, 'preview', EVENTS, '--job', 'examples/job.json'], {
    env,
  });
}
