import type { Assets } from '../engine/assets';
import { Engine } from '../engine/engine';
import { type Mounted, mount } from '../ui/mount';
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
      if (this.matches('[src], [symbols], :has(script)') || document.readyState === 'loading') {
        void engine.add(filesOfViewer(this, (problem) => engine.notify(problem), downloads.signal));
      }
      const attributes = Object.fromEntries([...this.attributes].map(({ name, value }) => [name, value]));
      this.#running = { api: new Api(engine), ui: mount(this.#root, engine, look(attributes)), downloads };
      return this.#running;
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
