import { thirdPartyNotices, version } from 'build:constants';
import type { Death, Memory } from '../worker/messages';
import type { Assets } from './assets';
import { abortError, Core } from './core';
import { named } from './files';
import { type Entry, Shelf } from './shelf';
import type { Choices, EngineState, ExportOptions, Format, NamedFile } from './types';

type Files = Iterable<File | NamedFile>;

/** The id under which the core reads the page's own text. Dropped files start at 1. */
const pageFile = 0;

/** The page's side of symdrop. It owns the files and the user's choices, and keeps a Go core in step with them. */
export class Engine {
  readonly version = version;
  readonly thirdPartyNotices = thirdPartyNotices;
  /** Rejects if the browser cannot run the core. */
  readonly ready: Promise<void>;
  state: EngineState = {
    files: [],
    recordings: [],
    progress: null,
    cancelled: false,
    notices: [],
    choices: {},
    revision: 0,
  };

  readonly #assets: Assets;
  readonly #shelf = new Shelf();
  readonly #listeners = new Set<() => void>();
  readonly #peak: Memory = { wasm: 0, scratch: 0 };
  #core: Core;
  /** The end of the queue of changes, which run one at a time. It never rejects. */
  #queue: Promise<void> = Promise.resolve();
  #queued = 0;
  #loading = false;
  #cancellation = new AbortController();
  #blamelessDeaths = 0;
  #nextNotice = 1;

  constructor(assets: Assets) {
    this.#assets = assets;
    this.#core = this.#startCore();
    this.ready = this.#core.ready;
    this.ready.catch((error: Error) => {
      if (error.name !== 'AbortError') this.notify(`symdrop could not start: ${error.message}`);
    });
  }

  /** Calls the listener after every change of state. Returns a function that stops it. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Does what a drop does. Resolves when the work is done or cancelled; a bad file is explained in state.files. */
  add(files: Files | Promise<Files>): Promise<void> {
    // A FileList is live: its input may be cleared as soon as this returns.
    const list = files instanceof Promise ? files : Promise.resolve([...files]);
    list.catch(() => {}); // reported when its turn comes
    this.#blamelessDeaths = 0;
    return this.#change(async () => this.#shelf.put([...(await list)].map(named)));
  }

