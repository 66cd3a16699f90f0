import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { reference, Trait } from '../api';
import { useSides } from '../baseline';
import { useScene } from '../context';
import { percent } from '../format';
import { freshContext, runKey, useSize, useView } from '../hooks';
import { Segments } from '../parts/controls';
import { select, turn } from '../selection';
import { ancestry, type Box, boxAt, type Layout, layOut, widest } from './boxes';
import { paint, rowHeight } from './paint';
import { Tooltip } from './tooltip';

/** A box that the pointer or the arrow keys are on, and where its tooltip goes. */
interface Pointing {
  layout: Layout;
  box: Box;
  x: number;
  y: number;
}

/** In Compare, it is coloured by the change from the other recording. Children go into its toolbar. */
export function FlameGraph({ children }: { children?: ComponentChildren }) {
  const { state, subject, dark, go } = useScene();
  const { inverted, zoom, search } = state;
  // Until the user picks or searches, an outline would only be noise.
  const selected = search ? subject : state.selected;
  const sides = useSides();
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = useSize(scroller);
  const [scrollTop, setScrollTop] = useState(0);

  // Rounded, so that resizing the window asks seldom.
  const pixels = Math.ceil(width / 256) * 256;
  const flame = useView('flame', pixels ? { ...sides, inverted, path: zoom, search, pixels } : undefined);
  const layout = useMemo(() => flame && layOut(flame), [flame]);
  const [latest, setPointing] = useState<Pointing>();
  const pointing = latest?.layout === layout ? latest : undefined;

  useLayoutEffect(() => {
    const context = freshContext(canvas.current, width, height);
    if (!context || !layout) return;
    paint(context, {
      layout,
      width,
      height,
      scrollTop,
      dark,
      selected,
      searching: Boolean(search),
      pointed: pointing?.box,
    });
  }, [layout, width, height, scrollTop, dark, selected, pointing?.box]);

  // The zoomed box goes near the top, where there is room for what it calls.
  useLayoutEffect(() => {
    const top = (layout?.zoomed.depth ?? 0) * rowHeight;
    if (top < scrollTop || top > scrollTop + height / 2) scroller.current?.scrollTo({ top: top - 2 * rowHeight });
  }, [layout?.zoomed.depth, inverted]);

  function zoomTo(box: Box) {
    const keys = ancestry(box).map(({ key }) => key);
    go({ zoom: keys.slice(1), ...select(box.traits & Trait.synthetic ? '' : reference(box)) });
  }

  function under({ offsetX: x, offsetY: y }: MouseEvent): Pointing | undefined {
    const box = layout && boxAt(layout, Math.floor((y + scrollTop) / rowHeight), x / width);
    return layout && box && { layout, box, x, y };
  }

  function stepTo(box?: Box) {
    if (!layout || !box) return;
    const top = box.depth * rowHeight;
    const scroll = Math.min(Math.max(scrollTop, top + rowHeight - height), top);
    scroller.current?.scrollTo({ top: scroll });
    setPointing({ layout, box, x: box.x * width, y: top + rowHeight / 2 - scroll });
    if (!(box.traits & Trait.synthetic)) go(select(reference(box)), 'moving');
  }

  function onKeyDown(event: KeyboardEvent) {
    if (!layout) return;
    const box = pointing?.box ?? widest(layout, selected) ?? layout.zoomed;
    const row = layout.rows[box.depth] ?? [];
    const outer = layout.zoomed.parent;
    runKey(event, {
      ArrowDown: () => stepTo(layout.rows[box.depth + 1]?.find(({ parent }) => parent === box)),
      ArrowUp: () => stepTo(box.parent),
      ArrowLeft: () => stepTo(row[row.indexOf(box) - 1]),
      ArrowRight: () => stepTo(row[row.indexOf(box) + 1]),
      Enter: pointing && (() => zoomTo(box)),
      Backspace: outer && (() => zoomTo(outer)),
    });
  }

  return (
    <section class="pane flame">
      <div class="bar">
        {children}
        <Direction />
        {layout?.zoomed.parent ? (
          <Breadcrumbs box={layout.zoomed} onChoose={zoomTo} />
        ) : (
          !children && <p class="hint">Click a frame to zoom in.</p>
        )}
      </div>
      <div class="stage">
        <div
          class="scroller"
          ref={scroller}
          tabIndex={-1}
          onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
        >
          <div style={{ height: `${(layout?.rows.length ?? 0) * rowHeight}px`, minHeight: '100%' }}>
            <canvas
              ref={canvas}
              tabIndex={0}
              aria-label="Flame graph"
              aria-busy={!flame}
              style={{ height: `${height}px`, cursor: pointing ? 'pointer' : '' }}
              onPointerMove={(event) => setPointing(under(event))}
              onPointerLeave={() => setPointing(undefined)}
              onBlur={() => setPointing(undefined)}
              onKeyDown={onKeyDown}
              onClick={(event) => {
                const box = under(event)?.box;
                if (box) zoomTo(box);
              }}
            />
          </div>
        </div>
        {flame && !layout && <p class="empty">No samples pass the filters.</p>}
        {pointing && <Tooltip {...pointing} unit={flame?.unit ?? ''} room={{ width, height }} />}
      </div>
    </section>
  );
}

export function Direction() {
  const { state, go } = useScene();
  return (
    <Segments
      label="Direction"
      value={state.inverted ? 'up' : 'down'}
      options={[
        ['down', 'Top-down'],
        ['up', 'Bottom-up'],
      ]}
      onChange={(direction) => go(turn(direction === 'up'))}
    />
  );
}

function Breadcrumbs({ box, onChoose }: { box: Box; onChoose(box: Box): void }) {
  const nearest = 4;
  const crumbs = ancestry(box).filter(({ depth }) => depth === 0 || depth > box.depth - nearest);
  return (
    <nav class="crumbs" aria-label="Zoom">
      {crumbs.map((crumb, i) => (
        <button
          key={crumb.index}
          type="button"
          class={crumb.depth > i && i === 1 ? 'link far' : 'link'}
          title={crumb.fullName ?? crumb.name}
          onClick={() => onChoose(crumb)}
        >
          {crumb.name}
        </button>
      ))}
      <span class="muted">{percent(box.share)}</span>
    </nav>
  );
}
