import type { RefObject } from 'preact';
import { reference } from './api';
import { type Scene, useShell } from './context';
import { isTyping, runKey, useEvent } from './hooks';
import { endSearch, focusOn, hideFunction, select, subjectOf, turn } from './selection';
import { noFilters, type State } from './state';

/** The keys that work in every view. They do nothing without a scene. */
export function useKeys(events: EventTarget, root: RefObject<HTMLElement | null>, scene?: Scene): void {
  const { engine, state, go, openDialog } = useShell();
  useEvent<KeyboardEvent>(events, 'keydown', (key) => {
    if (!scene || key.defaultPrevented || isTyping(key)) return;
    const { recording, query, views, marksHottest } = scene;

    // The row on screen may be that of a search that was typed a moment ago, so Go is asked again.
    async function onSelection(change: (selected: string) => State) {
      if (state.selected) return go(change(state.selected));
      if (!marksHottest) return;
      const hottest = await engine.call('function', { recording, query, ...subjectOf(state) }).catch(() => null);
      if (hottest) go(change(reference(hottest)));
    }
    const [origin] = key.composedPath();
    const takesEnter = origin instanceof Element && origin.matches('button, select, input, summary, a');

    runKey(key, {
      ...Object.fromEntries(views.slice(0, 9).map((name, i) => [i + 1, () => go({ view: name })])),
      '/': () => root.current?.querySelector<HTMLElement>('[type=search]')?.focus(),
      e: () => openDialog('export'),
      i: () => go(turn(!state.inverted)),
      t: () => go({ tracks: !state.tracks }),
      n: () => go({ fullNames: !state.fullNames }),
      x: () => go(noFilters),
      0: () => go({ zoom: [] }),
      f: () => onSelection(focusOn),
      h: () => onSelection((selected) => hideFunction(state, selected)),
      s: () => go({ view: 'source' }),
      Enter: !takesEnter && (() => onSelection((selected) => ({ selected, view: 'source' }))),
      Escape: () => go(state.search ? endSearch(scene) : { zoom: [], ...select('') }),
    });
  });
}
