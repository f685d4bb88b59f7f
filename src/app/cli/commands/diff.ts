import type { Command } from 'commander';
import { diffOf, requireAccepted } from '../../diff/diff.js';
import type { Diff } from '../../diff/result.js';
import { markdownLines, textLines } from '../../diff/wording.js';
import { diffJobs, readSides } from '../diff-inputs.js';
import { type Estate, type EstateOptions, estateOfInputs, tellWhatIsMissing, withEstate } from '../estate.js';
import { readInputs } from '../inputs.js';
import { EXIT, logOf, print } from '../output.js';
import { readGivenSchemas, tellUnusedSchemas } from '../schemas.js';

interface DiffOptions extends EstateOptions {
  base: string;
  head: string;
  markdown?: boolean;
  sensitiveTags?: string[];
}

export async function diff(options: DiffOptions, command: Command): Promise<void> {
  const task = { log: logOf(options), signal: new AbortController().signal };
  const jobs = await diffJobs(options.job, task.log);
  const sides = await readSides(options.base, options.head);
  const others = await readInputs(options.input ?? []);
  const schemas = await readGivenSchemas(options, [sides.base, sides.head, ...others]);
  const question = {
    ...sides,
    others,
    jobs,
    schemas,
    sensitiveTags: options.sensitiveTags,
    task,
    onRun: tellWhatIsMissing,
  };

  const answer = async (context: Diff['context'], estate?: Estate): Promise<void> => {
    const result: Diff = { ...(await diffOf(question, estate)), context };
    tellUnusedSchemas(schemas);
    print(options, result, () => (options.markdown ? markdownLines(result) : textLines(result)));
    if (result.breaks.length > 0) process.exitCode = EXIT.error;
  };
  if (others.length > 0) {
    const { estate, runs } = await estateOfInputs(others, jobs, undefined, task);
    runs.filter(({ report }) => report.events.rejected > 0).forEach(requireAccepted);
    await answer('FILES', estate);
  }
  // A tributary.yaml that merely lies in the folder must not make a check wait for Kafka.
  else if (command.getOptionValueSource('config') === 'default') await answer('NONE');
  else {
    const { config, logLevel } = options;
    await withEstate({ config, logLevel }, (estate) => answer('DEPLOYMENT', estate));
  }
}
