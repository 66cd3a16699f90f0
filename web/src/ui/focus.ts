/**
 * Keeps the keyboard's focus in a viewer when the element that has it is taken away, as at a change of view.
 * It goes to an element of the same name, to the side panel that held it, or to the view on show.
 * Returns a function that stops this.
 */
export function keepFocus(container: HTMLElement): () => void {
  let focused: HTMLElement | undefined;
  let panel: HTMLElement | null = null;
  container.addEventListener('focusin', ({ target }) => {
    focused = target as HTMLElement;
    panel = focused.closest('aside[tabindex]');
  });
  container.addEventListener('focusout', ({ target }) =>
    // Some browsers also send this to an element that is about to be removed.
    queueMicrotask(() => {
      if (focused === target && focused.isConnected) focused = undefined;
    }),
  );
  const observer = new MutationObserver(() => {
    if (!focused || focused.isConnected || document.activeElement !== document.body) return;
    const namesake = `${focused.localName}[aria-label="${CSS.escape(focused.getAttribute('aria-label') ?? '')}"]`;
    focused = undefined;
    const find = (selector: string) => container.querySelector<HTMLElement>(selector);
    [find(namesake), panel, find('main [tabindex="0"]'), find('.app')]
      .find((element) => element?.isConnected)
      ?.focus({ preventScroll: true });
  });
  observer.observe(container, { childList: true, subtree: true });
  return () => observer.disconnect();
}
