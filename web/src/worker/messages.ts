// The private messages between the page and its workers.
import type { Announcements } from '../engine/calls.gen';

/**
 * The first message to a worker, which gives it its role. The core holds the session. It is served, each over a port,
 * by a reader of files and by workers that do jobs. The reader gets a message for each worker that it serves.
 */
export type Start =
  | { role: 'reader'; port: MessagePort }
  | { role: 'core'; module: WebAssembly.Module; reader: MessagePort }
  | { role: 'jobs'; module: WebAssembly.Module; reader: MessagePort; port: MessagePort };

export type ToCore =
  | { type: 'files'; files: [id: number, file: Blob][] }
  | { type: 'call'; id: number; name: string; args: string }
  | { type: 'abort'; id: number };

export interface Memory {
  wasm: number;
  scratch: number;
}

export interface Death {
  cause: string;
  outOfMemory?: boolean;
  /** The id of the file that was read last. */
  file?: number;
}

export interface Result {
  json: string;
  arrays: Record<string, ArrayBufferView<ArrayBuffer>>;
}

export interface Failure {
  error: string;
  aborted: boolean;
}

export type FromCore =
  | { type: 'ready' }
  | { type: 'output'; id: number; bytes: Uint8Array<ArrayBuffer> }
  | { type: 'reply'; id: number; reply: Result | Failure }
  | { type: 'announce'; name: keyof Announcements; json: string }
  | { type: 'memory'; peak: Memory }
  | { type: 'unreadable'; file: number }
  | { type: 'jobs' | 'reader'; port: MessagePort }
  | { type: 'died'; death: Death };

/** Each "fill" lends the reader a buffer, which comes back with the stream's next bytes. */
export type ToReader =
  | { type: 'open'; stream: number; blob: Blob; inflatedSize?: number }
  | { type: 'fill'; stream: number; buffer: ArrayBuffer; length: number }
  | { type: 'close'; stream: number };

/** There are no bytes if the file could not be read. */
export interface FromReader {
  stream: number;
  bytes?: Uint8Array<ArrayBuffer>;
}

/** As in internal/serve/jobs.go. */
export interface Job {
  order: string;
  files: [id: number, file: Blob][];
  input: Uint8Array<ArrayBuffer>;
}

/** Null ends the worker. */
export type ToJobWorker = Job | null;

/** There is no result if the job failed or the worker died. */
export interface FromJobWorker {
  result?: Uint8Array<ArrayBuffer>;
  peak: Memory;
}
