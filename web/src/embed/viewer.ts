import type { Assets } from '../engine/assets';
import { Engine } from '../engine/engine';
import { isBundle } from '../engine/stores';
import type { NamedFile } from '../engine/types';
import { type Mounted, mount, type Options } from '../ui/mount';
import { savedView } from '../ui/saved-view';
import { Api } from './api';
import { look } from './look';
import { filesOfViewer } from './sources';
import type { Symdrop, SymdropViewerElement } from './symdrop';

interface Running {
  api: Api;
  ui: Mounted;
  downloads: AbortController;
}

export function defineViewer(assets: Assets): void {
  // A constructed sheet needs nothing from the host's style-src.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(':host{display:block;height:560px}:host([hidden]){display:none}');

  class Viewer extends HTMLElement implements SymdropViewerElement {
    static readonly observedAttributes = ['src', 'symbols', 'view', 'search', 'theme'];
    readonly #root = this.attachShadow({ mode: 'open' });
    readonly #sight = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && this.#start(), {
      rootMargin: '200px',
    });
    #running?: Running;

    constructor() {
      super();
      this.#root.adoptedStyleSheets = [sheet];
      // Outside, a key seems to be typed on this element and not in a field, so a site's shortcuts would take it.
      for (const type of ['keydown', 'keypress', 'keyup']) {
        this.#root.addEventListener(type, (event) => event.stopPropagation());
      }
    }

    get symdrop(): Symdrop {
      return this.#start().api;
    }

    connectedCallback(): void {
      this.#sight.observe(this);
    }

    disconnectedCallback(): void {
      this.#sight.disconnect();
      // A viewer that is only being moved keeps its files.
      queueMicrotask(() => this.isConnected || this.#stop());
    }

    attributeChangedCallback(name: string, old: string | null, value: string | null): void {
      if (!this.#running || old === value) return;
      if (name === 'src' || name === 'symbols') {
        this.#stop();
        if (this.isConnected) this.#sight.observe(this);
      } else {
        this.#running.ui.update(look({ [name]: value }));
      }
    }

    #start(): Running {
      this.#sight.disconnect();
      if (this.#running) return this.#running;
      const engine = new Engine(assets);
      const downloads = new AbortController();
      this.#running = { api: new Api(engine), ui: mount(this.#root, engine, this.#look()), downloads };
      if (this.matches('[src], [symbols], :has(script)') || document.readyState === 'loading') {
        const files = this.#files(engine, this.#running);
        const [bundles, others] = [files.then(({ bundles }) => bundles), files.then(({ others }) => others)];
        void engine.addStore(bundles, true); // they are there for whatever readers paste, so they serve every ticket
        void engine.add(others, 'api');
      }
      return this.#running;
    }

    #look(): Options {
      return look(Object.fromEntries([...this.attributes].map(({ name, value }) => [name, value])));
    }

    async #files(
      engine: Engine,
      { ui, downloads: { signal } }: Running,
    ): Promise<Record<'bundles' | 'others', NamedFile[]>> {
      const files = await filesOfViewer(this, (problem) => engine.notify(problem), signal);
      const state = await savedView(files[0]?.file);
      if (state && !signal.aborted) ui.update({ state, ...this.#look() });
      const bundled = await Promise.all(files.map(isBundle));
      return { bundles: files.filter((_, i) => bundled[i]), others: files.filter((_, i) => !bundled[i]) };
    }

    #stop(): void {
      this.#running?.ui.unmount();
      this.#running?.downloads.abort();
      this.#running?.api.close();
      this.#running = undefined;
    }
  }

  customElements.define('symdrop-viewer', Viewer);
}
