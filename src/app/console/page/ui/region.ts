import { here } from './address.js';
import { type Child, h, refill } from './dom.js';

const regions = new Set<Region<unknown>>();

/** A part of the page that shows one answer: first as loading, then as content or an error, and kept current. */
export class Region<T> {
  readonly element = h('div', { class: 'region', 'aria-busy': true }, h('p', 'loading', 'Loading…'));
  private shown?: string;
  private asked = 0;
  private loading?: Promise<void>;
  // oxlint-disable-next-line no-unused-private-class-members -- a static method reads it
  private loadedFor = '';

  /** `parameters` names the parameters of the address that `load` reads. The region reloads when one changes. */
  constructor(
    private readonly load: () => Promise<T>,
    private readonly render: (answer: T) => Child,
    private readonly parameters: readonly string[] = [],
  ) {
    regions.add(this as Region<unknown>);
    void this.reload();
  }

  static refreshAll(): void {
    for (const region of regions) if (region.element.isConnected && !region.loading) void region.reload(true);
  }

  static followAddress(): void {
    for (const region of regions)
      if (region.element.isConnected && region.loadedFor !== region.addressed()) void region.reload();
  }

  /** Waits until every region is shown, including the regions that others create. */
  static async allShown(): Promise<void> {
    const pending = (): Promise<void>[] => [...regions].flatMap(({ loading }) => loading ?? []);
    while (pending().length > 0) await Promise.all(pending());
  }

  /** Called when the user leaves a view, so that answers which are still to come are dropped. */
  static abandonAll(): void {
    for (const region of regions) region.asked += 1;
    regions.clear();
  }

  /** If a reload in the background fails, the last answer stays, and the page's banner reports the failure. */
  reload(isBackground = false): Promise<void> {
    const turn = (this.asked += 1);
    this.loadedFor = this.addressed();
    if (!isBackground) this.element.ariaBusy = 'true';
    this.loading = this.show(turn, isBackground).then(() => {
      if (turn !== this.asked) return;
      this.loading = undefined;
      this.element.ariaBusy = 'false';
    });
    return this.loading;
  }

  private addressed(): string {
    const { parameters } = here();
    return JSON.stringify(this.parameters.map((name) => parameters.getAll(name)));
  }

  private async show(turn: number, isBackground: boolean): Promise<void> {
    try {
      const answer = await this.load();
      const json = JSON.stringify(answer);
      if (turn !== this.asked || (isBackground && json === this.shown)) return;
      refill(this.element, this.render(answer));
      this.shown = json;
    } catch (error) {
      if (turn === this.asked && !isBackground) this.fail(error as Error);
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
