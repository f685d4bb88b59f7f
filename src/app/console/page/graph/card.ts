import type { Graph } from '../../core/graph.js';
import { go, here } from '../ui/address.js';
import { type Child, h, icon, refill } from '../ui/dom.js';
import { statedBy } from '../ui/parts.js';
import { Region } from '../ui/region.js';
import { ask } from '../ui/source.js';
import { draw, type Inspected } from './drawing.js';
import { type Layout, layOut, stubId } from './layout.js';
import { Viewport } from './viewport.js';

/** The graph around one subject, with its controls. All its state is in the address. */
export class GraphCard {
  readonly element: HTMLElement;
  private readonly viewport = new Viewport();
  private readonly title = h('h2');
  private readonly tools = h('div', 'tools');
  private readonly hint = h('span', 'muted');
  private readonly inspector = h('aside', { class: 'inspector', hidden: '', 'aria-live': 'polite' });
  private readonly region: Region<[Graph, string | null]>;
  private drawn?: { graph: Graph; layout: Layout; column: string | null };
  /** The node that the user last acted on. It keeps its place on the screen when the layout changes. */
  private anchor: string;

  constructor(private readonly id: string) {
    this.anchor = id;
    this.region = new Region(
      async (): Promise<[Graph, string | null]> => {
        const { parameters } = here();
        return [await ask('graph', parameters), parameters.get('column')];
      },
      ([graph, column]) => this.show(graph, column),
    );
    this.element = h(
      'section',
      { class: 'card graph', 'aria-label': 'Lineage' },
      h('header', {}, this.title, this.tools),
      h('div', 'canvas', this.viewport.element, this.region.element, this.inspector),
      h('footer', {}, this.hint),
    );
    this.element.addEventListener('keydown', ({ key }) => key === 'Escape' && this.inspect());
  }

  update(): void {
    void this.region.reload();
  }

  private show(graph: Graph, column: string | null): undefined {
    const [before, layout] = [this.drawn, layOut(graph)];
    this.drawn = { graph, layout, column };
    this.inspect();
    refill(this.title, column === null ? 'Lineage' : ['Lineage of ', h('code', {}, column)]);
    refill(this.tools, this.toolsFor(graph, layout, column));
    this.hint.textContent = hintFor(graph, column);
    refill(
      this.viewport.stage,
      draw(graph, layout, {
        focus: this.id,
        isTrace: column !== null,
        toggle: (id) => this.toggle(graph, id),
        showMore: (direction, id) => this.change(id, (all) => all.append('more', stubId(direction, id))),
        inspect: (edge, line) => this.inspect(edge, line),
      }),
    );

    this.viewport.makeRoom(layout);
    const isNew = before?.column !== column;
    const isKept = [before?.graph, graph].every((one) => one?.nodes.some(({ id }) => id === this.anchor));
    if (isNew || !isKept || this.viewport.holds(layout))
      this.viewport.fit(layout, layout.rowBoxOf(this.id, column));
    else this.viewport.hold(before.layout.boxOf(this.anchor), layout.boxOf(this.anchor));
    this.element.toggleAttribute('data-linked', column !== null);
    if (before && isNew) this.element.scrollIntoView({ block: 'nearest' });
  }

  private change(anchor: string, change: (parameters: URLSearchParams) => void): void {
    this.anchor = anchor;
    go(change);
  }

  private toggle({ nodes }: Graph, toggled: string): void {
    this.change(toggled, (all) => {
      all.delete('open');
      for (const { id, isOpen } of nodes) if (isOpen !== (id === toggled)) all.append('open', id);
    });
  }

  private toolsFor({ nodes }: Graph, layout: Layout, column: string | null): Child {
    const button = (label: string, click: () => void, picture?: Child): Child =>
      h(
        'button',
        {
          class: picture ? 'button square' : 'button',
          'data-key': label,
          'aria-label': label,
          title: picture ? label : undefined,
          click,
        },
        picture ?? label,
      );
    const tables = nodes.filter(({ columnCount }) => columnCount > 0);
    const areOpen = tables.every(({ isOpen }) => isOpen);
    const flip = (): void =>
      this.change(this.id, (all) => (areOpen ? all.delete('open') : all.set('open', 'all')));
    const stopTracing = (): void =>
      this.change(this.id, (all) => ['column', 'more'].forEach((name) => all.delete(name)));
    return [
      column !== null && button('Whole table', stopTracing),
      tables.length > 0 &&
        h(
          'button',
          { class: 'button', 'data-key': 'columns', 'aria-pressed': areOpen, click: flip },
          'All columns',
        ),
      button('Zoom out', () => this.viewport.zoom(0.8), icon('minus')),
      button('Zoom in', () => this.viewport.zoom(1.25), icon('plus')),
      button('Fit', () => this.viewport.fit(layout), icon('fit')),
    ];
  }

  private inspect(edge?: Inspected, line?: Element): void {
    this.viewport.stage.querySelector('.chosen')?.classList.remove('chosen');
    line?.classList.add('chosen');
    this.inspector.hidden = !edge;
    refill(
      this.inspector,
      edge && [
        h(
          'button',
          { class: 'button square', 'aria-label': 'Close', click: () => this.inspect() },
          icon('close'),
        ),
        h(
          'div',
          'line',
          h('h3', {}, `${edge.from} → ${edge.to}`),
          edge.transformations?.map((one) => h('span', 'code plain', one)),
        ),
        edge.statedBy.map((stated) => statedBy(stated)),
      ],
    );
  }
}

function hintFor({ edges, isFull, isCut }: Graph, column: string | null): string {
  if (isFull) return 'The graph is full. Choose a node to go on from there, or use the lists below.';
  if (isCut) return 'There are more edges than can be drawn. Choose a node or a column to go on from there.';
  if (edges.length > 0) return 'Choose an edge to see who stated it, or a column to trace it.';
  return column === null
    ? 'No lineage that counts now names it.'
    : 'No producer has stated lineage for this column.';
}
