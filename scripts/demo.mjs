import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { askQuestions } from './demo-questions.mjs';
import { build, CLI, ROOT, run, withServices } from './project.mjs';

const { values: flags } = parseArgs({ options: { kafka: { type: 'boolean' }, keep: { type: 'boolean' } } });
const EVENTS = ['examples/events.json', 'examples/load-orders.json'];
const say = (text) => console.error(`\n${text}`);

await build();
say('Starting Kafka, Redis and a schema registry');
process.exitCode = await withServices(
  async (context) =>
    (await import('./demo-run.mjs')).throughKafka({
      ...context,
      eventFiles: EVENTS.map((file) => join(ROOT, file)),
      say,
      keep: flags.keep,
    }),
  async (env) => {
    if (flags.kafka || flags.keep) return 1;
    say('Until then, here is `tributary preview`: the same stages in one process, with no service.\n');
    const inputs = [...EVENTS, 'examples/compiled-graph.json', '--job', 'examples/job.json'];
    const status = await run(process.execPath, [CLI, 'preview', ...inputs], { env });
    return status || askQuestions(['--input', ...inputs], env);
  },
);
