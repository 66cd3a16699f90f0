// The entry of symdrop.html.
import { Api } from '../embed/api';
import { Assets } from '../engine/assets';
import { decodeBase64 } from '../engine/base64';
import { Engine } from '../engine/engine';
import { mount } from '../ui/mount';
import { serveParent, sharedWith } from './frame';

function part(name: string): HTMLElement {
  return document.getElementById(`symdrop-${name}`) as HTMLElement;
}

/** A saved report, and a static host, may have added to the document, so the page is rebuilt from its parts. */
function ownAssets(): Assets {
  const policy = (part('policy') as HTMLMetaElement).content;
  return new Assets({ policy, script: part('script').textContent, payload: part('payload').textContent });
}

/** The file that a part of the page holds, under the page's own name. */
async function fileIn(base64: string, what: 'report' | 'symbol bundle'): Promise<File[]> {
  const name = /\/([\w.-]+\.html?)$/.exec(location.pathname)?.[1] ?? what;
  try {
    return [new File([decodeBase64(base64)], name)];
  } catch {
    throw new Error(`The ${what} in this file is damaged: it is not valid base64.`);
  }
}

function currentState(): string {
  return location.hash.slice(1) || (part('root').dataset.view ?? '');
}

function remember(state: string, replace?: boolean): void {
  const url = new URL(location.href);
  url.hash = state;
  history[replace ? 'replaceState' : 'pushState'](null, '', url);
}

const engine = new Engine(ownAssets());
const api = new Api(engine);
Object.assign(window, { symdrop: api });

const report = part('report').textContent;
if (report) void engine.add(fileIn(report, 'report'), 'api');
const symbols = part('symbols').textContent;
if (symbols) void engine.addStore(fileIn(symbols, 'symbol bundle'), true);

// In a frame, the history belongs to the embedder.
const framed = parent !== window;
const ui = mount(part('root').attachShadow({ mode: 'open' }), engine, {
  state: currentState(),
  onState: framed ? undefined : remember,
  dropTarget: window,
});
addEventListener('popstate', () => ui.update({ state: currentState() }));

if (framed) {
  serveParent(api, ui);
  if (sharedWith()) engine.notify('The page around this viewer can read the results for any file that you drop here.');
}
