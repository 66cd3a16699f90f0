import type { ComponentChildren } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { useShell } from '../context';
import { runKey } from '../hooks';

function withinBounds(share: number): number {
  return Math.round(Math.min(Math.max(share, 10), 95) * 10) / 10;
}

/** Two panes, one above the other, and a bar between them to drag. */
export function Split({ top, bottom }: { top: ComponentChildren; bottom: ComponentChildren }) {
  const root = useRef<HTMLDivElement>(null);
  const { state, go } = useShell();
  const [dragged, setDragged] = useState<number>();
  const share = dragged ?? withinBounds(state.split ?? 55);
  const resize = (to: number) => go({ split: withinBounds(to) }, 'resizing');
  function release() {
    if (dragged) resize(dragged);
    setDragged(undefined);
  }
  function drag(event: PointerEvent) {
    const box = root.current?.getBoundingClientRect();
    if (box && (event.target as Element).hasPointerCapture(event.pointerId)) {
      setDragged(withinBounds(((event.clientY - box.top) / box.height) * 100));
    }
  }
  return (
    <div class="split" ref={root} style={{ '--top': `${share}%` }}>
      {top}
      <hr
        aria-label="Height of the graph"
        aria-valuenow={Math.round(share)}
        tabIndex={0}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={drag}
        onLostPointerCapture={release}
        onKeyDown={(event) => runKey(event, { ArrowUp: () => resize(share - 5), ArrowDown: () => resize(share + 5) })}
      />
      {bottom}
    </div>
  );
}
