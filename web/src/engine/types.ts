import type { Calls, Choices, Progress, Status } from './calls.gen';

export type { Choices, ExportOptions, FileStatus, ListedRecording as Recording, Progress, Status } from './calls.gen';

/** Go gives an argument that is left out its zero value. */
export type Args<Name extends keyof Calls> = Partial<Calls[Name]['args']>;
export type Answer<Name extends keyof Calls> = Calls[Name]['result'];

/** A file with its path inside the drop, such as "ticket/perf.data". */
export interface NamedFile {
  name: string;
  file: Blob;
}

/** Something that the user must be told, such as a restart of the worker. */
export interface Notice {
  id: number;
  text: string;
}

/** A new object after every change. Fields that did not change keep their identity. */
export interface EngineState extends Status {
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