  loadExample(): Promise<void> {
    return this.add(this.#assets.example());
  }

  /** Removes a dropped file, with its members. */
  remove(name: string): Promise<void> {
    return this.#change(() => this.#shelf.remove(name));
  }

  setChoices(recording: string, choices: Choices): Promise<void> {
    this.#update({ choices: { ...this.state.choices, [recording]: choices } });
    return this.#change(() => {});
  }

  /** Stops loading and exporting. What was finished stays. */
  cancel(): void {
    this.#cancellation.abort(abortError('cancelled'));
    this.#cancellation = new AbortController();
    const interrupted = this.#core.call<boolean>('pause', {});
    interrupted.then((cancelled) => cancelled && this.#queued === 0 && this.#update({ cancelled })).catch(() => {});
  }

  /** Takes up what was cancelled. */
  retry(): Promise<void> {
    this.#blamelessDeaths = 0;
    return this.#change(() => this.#shelf.move('skipped', 'waiting'));
  }

  /** Adds a notice, unless it is already shown. */
  notify(text: string): void {
    if (this.state.notices.some((notice) => notice.text === text)) return;
    this.#update({ notices: [...this.state.notices, { id: this.#nextNotice++, text }] });
  }

  dismiss(id: number): void {
    this.#update({ notices: this.state.notices.filter((notice) => notice.id !== id) });
  }

  /** Runs one of the core's named calls, without waiting for pending work. If cancelled, it rejects with an AbortError. */
  call<T>(name: string, args: object = {}, signal?: AbortSignal): Promise<T> {
    return this.#core.call(name, args, signal);
  }

  formats(): Promise<Format[]> {
    return this.call('formats');
  }

  /** Waits for pending work, and returns the bytes that the command would write. */
  async export(format: string, options: ExportOptions = {}): Promise<Blob> {
    const { signal } = this.#cancellation;
    await this.idle();
    const page = format === 'html' ? new Blob([this.#assets.page()]) : undefined;
    if (page) this.#core.share([[pageFile, page]]);
    return this.#core.output('export', { ...options, format, page: page && { id: pageFile, size: page.size } }, signal);
  }

  /** Resolves when no change is pending. */
  async idle(): Promise<void> {
    while (this.#queued > 0) await this.#queue;
  }

  /** The peaks so far, in bytes: WebAssembly memory over all workers, and scratch space outside it. */
  memory(): Memory {
    return { ...this.#peak };
  }

  /** Ends the workers and frees their memory. */
  close(): void {
    this.#cancellation.abort(abortError('symdrop was closed'));
    this.#core.close();
  }

  #startCore(): Core {
    return new Core(this.#assets, {
      progress: (progress) => this.#update({ progress: progress ?? (this.#queued > 0 ? this.state.progress : null) }),
      status: (status) => this.#update(status),
      memory: ({ wasm, scratch }) => {
        this.#peak.wasm = Math.max(this.#peak.wasm, wasm);
        this.#peak.scratch = Math.max(this.#peak.scratch, scratch);
      },
      unreadable: (id) => {
        const entry = this.#shelf.all().find((entry) => entry.id === id);
        if (entry) this.notify(`${entry.name} changed on disk, or was moved, after it was dropped. Drop it again.`);
      },
      died: (death) => this.#restart(death),
    });
  }

  /** Queues an edit of the shelf, after which the core is brought in step. */
  #change(edit: () => void | Promise<void>): Promise<void> {
    const { signal } = this.#cancellation;
    this.#queued++;
    this.#update({ progress: this.state.progress ?? { step: 'Opening files', done: 0, total: 0 } });
    this.#queue = this.#queue.then(async () => {
      let finished = false;
      try {
        await edit();
      } catch (error) {
        this.notify((error as Error).message);
      }
      const core = this.#core;
      try {
        await this.#load(core, signal);
        finished = true;
      } catch (error) {
        // A worker's death is explained where it is restarted.
        if (core === this.#core && !signal.aborted) this.notify((error as Error).message);
      }
      if (core === this.#core) this.#shelf.move('waiting', 'skipped');
      this.#queued--;
      this.#update({
        progress: this.#queued > 0 ? this.state.progress : null,
        cancelled: (!finished && signal.aborted) || this.#shelf.at('skipped').length > 0,
        revision: this.state.revision + 1,
      });
    });
    return this.idle();
  }

  async #load(core: Core, signal: AbortSignal): Promise<void> {
    const waiting = this.#shelf.at('waiting');
    this.#loading = true;
    try {
      await core.call('remove', { names: this.#shelf.takeRemoved() });
      if (waiting.length > 0) {
        core.share(waiting.map(({ id, file }) => [id, file]));
        const files = waiting.map(({ id, name, file }) => ({ id, name, size: file.size }));
        const loaded = new Set(await core.call<string[]>('add', { files }, signal));
        for (const entry of waiting) if (loaded.has(entry.name)) entry.stage = 'loaded';
      }
      // Naming is left to the last of several changes that came together.
      if (this.#queued === 1) await core.call('resolve', { choices: this.state.choices }, signal);
      signal.throwIfAborted();
    } finally {
      this.#loading = false;
    }
  }

  #restart({ cause, file }: Death): void {
    const culprit = this.#loading || this.state.progress ? this.#suspect(file) : undefined;
    this.#core = this.#startCore();
    this.#shelf.move('loaded', 'waiting');
    this.#update({ files: [], recordings: [], progress: null });
    if (culprit) {
      this.#shelf.remove(culprit.name);
      this.notify(
        `The worker stopped on ${culprit.name}: ${cause}. It was restarted without that file; the others are kept.`,
      );
    } else {
      this.notify(`The worker stopped: ${cause}. It was restarted, and the files are kept.`);
      // What killed it may be asked for again as soon as the files are back.
      if (++this.#blamelessDeaths > 1) this.#shelf.move('waiting', 'skipped');
    }
    void this.#change(() => {});
  }

  #suspect(lastRead?: number): Entry | undefined {
    return this.#shelf.all().find((entry) => entry.id === lastRead);
  }

  #update(change: Partial<EngineState>): void {
    this.state = { ...this.state, ...change };
    for (const listener of [...this.#listeners]) listener();
  }
}
