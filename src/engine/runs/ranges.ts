import { z } from 'zod';

/** A set of whole numbers that mostly come in order, as stretches with both ends included. */
export const Ranges = z.array(z.object({ from: z.number(), to: z.number() }));
export type Ranges = z.infer<typeof Ranges>;

/** Says whether the number is new. */
export function addToRanges(ranges: Ranges, number: number): boolean {
  if (ranges.some(({ from, to }) => from <= number && number <= to)) return false;
  const before = ranges.find(({ to }) => to === number - 1);
  const afterIndex = ranges.findIndex(({ from }) => from === number + 1);
  const [after] = afterIndex < 0 ? [] : ranges.splice(afterIndex, 1);
  const to = after?.to ?? number;
  if (before) before.to = to;
  else ranges.push({ from: number, to });
  return true;
}
