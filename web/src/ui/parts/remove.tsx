const doubleClickMilliseconds = 800;
const samePlacePixels = 6;

let lastClick: MouseEvent | undefined;

/** A ✕. The next thing's ✕ takes its place under the pointer, so the second click of a pair does nothing. */
export function RemoveButton({ label, onRemove }: { label: string; onRemove(): void }) {
  function click(event: MouseEvent) {
    const before = lastClick;
    lastClick = event;
    const byPointer = event.detail > 0;
    const again =
      before &&
      event.timeStamp - before.timeStamp < doubleClickMilliseconds &&
      Math.hypot(event.clientX - before.clientX, event.clientY - before.clientY) < samePlacePixels;
    if (!byPointer || !again) onRemove();
  }
  return (
    <button type="button" class="quiet remove" title={label} aria-label={label} onClick={click}>
      ✕
    </button>
  );
}
