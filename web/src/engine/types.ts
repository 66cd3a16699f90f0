/** A file with its path inside the drop, such as "ticket/perf.data". */
export interface NamedFile {
  name: string;
  file: Blob;
}

/** What a file was taken for, and what it was used for or why it was not. */
export interface FileStatus {
  name: string;
  /** The archive that holds it; empty or absent for a dropped file. */
  parent?: string;
  size: number;
  kind: string;
  buildId?: string;
  /** Whether it can be assigned to a module. */
  symbols: boolean;
  used: boolean;
  failed: boolean;
  note: string;
}

export interface Recording {
  name: string;
  format: string;
  kind: string;
}

export interface Progress {
  step: string;
  done: number;
  /** 0 if it is not known. */
  total: number;
}

/** What the user decided about one recording. */
export interface Choices {
  /** File names by module key. */
  assign?: Record<string, string>;
  /** In hex, such as "0x1e000000": a JSON number cannot hold 64 bits. */
  kernelSlide?: string;
}

/** Something that the user must be told, such as a restart of the worker. */
export interface Notice {
  id: number;
  text: string;
}

export interface Format {
  name: string;
  extension: string;
  mediaType: string;
  about: string;
}

/** A new object after every change. Fields that did not change keep their identity. */
export interface EngineState {
  files: FileStatus[];
  /** The default one is first. */
  recordings: Recording[];
  /** Null when no work is under way. */
  progress: Progress | null;
  /** Work was cancelled and is left for retry(). */
  cancelled: boolean;
  notices: Notice[];
  /** By recording name. */
  choices: Record<string, Choices>;
  /** Grows whenever any profile may have changed. */
  revision: number;
}

export interface ExportOptions {
  /** The default one if left out. */
  recording?: string;
  /** A view.Query. */
  query?: object;
  scrub?: boolean;
  /** Whether a saved report carries source text. */
  source?: boolean;
}
