/** Where the page is scrolled to after its address has changed. */
import { findByKey, keyOf } from './dom.js';
import { Region } from './region.js';

/**
 * Restores the scroll position and the focus for Back and Forward. The browser cannot do so itself, because the content
 * arrives after the navigation.
 */
export class ScrollRestorer {
  private readonly positions = new Map<number, { top: number; focus?: string }>();
  /** The id of the current entry of the browser's history. */
  private entry?: number;

  constructor(private readonly main: HTMLElement) {
    history.scrollRestoration = 'manual';
  }

  /** Called before the content of the previous address is replaced. */
  save(): void {
    if (this.entry !== undefined)
      this.positions.set(this.entry, { top: scrollY, focus: keyOf(document.activeElement) });
  }

  /** A view that is opened anew starts at its top, or at the part marked `data-linked`, which its address points to. */
  async restore(isNewView: boolean): Promise<void> {
    if (typeof history.state !== 'number') history.replaceState(Math.random(), '');
    const entry = history.state as number;
    this.entry = entry;
    if (isNewView) scrollTo(0, 0);
    await Region.allShown();
    // The user has gone on, or has begun to scroll.
    if (entry !== this.entry || (isNewView && scrollY > 0)) return;

    const position = this.positions.get(entry);
    if (position) {
      scrollTo(0, position.top);
      findByKey(this.main, position.focus)?.focus({ preventScroll: true });
    } else if (isNewView) this.main.querySelector('[data-linked]')?.scrollIntoView({ block: 'nearest' });
  }
}
