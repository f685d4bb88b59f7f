import { hash } from 'node:crypto';
import type { LineageEvent } from './event.js';
import { isObject, textAt } from '../../../model/json.js';
import { mayChangeTables } from '../../../sql/table-changes.js';
import { FACETS_READ, type FacetName } from './facets.js';
import type { QualityRules } from './quality.js';

const ALL_QUALITY: QualityRules = { enabled: true, metricsEnabled: true };

/**
 * A digest of all that `factsOf` reads of an event, apart from its time and its run. Two events that
 * share it state the same contents and have the same gaps, whatever else a producer puts in them.
 */
export function fingerprintOf(event: LineageEvent, quality: QualityRules = ALL_QUALITY): string {
  const walk = new Walk(quality);
  walk.value(event.kind);
  walk.value(event.producer);
  if (event.kind === 'dataset') {
    walk.dataset(event.dataset);
    return walk.digest();
  }
  const { job, facets, run, inputs, outputs } = event;
  walk.value([job.namespace, job.name, run !== undefined]);
  walk.facets(facets);
  walk.facets(run?.facets);
  walk.datasets(inputs);
  walk.datasets(outputs);
  // The START and the COMPLETE of a run usually say the same, but a failure is a fact of its own.
  const hasFailed = run?.state === 'FAIL' || run?.state === 'ABORT';
  // A DROP or a rename in the SQL counts only when the run completes.
  const hasDdl = mayChangeTables(textAt(facets, 'sql', 'query') ?? '');
  walk.value(hasFailed || hasDdl || walk.dependsOnState ? run?.state : undefined);
  return walk.digest();
}

/** A drop or a rename counts only when its run completes. These changes say the same in every event. */
function keepsTable(lifecycle: unknown): boolean {
  return ['CREATE', 'OVERWRITE', 'TRUNCATE', 'ALTER'].includes(
    textAt(lifecycle, 'lifecycleStateChange') ?? '',
  );
}

/** Each is above every byte that text is written as, apart from the two that follow `WIDE`. */
const MARK = { WIDE: 0x80, TEXT_END: 0x81, LIST: 0x82, OBJECT: 0x83, END: 0x84, OTHER: 0x85, LONG: 0x86 };
const LONGEST_COPIED_TEXT = 1024;
const SCRATCH_BYTES = 64 * 1024;
/** Has room for one more text past `SCRATCH_BYTES`, at which its digest takes the place of its content. */
const scratch = Buffer.alloc(SCRATCH_BYTES + 4 * LONGEST_COPIED_TEXT);

/** Spells values out so that no two read alike. `JSON.stringify` would take as long as parsing did. */
class Walk {
  dependsOnState = false;
  private length = 0;

  constructor(private readonly quality: QualityRules) {}

  digest(): string {
    return hash('sha256', scratch.subarray(0, this.length), 'base64url');
  }

  datasets(list: unknown): void {
    if (!Array.isArray(list)) return this.value(list);
    this.mark(MARK.LIST);
    for (const dataset of list) this.dataset(dataset);
    this.mark(MARK.END);
  }

  dataset(dataset: unknown): void {
    const { namespace, name, facets, inputFacets, outputFacets } = isObject(dataset) ? dataset : {};
    this.value(namespace);
    this.value(name);
    this.facets(facets);
    this.facets(inputFacets);
    this.facets(outputFacets);
  }

  facets(sent: unknown): void {
    const facets = sent ?? {};
    if (!isObject(facets)) return this.value(facets);
    this.mark(MARK.OBJECT);
    for (const name in facets) {
      if (!Object.hasOwn(FACETS_READ, name)) continue;
      const facet = facets[name];
      const read = FACETS_READ[name as FacetName];
      if (read === 'assertions' && !this.quality.enabled) continue;
      if (read === 'metrics' && !(this.quality.enabled && this.quality.metricsEnabled)) continue;
      this.dependsOnState ||=
        read === 'assertions' || read === 'metrics' || (read === 'lifecycle' && !keepsTable(facet));
      this.text(name);
      if (!isObject(facet)) this.value(facet);
      else if (read === 'job only') this.value({ _deleted: facet._deleted, job: facet.job });
      else if (typeof read === 'function') this.value([facet._deleted, read(facet)]);
      else this.object(facet, true);
    }
    this.mark(MARK.END);
  }

  value(value: unknown): void {
    if (typeof value === 'string') return this.text(value);
    if (isObject(value)) return this.object(value, false);
    if (!Array.isArray(value)) {
      this.mark(MARK.OTHER);
      return this.text(String(value));
    }
    this.mark(MARK.LIST);
    for (const item of value) this.value(item);
    this.mark(MARK.END);
  }

  private object(object: Record<string, unknown>, isFacet: boolean): void {
    this.mark(MARK.OBJECT);
    for (const key in object) {
      if (isFacet && (key === '_producer' || key === '_schemaURL')) continue;
      this.text(key);
      this.value(object[key]);
    }
    this.mark(MARK.END);
  }

  private text(text: string): void {
    if (text.length > LONGEST_COPIED_TEXT) {
      this.mark(MARK.LONG);
      return this.text(hash('sha256', Buffer.from(text, 'utf16le')));
    }
    let at = this.length;
    for (let index = 0; index < text.length; index += 1) {
      const unit = text.charCodeAt(index);
      if (unit >= MARK.WIDE) {
        scratch[at++] = MARK.WIDE;
        scratch[at++] = unit >> 8;
      }
      scratch[at++] = unit;
    }
    this.length = at;
    this.mark(MARK.TEXT_END);
  }

  private mark(mark: number): void {
    scratch[this.length++] = mark;
    if (this.length >= SCRATCH_BYTES) this.length = scratch.write(this.digest());
  }
}
