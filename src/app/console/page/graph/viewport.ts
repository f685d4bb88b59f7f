import type { Point } from '@dagrejs/dagre';
import { h } from '../ui/dom.js';
import type { Box } from './layout.js';

const MARGIN = 16;
const SCALES = { least: 0.1, legibleOnPhone: 0.55, legible: 0.72, fitted: 1.1, most: 2 };
/** A phone's screen is narrower than this. It is held closer, and two tables fit on it only at a smaller scale. */
const PHONE_WIDTH = 500;
const KEY_STEP = 60;
/** A pointer that moves fewer pixels than this makes a click. */
const DRAG_THRESHOLD = 4;
const ARROWS: Partial<Record<string, [number, number]>> = {
  ArrowLeft: [1, 0],
  ArrowRight: [-1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

const within = (value: number, least: number, most: number): number => Math.min(most, Math.max(least, value));

/** The point between the first two pointers, and their distance. */
function gestureOf([first = { x: 0, y: 0 }, second = first]: Point[]): Point & { spread: number } {
  return {
    x: (first.x + second.x) / 2,
    y: (first.y + second.y) / 2,
    spread: Math.hypot(first.x - second.x, first.y - second.y),
  };
}

/** A window on a drawing, which is moved and zoomed with the mouse, the fingers or the keys. */
export class Viewport {
  readonly stage = h('div', 'stage');
  readonly element = h(
    'div',
    {
      class: 'viewport',
      tabindex: 0,
      'data-key': 'viewport',
      role: 'group',
      'aria-label': 'Lineage graph. Arrow keys move it; plus and minus zoom.',
    },
    this.stage,
  );
  private x = 0;
  private y = 0;
  private scale = 1;
  /** The pointers that are down, each with its last position. */
  private readonly pointers = new Map<number, Point>();
  private isDragging = false;

  constructor() {
    this.element.addEventListener('pointerdown', (event) => this.press(event));
    this.element.addEventListener('pointermove', (event) => this.follow(event));
    for (const type of ['pointerup', 'pointercancel'] as const)
      this.element.addEventListener(type, ({ pointerId }) => this.pointers.delete(pointerId));
    // The style sheet lets one finger scroll the page up and down. Two fingers must not scroll it.
    this.element.addEventListener(
      'touchmove',
      (event) => event.touches.length > 1 && event.cancelable && event.preventDefault(),
      { passive: false },
    );
    this.element.addEventListener('wheel', (event) => this.wheel(event), { passive: false });
    this.element.addEventListener('keydown', (event) => this.key(event));
    this.stage.addEventListener('focusin', ({ target }) => this.reveal(target as Element));
  }

  /** Resizes the viewport to the height that a drawing will have, within the limits of the style sheet. */
  makeRoom({ width, height }: Pick<Box, 'width' | 'height'>): void {
    const scale = within((this.element.clientWidth - 2 * MARGIN) / width, SCALES.legible, SCALES.fitted);
    this.element.style.setProperty('--drawn', `${Math.ceil(height * scale)}px`);
  }

  /** Whether all of a drawing can be shown with its text still legible. */
  holds(size: Pick<Box, 'width' | 'height'>): boolean {
    const isPhone = this.element.clientWidth < PHONE_WIDTH;
    return this.fittingScale(size) >= (isPhone ? SCALES.legibleOnPhone : SCALES.legible);
  }

  /** Shows all of the drawing or, if `around` is given, as much around that as stays legible. */
  fit(size: Pick<Box, 'width' | 'height'>, around?: Box): void {
    const least = around && !this.holds(size) ? SCALES.legible : SCALES.least;
    this.scale = within(this.fittingScale(size), least, SCALES.fitted);
    const offset = (room: number, length: number, centre: number): number => {
      const spare = room - length * this.scale;
      return spare >= 0 ? spare / 2 : within(room / 2 - centre * this.scale, spare - MARGIN, MARGIN);
    };
    const { x, y, width, height } = around ?? { x: 0, y: 0, ...size };
    this.x = offset(this.element.clientWidth, size.width, x + width / 2);
    this.y = offset(this.element.clientHeight, size.height, y + height / 2);
    this.move(0, 0);
  }

  /** Keeps a box where it was on the screen, after a new layout has moved it. */
  hold(before: Box, after: Box): void {
    this.move((before.x - after.x) * this.scale, (before.y - after.y) * this.scale);
  }

  zoom(factor: number, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2): void {
    const change = within(this.scale * factor, SCALES.least, SCALES.most) / this.scale;
    this.scale *= change;
    this.move((x - this.x) * (1 - change), (y - this.y) * (1 - change));
  }

  private fittingScale({ width, height }: Pick<Box, 'width' | 'height'>): number {
    const { clientWidth, clientHeight } = this.element;
    return Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
  }

  private move(byX: number, byY: number): void {
    this.x += byX;
    this.y += byY;
    this.stage.style.transform = `translate(${Math.round(this.x)}px, ${Math.round(this.y)}px) scale(${this.scale})`;
  }

  private reveal(target: Element): void {
    if (!target.matches(':focus-visible')) return;
    const [inner, outer] = [target.getBoundingClientRect(), this.element.getBoundingClientRect()];
    const shift = (before: number, after: number): number =>
      before > 0 ? before + MARGIN : after < 0 ? after - MARGIN : 0;
    this.move(
      shift(outer.left - inner.left, outer.right - inner.right),
      shift(outer.top - inner.top, outer.bottom - inner.bottom),
    );
  }

  private press(event: PointerEvent): void {
    if (event.button !== 0) return;
    if (event.isPrimary) {
      this.pointers.clear();
      this.isDragging = false;
    }
    this.pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  }

  /** One pointer drags the drawing. Two fingers drag it and zoom it around the point between them. */
  private follow({ pointerId, clientX, clientY, buttons }: PointerEvent): void {
    // A mouse button may have been released outside the viewport.
    if (buttons === 0) this.pointers.delete(pointerId);
    const last = this.pointers.get(pointerId);
    if (!last) return;
    if (!this.isDragging && Math.hypot(clientX - last.x, clientY - last.y) < DRAG_THRESHOLD) return;
    this.isDragging = true;
    // Capturing the pointer prevents a click on the element where the drag began.
    this.element.setPointerCapture(pointerId);

    const before = gestureOf([...this.pointers.values()]);
    this.pointers.set(pointerId, { x: clientX, y: clientY });
    const after = gestureOf([...this.pointers.values()]);
    const { left, top } = this.element.getBoundingClientRect();
    this.move(after.x - before.x, after.y - before.y);
    if (before.spread > 0) this.zoom(after.spread / before.spread, after.x - left, after.y - top);
  }

  /** A plain turn of the wheel is left to scroll the page. */
  private wheel(event: WheelEvent): void {
    const { left, top } = this.element.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey)
      this.zoom(Math.exp(-within(event.deltaY, -30, 30) / 150), event.clientX - left, event.clientY - top);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.move(-event.deltaX, 0);
    else return;
    event.preventDefault();
  }

  private key(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    if (arrow) this.move(arrow[0] * KEY_STEP, arrow[1] * KEY_STEP);
    else if (['+', '=', '-'].includes(event.key)) this.zoom(event.key === '-' ? 0.8 : 1.25);
    else return;
    event.preventDefault();
  }
}
