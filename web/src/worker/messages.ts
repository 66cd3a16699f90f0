// The private messages between the page and its workers.
import type { FileStatus, Progress, Recording } from '../engine/types';

/** The first message to a worker, which gives it its role. */
export type Start =
  { role: 'core'; module: WebAssembly.Module; reader: MessagePort } | { role: 'reader'; port: MessagePort };

export type ToCore =
  | { type: 'files'; files: [id: number, file: Blob][] }
  | { type: 'call'; id: number; name: string; args: string }
  | { type: 'abort'; id: number };

export interface Status {
  files: FileStatus[];
  recordings: Recording[];
}

/** What Go announces without being asked. */
export interface Announcements {
  progress: Progress | null;
  status: Status;
}

export interface Memory {
  wasm: number;
  scratch: number;
}

export interface Death {
  cause: string;
  /** The id of the file that was read last. */
  file?: number;
}

export type Reply =
  { json: string; arrays: Record<string, ArrayBufferView>; output?: Blob } | { error: string; aborted: boolean };

export type FromCore =
  | { type: 'ready' }
  | { type: 'reply'; id: number; reply: Reply; memory: Memory }
  | { type: 'announce'; name: keyof Announcements; json: string; memory: Memory }
  | { type: 'unreadable'; file: number }
  | { type: 'died'; death: Death; memory: Memory };

/** Each "fill" lends the reader a buffer, which comes back with the stream's next bytes. */
export type ToReader =
  | { type: 'open'; stream: number; blob: Blob }
  | { type: 'fill'; stream: number; buffer: ArrayBuffer }
  | { type: 'close'; stream: number };

/** A length of 0 means that the file could not be read. */
export interface FromReader {
  stream: number;
  buffer?: ArrayBuffer;
  length: number;
}
