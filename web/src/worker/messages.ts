// The private messages between the page and its workers.
import type { Announcements } from '../engine/calls.gen';

/**
 * The first message to a worker, which gives it its role. The core holds the session. It is served, each over a port,
 * by a reader of files and by decoders of xz blocks.
 */
export type Start =
  { role: 'reader'; port: MessagePort } | { role: 'core' | 'decoder'; port: MessagePort; module: WebAssembly.Module };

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
  | { type: 'decoder' | 'reader'; port: MessagePort }
  | { type: 'died'; death: Death };

/** Each "fill" lends the reader a buffer, which comes back with the stream's next bytes. */
export type ToReader =
  | { type: 'open'; stream: number; blob: Blob }
  | { type: 'fill'; stream: number; buffer: ArrayBuffer; length: number }
  | { type: 'close'; stream: number };

/** There are no bytes if the file could not be read. */
export interface FromReader {
  stream: number;
  bytes?: Uint8Array<ArrayBuffer>;
}

/** Null ends the decoder. */
export type ToDecoder = { block: Uint8Array<ArrayBuffer>; contentLength: number } | null;

/** There is no content if the block is damaged or the decoder died. */
export interface FromDecoder {
  content?: Uint8Array<ArrayBuffer>;
  wasm: number;
}
