import type { ComponentChildren } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { runKey } from '../hooks';

/** Two panes, one above the other, and a bar between them to drag. */
export function Split({ top, bottom }: { top: ComponentChildren; bottom: ComponentChildren }) {
  const root = useRef<HTMLDivElement>(null);
  const [share, setShare] = useState(55);
  const resize = (to: number) => setShare(Math.min(Math.max(to, 10), 95));
  function drag(event: PointerEvent) {
    const box = root.current?.getBoundingClientRect();
    if (box && (event.target as Element).hasPointerCapture(event.pointerId)) {
      resize(((event.clientY - box.top) / box.height) * 100);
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
        onKeyDown={(event) => runKey(event, { ArrowUp: () => resize(share - 5), ArrowDown: () => resize(share + 5) })}
      />
      {bottom}
    </div>
  );
}
