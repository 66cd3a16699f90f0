import { thirdPartyNotices, version } from 'build:constants';
import type { Death, Memory } from '../worker/messages';
import type { Assets } from './assets';
import type { Calls } from './calls.gen';
import { abortError, Core } from './core';
import { DroppedFiles, type Entry, exampleTicket, firstTicket, isWithin, label, renameChoices } from './dropped';
import { named } from './files';
import { Loader } from './loader';
import { Stores } from './stores';
import { describeTickets } from './tickets';
import type {
  Answer,
  Args,
  Choices,
  EngineState,
  ExampleName,
  ExportOptions,
  NamedFile,
  Origin,
  Progress,
  Status,
} from './types';

type Files = Iterable<File | NamedFile>;

const headStartMilliseconds = 1000;
const progressMilliseconds = 150;

function listed(files: Files | Promise<Files>): Promise<NamedFile[]> {
  // A FileList is live: its input may be cleared as soon as this returns.
  const list = (files instanceof Promise ? files : Promise.resolve([...files])).then((all) => [...all].map(named));
  list.catch(() => {}); // reported when its turn comes
  return list;
}

function delay(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** The page's side of symdrop. It owns the files and the user's choices, and keeps a Go core in step with them. */
export class Engine {
  readonly version = version;
  readonly thirdPartyNotices = thirdPartyNotices;
  /** Rejects if the browser cannot run the core. */
  readonly ready: Promise<void>;
  state: EngineState = {
    files: [],
    recordings: [],
    tickets: [],
    stores: [],
    drops: [],
    unread: [],
    progress: null,
    cancelled: false,
    notices: [],
    choices: {},
    revision: 0,
  };

  readonly #assets: Assets;
  readonly #dropped = new DroppedFiles();
  readonly #stores = new Stores();
  readonly #listeners = new Set<() => void>();
  readonly #peak: Memory = { wasm: 0, scratch: 0 };
  #core: Core;
  /** The end of the queue of changes, which run one at a time. It never rejects. */
  #queue: Promise<void> = Promise.resolve();
  #queued = 0;
  #exporting = 0;
  /** The views share the core's one thread with an export, and most exports are done before anyone misses them. */
  #exportHeadStart?: Promise<unknown>;
  #progressDrawn?: Promise<void>;
  #pageFile?: { id: number; file: Blob };
  #cancellation = new AbortController();
  #openTicket = firstTicket;
  #apiTicket?: number;
  #toShow: EngineState['toShow'];
  #undo?: { entries: Entry[]; choices: EngineState['choices'] };
  #blamelessDeaths = 0;
  #nextNotice = 1;

  constructor(assets: Assets) {
    this.#assets = assets;
    this.#core = this.#startCore();
    this.ready = this.#core.ready;
    this.ready.catch((error) => this.#reportStart(error));
  }

  /** Calls the listener after every change of state. Returns a function that stops it. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves when the work is done or cancelled; a bad file is explained in state.files. */
  add(files: Files | Promise<Files>, origin: Origin): Promise<void> {
    const list = listed(files);
    this.#blamelessDeaths = 0;
    return this.#change(async () => {
      const all = await list;
      if (all.length === 0) return;
      this.forgetRemoved();
      this.#discard(this.#dropped.inTicket(exampleTicket));
      if (origin === 'paste') this.#discard(this.#failedPastes());
      await this.#dropped.put(all, origin, this.#ticketFor(origin));
    });
  }

  /** Adds a folder as a symbol store. Files that are built in are taken whole, and cannot be removed. */
  addStore(files: Files | Promise<Files>, builtIn = false): Promise<void> {
    const list = listed(files);
    return this.#change(async () => {
      const all = await list;
      if (all.length > 0) this.#stores.add(all, builtIn, () => this.#dropped.reserveID());
    });
  }

  removeStore(name: string): Promise<void> {
    return this.#change(() => this.#stores.remove(name));
  }

  #ticketFor(origin: Origin): number {
    if (origin === 'example') {
      this.#toShow = { ticket: exampleTicket };
      return exampleTicket;
    }
    if (origin !== 'api') return this.#openTicket;
    this.#apiTicket ??= this.#openTicket;
    return this.#apiTicket;
  }

  #failedPastes(): Entry[] {
    const pasted = this.state.drops.flatMap(({ origin, files }) => (origin === 'paste' ? files : []));
    const failed = pasted.filter((file) => file.failed || file.unknown).map(({ name }) => name);
    return this.#dropped.all().filter((entry) => failed.includes(label(entry)));
  }

  loadExample(which: ExampleName): Promise<void> {
    return this.add(this.#assets.example(which), 'example');
  }

  /** Says which ticket the next files go into, unless they start their own. */
  setOpenTicket(ticket: number): void {
    if (ticket !== exampleTicket) this.#openTicket = ticket;
  }

  /** Moves a ticket's files into another. */
  joinTicket(from: number, to: number): Promise<void> {
    return this.#change(async () => {
      for (const drop of this.#dropped.drops) if (drop.ticket === from) drop.ticket = to;
      if (this.#apiTicket === from) this.#apiTicket = to;
      if (this.#openTicket === from) this.#openTicket = to;
      await this.#core.call('join', { from, to });
    });
  }

  closeTicket(ticket: number): Promise<void> {
    const name = this.state.tickets.find(({ id }) => id === ticket)?.name ?? '';
    if (this.state.unread.some((file) => file.ticket === ticket && !file.cancelled)) this.cancel();
    return this.#change(() => this.#removeWithUndo(this.#dropped.inTicket(ticket), { name, isTicket: true }));
  }

  /** Removes a dropped file, folder or archive, with all that is in it and the choices that name it. */
  remove(name: string, ticket: number): Promise<void> {
    return this.#change(() => {
      const entries = this.#dropped.inTicket(ticket).filter((entry) => isWithin(label(entry), name));
      this.#removeWithUndo(entries, { name, isTicket: false });
    });
  }

  #removeWithUndo(entries: Entry[], removed: EngineState['removed']): void {
    if (entries.length === 0) return;
    this.#undo = { entries, choices: this.state.choices };
    this.#discard(entries);
    this.#update({ removed });
  }

  /** Brings back what was removed last. */
  undo(): Promise<void> {
    const { entries = [], choices = this.state.choices } = this.#undo ?? {};
    this.forgetRemoved();
    return this.#change(() => {
      for (const entry of entries) this.#dropped.restore(entry);
      if (entries[0]) this.#toShow = { ticket: entries[0].drop.ticket };
      this.#update({ choices });
    });
  }

  forgetRemoved(): void {
    this.#undo = undefined;
    if (this.state.removed) this.#update({ removed: undefined });
  }

  setChoices(recording: string, choices: Choices): Promise<void> {
    this.forgetRemoved();
    this.#update({ choices: { ...this.state.choices, [recording]: choices } });
    return this.#change(() => {});
  }

  /** Stops loading and exporting. What was finished stays. */
  cancel(): void {
    this.#cancellation.abort(abortError('cancelled'));
    this.#cancellation = new AbortController();
    const loading = this.#queued > 0;
    this.#core.call('pause', { loading }).then(
      (cancelled) => cancelled && !loading && this.#update({ cancelled }),
      () => {}, // a core that has ended is paused for good
    );
  }

  /** Takes up what was cancelled. */
  retry(): Promise<void> {
    this.#blamelessDeaths = 0;
    return this.#change(() => this.#dropped.move('skipped', 'waiting'));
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
  async call<Name extends keyof Calls>(name: Name, args?: Args<Name>, signal?: AbortSignal): Promise<Answer<Name>> {
    await this.#exportHeadStart;
    return this.#core.call(name, args, signal);
  }

  /** Waits for pending work, and returns the bytes that the command would write. */
  async export(format: string, options: ExportOptions = {}): Promise<Blob> {
    const { signal } = this.#cancellation;
    await this.idle();
    const core = this.#core;
    const page = format.endsWith('html') ? await this.#sharePage(core) : undefined;
    this.#exporting++;
    this.#showProgress(`Writing ${format}`);
    try {
      const output = core.output('export', { ...options, format, page }, signal);
      this.#exportHeadStart = Promise.race([output.catch(() => {}), delay(headStartMilliseconds)]);
      return await output;
    } finally {
      this.#exporting--;
      if (this.#queued + this.#exporting === 0) this.#update({ progress: null });
    }
  }

  async #sharePage(core: Core): Promise<{ id: number; size: number }> {
    this.#pageFile ??= { id: this.#dropped.reserveID(), file: new Blob([this.#assets.page()]) };
    const { id, file } = this.#pageFile;
    await core.share([[id, file]]);
    return { id, size: file.size };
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
      progress: (progress) => this.#hearProgress(progress),
      // Halfway through a change, files may be in a ticket that the user will never see.
      status: (status) => this.#queued === 0 && this.#update(this.#describe(status)),
      memory: ({ wasm, scratch }) => {
        this.#peak.wasm = Math.max(this.#peak.wasm, wasm);
        this.#peak.scratch = Math.max(this.#peak.scratch, scratch);
      },
      unreadable: (id) => {
        const entry = this.#dropped.get(id);
        if (entry) this.notify(`${label(entry)} changed on disk, or was moved, after it was dropped. Drop it again.`);
      },
      died: (death) => this.#restart(death),
    });
  }

  /** Queues an edit of the dropped files, after which the core is brought in step. */
  #change(edit: () => void | Promise<void>): Promise<void> {
    const { signal } = this.#cancellation;
    this.#queued++;
    this.#showProgress('Opening files');
    this.#queue = this.#queue.then(async () => {
      try {
        await edit();
      } catch (error) {
        this.notify((error as Error).message);
      }
      const status = await this.#synchronize(signal);
      this.#queued--;
      if (this.#queued > 0) return;
      this.#update({
        ...(status && this.#describe(status)),
        progress: null,
        cancelled: signal.aborted || this.#dropped.at('skipped').length > 0,
        revision: this.state.revision + 1,
      });
    });
    return this.idle();
  }

  #describe(status: Status): Partial<EngineState> {
    return { ...status, ...describeTickets(this.#dropped, status), stores: this.#stores.list(), toShow: this.#toShow };
  }

  /** Returns what the core then lists, unless it has ended. */
  async #synchronize(signal: AbortSignal): Promise<Status | undefined> {
    const core = this.#core;
    const loader = new Loader(core, this.#dropped, signal, {
      renamed: (names) => this.#update({ choices: renameChoices(this.state.choices, names) }),
      show: (ticket, recording) => {
        this.#openTicket = ticket;
        this.#toShow = { ticket, recording };
      },
      partlyLoaded:
        this.#listeners.size > 0
          ? (status) => this.#update({ ...this.#describe(status), revision: this.state.revision + 1 })
          : undefined,
    });
    try {
      await this.#stores.sendTo(core, signal);
      await loader.loadAll();
      await core.call('choose', { choices: this.state.choices });
      const ticket = this.#dropped.inTicket(exampleTicket).length > 0 ? exampleTicket : this.#openTicket;
      // Naming is left to the last of several changes that came together.
      if (this.#queued === 1) await core.call('resolve', { ticket }, signal);
    } catch (error) {
      if (core.running && !signal.aborted) this.notify((error as Error).message);
    }
    if (core !== this.#core) return undefined;
    this.#dropped.move('waiting', 'skipped');
    return core.call('status').catch(() => undefined);
  }

  #discard(entries: Entry[]): void {
    if (entries.length === 0) return;
    for (const entry of entries) this.#dropped.remove(entry);
    const gone = new Map(entries.flatMap(({ listed }) => (listed ? [[listed, undefined] as const] : [])));
    this.#update({ choices: renameChoices(this.state.choices, gone) });
  }

  #restart(death: Death): void {
    const culprit = this.#culprit(death);
    this.#core = this.#startCore();
    this.#core.ready.catch((error) => this.#reportStart(error));
    this.#dropped.takeRemoved();
    this.#stores.restart();
    this.#dropped.move('loaded', 'waiting');
    this.#update({ progress: null });
    if (culprit) {
      this.#discard([culprit]);
      this.notify(`The worker stopped on ${label(culprit)}: ${death.cause}. It was restarted with the other files.`);
    } else {
      this.notify(`The worker stopped: ${death.cause}. It was restarted, and the files are kept.`);
      // A view may ask for the same thing as soon as the files are back, so the second time they wait for Retry.
      if (++this.#blamelessDeaths > 1) this.#dropped.move('waiting', 'skipped');
    }
    void this.#change(() => {});
  }

  /** No file is at fault unless files were being read. Memory runs out on the whole step, not on its last read. */
  #culprit({ file, outOfMemory }: Death): Entry | undefined {
    if (!this.state.progress || (this.#exporting > 0 && this.#queued === 0)) return undefined;
    const [read, worked] = [this.#dropped.get(file), this.#dropped.holding(this.state.progress.file)];
    return outOfMemory ? (worked ?? read) : (read ?? worked);
  }

  #reportStart(error: Error): void {
    if (error.name !== 'AbortError') this.notify(`symdrop could not start: ${error.message}`);
  }

  /** Steps can follow each other faster than anyone reads, and drawing each would take time from the core. */
  #hearProgress(progress: Progress | null): void {
    if (!progress && this.#queued + this.#exporting > 0) return;
    if (!progress || !this.state.progress) {
      this.#update({ progress });
      return;
    }
    this.state = { ...this.state, progress };
    this.#progressDrawn ??= delay(progressMilliseconds).then(() => {
      this.#progressDrawn = undefined;
      this.#update({});
    });
  }

  #showProgress(step: string): void {
    if (!this.state.progress) this.#update({ progress: { step, done: 0, total: 0 } });
  }

  #update(change: Partial<EngineState>): void {
    this.state = { ...this.state, ...change };
    for (const listener of [...this.#listeners]) listener();
  }
}
