import type { Calls, Choices, FileStatus, Progress, Status } from './calls.gen';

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

/** How files came. Those from the API all go into one ticket. A baseline's ticket is not opened. */
export type Origin = 'drop' | 'paste' | 'baseline' | 'api' | 'example';

export type ExampleName = 'profile' | 'crash';

/** One customer's files. Only a match by build-id crosses tickets. */
export interface Ticket {
  id: number;
  name: string;
  example: boolean;
}

/** A folder that is searched for what any ticket's recordings need, or a bundle that came with the page. */
export interface Store {
  name: string;
  size: number;
  files: number;
  builtIn: boolean;
}

/** What became of files that came together. */
export interface DropOutcome {
  id: number;
  origin: Origin;
  ticket: number;
  /** Those that are still there, with the members of archives. */
  files: FileStatus[];
  /** Some of them are not read yet. */
  incomplete: boolean;
  /** The ticket that was open when it started its own. */
  apartFrom?: number;
  /** The recording that it brought a second time. */
  repeats?: string;
}

/** A file that the core does not have yet. */
export interface UnreadFile {
  name: string;
  size: number;
  ticket: number;
  cancelled: boolean;
}

/** A new object after every change. Fields that did not change keep their identity. */
export interface EngineState extends Status {
  tickets: Ticket[];
  stores: Store[];
  /** The latest comes last. */
  drops: DropOutcome[];
  unread: UnreadFile[];
  /** A new object whenever a drop or an Undo calls for a ticket to be shown. */
  toShow?: { ticket: number; recording?: string };
  /** What undo() would bring back. */
  removed?: { name: string; isTicket: boolean };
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
