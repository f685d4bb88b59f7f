#!/usr/bin/env node
import { CommanderError } from 'commander';
import { EXIT } from '../app/cli/output.js';
import { program } from './program.js';
import { optimizeOnlyHotCode } from '../runtime/compiler-tuning.js';
import { messageOf, UsageError } from '../runtime/errors.js';

optimizeOnlyHotCode();

// Piping into `head` is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  await program().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.usage;
  } else {
    process.stderr.write(`${error instanceof UsageError ? error.message : messageOf(error)}\n`);
    process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.error;
  }
}
