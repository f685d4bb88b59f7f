import { gap } from '../../model/gaps.js';
import { addGap, type Effects, noEffects } from '../../model/report.js';
import type { Book } from './book.js';

const NAMES_BEFORE_WARNING = 25;
const SHAPES_REMEMBERED = 200;

/** Counts new names by their shape, across runs, and warns of each shape that keeps growing. */
export function countNames(book: Book, added: Book['shapes']): Effects {
  const warnings = noEffects();
  for (const { namespace, shape, count: more } of added) {
    const known = book.shapes.find((one) => one.namespace === namespace && one.shape === shape);
    const count = (known?.count ?? 0) + more;
    book.shapes = [...book.shapes.filter((one) => one !== known), { namespace, shape, count }].slice(
      -SHAPES_REMEMBERED,
    );
    if (count >= NAMES_BEFORE_WARNING)
      addGap(warnings, gap('NAMES_MULTIPLYING', namespace, `${count} names so far are like ${shape}`), more);
  }
  return warnings;
}
