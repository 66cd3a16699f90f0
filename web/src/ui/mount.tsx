import { render } from 'preact';
import type { Engine } from '../engine/engine';
import { App, type Theme } from './app';
import { refusal } from './browser';
import { keepFocus } from './focus';
import { readState, type State, writeState } from './state';
import base from './styles/base.css';
import chrome from './styles/chrome.css';
import dialogs from './styles/dialogs.css';
import dump from './styles/dump.css';
import flame from './styles/flame.css';
import tables from './styles/tables.css';
import timeline from './styles/timeline.css';
import views from './styles/views.css';
import waits from './styles/waits.css';
import welcome from './styles/welcome.css';

export interface Options {
  /** The view's state, as the text of a URL fragment. */
  state?: string;
  view?: string;
  search?: string;
  theme?: Theme;
  /** Told of every change that the user makes. A step of typing or dragging should replace the last in a history. */
  onState?(state: string, replace?: boolean): void;
  /** Where to listen for drops, keys and pasted text, if not on the viewer itself. */
  dropTarget?: EventTarget;
}

export interface Mounted {
  /** Applies the options that are given, and leaves the rest. */
  update(options: Options): void;
  unmount(): void;
}

/** Shows the user interface in a shadow root, whose host it fills. */
export function mount(root: ShadowRoot, engine: Engine, initial: Options = {}): Mounted {
  const message = refusal();
  if (message) {
    root.append(message);
    return { update() {}, unmount: () => message.remove() };
  }
  const sheet = new CSSStyleSheet();
  sheet.replaceSync([base, chrome, timeline, tables, views, dump, waits, flame, welcome, dialogs].join(''));
  root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  const container = root.appendChild(document.createElement('div'));
  container.className = 'mount';

  let options: Options = {};
  let state: State = {};
  let gesture: boolean | string = false;
  const stopKeepingFocus = keepFocus(container);

  function draw() {
    if (!container.parentNode) return;
    const { theme = 'auto', dropTarget = container } = options;
    render(<App engine={engine} state={state} go={go} theme={theme} events={dropTarget} />, container);
  }

  function go(change: State, replace: boolean | string = false) {
    const before = writeState(state);
    const after = writeState({ ...state, ...change });
    if (after === before) return;
    state = readState(after);
    options.onState?.(after, replace === true || (replace !== false && replace === gesture));
    gesture = replace;
    queueMicrotask(draw); // an effect may call this in the middle of a drawing
  }

  function update(changed: Options) {
    gesture = false;
    if (changed.state !== undefined) state = readState(changed.state);
    for (const field of ['view', 'search'] as const) {
      if (field in changed) state = { ...state, [field]: changed[field] };
    }
    options = { ...options, ...changed };
    draw();
  }

  update(initial);
  return {
    update,
    unmount() {
      stopKeepingFocus();
      render(null, container);
      container.remove();
      root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet);
    },
  };
}
