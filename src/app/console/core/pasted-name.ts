import { plainName } from '../../../model/graph/find.js';
import { shapeOf } from '../../../model/names/noise.js';
import type { Ref } from '../../../model/ref.js';

const MOST_PARTS = 16;

function partsOf(name: string): string[] {
  return name
    .normalize()
    .toLowerCase()
    .split(/[\s./:`"'[\]]+/)
    .filter(Boolean);
}

function shapesOf(parts: string[]): string[] {
  return parts.map((part) => shapeOf(part) ?? part);
}

/** A name as someone has typed or pasted it, to be looked for outside the catalog. Quotes and case do not count. */
export class PastedName {
  /** The parts of the text as a table's name, and as it was typed, since a job's name may have brackets or quotes. */
  private readonly readings: string[][];
  /** The readings that have a date or an id, with those blanked. */
  private readonly shapes: string[][];

  constructor(text: string) {
    // A URL may have another scheme and more partition folders than the name that is recorded.
    const name = plainName(text)
      .replace(/[\w:+-]{1,32}:\/\//, '')
      .replace(/\/[^/=]+=[^/]*/g, '');
    this.readings = [name, text]
      .map((one) => partsOf(one).slice(-MOST_PARTS))
      .filter((parts) => parts.length > 0);
    this.shapes = this.readings.map(shapesOf).filter((parts) => parts.some((part) => part.includes('*')));
  }

  /** Whether each of its parts occurs in one of the texts. */
  readonly occursIn = (...texts: string[]): boolean => {
    const text = texts.join('\n').toLowerCase();
    return this.readings.some((parts) => parts.every((part) => text.includes(part)));
  };

  /** Whether it names this table or job, and not only something whose name is similar. */
  names({ namespace, name }: Ref): boolean {
    return (
      this.occursIn(namespace, name) &&
      this.readings.some((parts) => endsIn(partsOf(`${namespace} ${name}`), parts))
    );
  }

  /** Whether it differs from the name at most in dates and ids. */
  hasShapeOf({ namespace, name }: Ref): boolean {
    return this.shapes.some((parts) => endsIn(shapesOf(partsOf(`${namespace} ${name}`)), parts));
  }
}

function endsIn(whole: string[], parts: string[]): boolean {
  return whole.at(-1) === parts.at(-1) && parts.every((part) => whole.includes(part));
}
