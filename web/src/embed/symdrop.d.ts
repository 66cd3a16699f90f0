/** Files that belong together, and a worker that symbolizes them. It needs no user interface. */
export declare class Symdrop {
  /** The version of symdrop. */
  readonly version: string;

  /** Resolves when the worker runs. The methods may be called before that. */
  readonly ready: Promise<void>;

  /**
   * Does what a drop does, and resolves when the work is done. A file's name, or its webkitRelativePath,
   * may be a path with slashes. A bad file does not reject: files() explains it.
   */
  add(files: Iterable<File>): Promise<void>;

  /** Waits for pending work, and returns the bytes that `symdrop --format=FORMAT` writes. */
  export(format: string, options?: ExportOptions): Promise<Blob>;

  /** Waits for pending work, and lists every file, the members of archives included. */
  files(): Promise<FileInfo[]>;

  /** The most memory that was in use so far. */
  memory(): Memory;

  /** Ends the worker and frees its memory. */
  close(): void;
}

export interface ExportOptions {
  /** The name of a recording among files(). By default, the one that the command would pick. */
  recording?: string;
  /** The name of an event or sample type. By default, the first with samples. */
  event?: string;
  /** Leaves out the host, command line, paths, process names and labels. */
  scrub?: boolean;
  /** Puts dropped source text into an `html` report. */
  source?: boolean;
  /** Exports every task of a kernel dump in place of its processors. */
  tasks?: boolean;
  /** Puts the registers and variables of a dump, which may be secrets, into `text`, `jsonl` or `html`. */
  variables?: boolean;
  /** Cuts a dump's `text` down to what a ticket needs. */
  summary?: boolean;
  /** The function that a format such as `disassembly` is about. By default, the hottest. */
  function?: string;
  /** How x86 instructions are spelled. */
  syntax?: 'att' | 'intel';
}

export interface FileInfo {
  name: string;
  /** Whether it can be exported. */
  recording: boolean;
  /** Whether it could not be read. */
  failed: boolean;
  /** For people: what it was used for, or why it was not. The wording may change. */
  note: string;
}

/** In bytes. */
export interface Memory {
  /** WebAssembly memory, summed over the workers. */
  wasm: number;
  /** Unpacked and buffered data outside it. */
  scratch: number;
}

/** `<symdrop-viewer>`, with the attributes src, symbols, view, search and theme. */
export interface SymdropViewerElement extends HTMLElement {
  /** The viewer's files. Reading this property starts a viewer that is still off screen. */
  readonly symdrop: Symdrop;
}

declare global {
  interface Window {
    /** Defined by symdrop.js, for pages without a bundler. */
    Symdrop: typeof Symdrop;
  }

  interface HTMLElementTagNameMap {
    'symdrop-viewer': SymdropViewerElement;
  }
}
