import { abortError } from '../engine/core';
import type { Engine } from '../engine/engine';
import type { ExportOptions, FileInfo, Memory, Symdrop } from './symdrop';

/** The public face of an engine. symdrop.d.ts documents it, and everything in it is a promise to users. */
export class Api implements Symdrop {
  readonly version: string;
  readonly ready: Promise<void>;
  readonly #engine: Engine;
  #closed = false;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.version = engine.version;
    this.ready = engine.ready;
  }

  async add(files: Iterable<File>): Promise<void> {
    const list = [...files];
    if (!list.every(isFile)) throw new TypeError('symdrop.add takes a FileList or an array of File');
    await Promise.all([this.#engine.add(list, 'api'), this.ready]);
    if (this.#closed) throw abortError('symdrop was closed');
  }

  export(format: string, options: ExportOptions = {}): Promise<Blob> {
    const { recording, event, scrub, source, variables, tasks, summary, syntax } = options;
    const chosen = { scrub, source, variables, tasks, summary, syntax, function: options.function };
    return this.#engine.export(format, { recording, query: { event }, ...chosen });
  }

  async files(): Promise<FileInfo[]> {
    await this.#engine.idle();
    const recordings = new Set(this.#engine.state.recordings.map(({ name }) => name));
    return this.#engine.state.files.map(({ name, failed, note }) => ({
      name,
      recording: recordings.has(name),
      failed,
      note,
    }));
  }

  memory(): Memory {
    return this.#engine.memory();
  }

  close(): void {
    this.#closed = true;
    this.#engine.close();
  }
}

/** instanceof would refuse a File from another frame. */
function isFile(value: unknown): boolean {
  return Object.prototype.toString.call(value) === '[object File]';
}
