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

/** A name as someone has typed or pasted it, to be looked for outside the catalog. Quotes and case do not count. */
export class PastedName {
  private readonly parts: string[];

  constructor(text: string) {
    // A URL may have another scheme and more partition folders than the name that is recorded.
    const name = plainName(text)
      .replace(/[\w:+-]{1,32}:\/\//, '')
      .replace(/\/[^/=]+=[^/]*/g, '');
    this.parts = partsOf(name).slice(0, MOST_PARTS);
  }

  /** Whether each of its parts occurs in one of the texts. */
  readonly occursIn = (...texts: string[]): boolean => {
    const text = texts.join('\n').toLowerCase();
    return this.parts.length > 0 && this.parts.every((part) => text.includes(part));
  };

  /** Whether it names this table or job, and not only something whose name is similar. */
  names({ namespace, name }: Ref): boolean {
    return this.occursIn(namespace, name) && endsIn(partsOf(`${namespace} ${name}`), this.parts);
  }

  /** Whether it differs from the name at most in dates and ids. */
  hasShapeOf({ namespace, name }: Ref): boolean {
    const shapes = (parts: string[]): string[] => parts.map((part) => shapeOf(part) ?? part);
    const own = shapes(this.parts);
    return own.some((part) => part.includes('*')) && endsIn(shapes(partsOf(`${namespace} ${name}`)), own);
  }
}

function endsIn(whole: string[], parts: string[]): boolean {
  return whole.at(-1) === parts.at(-1) && parts.every((part) => whole.includes(part));
}
