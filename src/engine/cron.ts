import { Cron } from 'croner';
import { z } from 'zod';

/** Only tells times: with no function given, it sets no timer. */
export function cronOf(expression: string, timezone = 'UTC'): Cron {
  return new Cron(expression, { timezone });
}

function problemWith(make: () => Cron): string | undefined {
  try {
    return make().nextRun() ? undefined : 'it never comes true';
  } catch (error) {
    return (error as Error).message.replace(/^Cron\w*: /, '');
  }
}

export const Schedule = z
  .string()
  .trim()
  .refine((expression) => !problemWith(() => cronOf(expression)), {
    error: ({ input }) => `must be a cron expression: ${problemWith(() => cronOf(String(input)))}`,
  });

export const TimeZone = z
  .string()
  .trim()
  .refine(
    (zone) => zone && !problemWith(() => cronOf('0 0 * * *', zone)),
    'must be a time zone such as Europe/Rome',
  );
