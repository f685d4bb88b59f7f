import { z } from 'zod';
import { HttpError } from '../http/errors.js';
import { optional } from '../resources/attributes.js';

const threshold = z.number().positive().max(100);
const bound = optional(z.number());

export const scoring = z.object({
  scoreStrategy: z.enum(['PERCENTAGE', 'PERCENTAGE_DEVIATION', 'MINIMUM', 'MAXIMUM', 'DISTANCE', 'EXTERNAL']),
  warningThreshold: threshold,
  successThreshold: threshold,
  scoreLeftValue: bound,
  scoreExpectedValue: bound,
  scoreRightValue: bound,
});

type Scoring = z.infer<typeof scoring>;
type NumericAttribute = Exclude<keyof Scoring, 'scoreStrategy'>;

export function requireConsistentScoring(check: Scoring): void {
  function requireOrder(lower: NumericAttribute, upper: NumericAttribute): void {
    const [low, high] = [check[lower], check[upper]];
    if (low === null || high === null || low > high) {
      throw new HttpError(400, `${lower} (${low}) and ${upper} (${high}) must be given and in that order`);
    }
  }

  requireOrder('warningThreshold', 'successThreshold');
  if (['MINIMUM', 'DISTANCE'].includes(check.scoreStrategy))
    requireOrder('scoreLeftValue', 'scoreExpectedValue');
  if (['MAXIMUM', 'DISTANCE'].includes(check.scoreStrategy))
    requireOrder('scoreExpectedValue', 'scoreRightValue');
}
