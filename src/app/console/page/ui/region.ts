import { type Child, h, refill } from './dom.js';

const regions = new Set<Region<unknown>>();

/** A part of the page that shows one answer: first as loading, then as content or an error, and kept current. */
export class Region<T> {
  readonly element = h('div', { class: 'region', 'aria-busy': true }, h('p', 'loading', 'Loading…'));
  private shown?: string;
  private asked = 0;
  private isWaiting = false;

  constructor(
    private readonly load: () => Promise<T>,
    private readonly render: (answer: T) => Child,
  ) {
    regions.add(this as Region<unknown>);
    void this.reload();
  }

  static refreshAll(): void {
    for (const region of regions) if (!region.isWaiting) void region.reload(true);
  }

  /** Called when the user leaves a view, so that answers which are still to come are dropped. */
  static abandonAll(): void {
    for (const region of regions) region.asked += 1;
    regions.clear();
  }

  /** If a reload in the background fails, the last answer stays, and the page's banner reports the failure. */
  async reload(isBackground = false): Promise<void> {
    const turn = (this.asked += 1);
    this.isWaiting = true;
    if (!isBackground) this.element.ariaBusy = 'true';
    try {
      const answer = await this.load();
      const json = JSON.stringify(answer);
      if (turn !== this.asked || (isBackground && json === this.shown)) return;
      refill(this.element, this.render(answer));
      this.shown = json;
    } catch (error) {
      if (turn === this.asked && !isBackground) this.fail(error as Error);
    } finally {
      if (turn === this.asked) [this.isWaiting, this.element.ariaBusy] = [false, 'false'];
    }
  }

  private fail({ message }: Error): void {
    this.shown = undefined;
    const again = h(
      'button',
      { class: 'button', 'data-key': 'again', click: () => void this.reload() },
      'Try again',
    );
    refill(this.element, h('div', { class: 'empty failure', role: 'alert' }, h('p', {}, message), again));
  }
}

export function region<T>(load: () => Promise<T>, render: (answer: T) => Child): HTMLElement {
  return new Region(load, render).element;
}
