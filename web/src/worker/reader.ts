// The reader worker. A Blob's stream moves only while its thread is idle, which the core's thread never is.
import { bufferSize } from './buffers';
import type { FromReader, ToReader } from './messages';

type Bytes = Uint8Array<ArrayBuffer>;

interface Filler {
  /** Puts the next bytes at the start of a buffer, which may move to another ArrayBuffer object. */
  fill(buffer: ArrayBuffer, length: number): Promise<Bytes>;
  close(): void;
}

/** The browser reads one stream on one thread at a time, so a long range is read as several, which overlap. */
const segmentSize = 4 * bufferSize;

/** A range that is being read. Every fill but the last is of bufferSize bytes. */
class Reading {
  readonly #blob: Blob;
  readonly #fillers = new Set<Filler>();
  #offset = 0;
  #segment?: { filler: Filler; last: Promise<unknown> };
  #delivered = Promise.resolve();

  constructor(blob: Blob) {
    this.#blob = blob;
  }

  /** Delivers in the order of the calls. There are no bytes if the file could not be read. */
  fill(buffer: ArrayBuffer, length: number, deliver: (bytes?: Bytes) => void): void {
    if (!this.#segment || this.#offset % segmentSize === 0) {
      const filler = open(this.#blob.slice(this.#offset, this.#offset + segmentSize));
      this.#fillers.add(filler);
      this.#segment = { filler, last: Promise.resolve() };
    }
    const { filler, last } = this.#segment;
    const filled = last.then(() => filler.fill(buffer, length)).catch(() => undefined);
    this.#segment.last = filled;
    this.#offset += length;
    if (this.#offset % segmentSize === 0) void filled.then(() => this.#fillers.delete(filler) && filler.close());
    this.#delivered = this.#delivered.then(() => filled).then(deliver);
  }

  close(): void {
    for (const filler of this.#fillers) filler.close();
  }
}

export function serveReads(port: MessagePort): void {
  const readings = new Map<number, Reading>();
  port.onmessage = ({ data }: MessageEvent<ToReader>) => {
    const { stream } = data;
    if (data.type === 'open') {
      readings.set(stream, new Reading(data.blob));
    } else if (data.type === 'fill') {
      readings.get(stream)?.fill(data.buffer, data.length, (bytes) => {
        port.postMessage({ stream, bytes } satisfies FromReader, bytes ? [bytes.buffer] : []);
      });
    } else {
      readings.get(stream)?.close();
      readings.delete(stream);
    }
  };
}

function open(blob: Blob): Filler {
  try {
    return streaming(blob.stream().getReader({ mode: 'byob' }));
  } catch {
    return slicing(blob);
  }
}

/** Never asks for more than the stream holds: in Chromium, such a read does not always return. */
function streaming(reader: ReadableStreamBYOBReader): Filler {
  return {
    async fill(buffer, length) {
      for (let done = 0; done < length; ) {
        const { value } = await reader.read(new Uint8Array(buffer, done, length - done), { min: length - done });
        if (!value?.length) throw new Error('the file has shrunk');
        done += value.length;
        buffer = value.buffer;
      }
      return new Uint8Array(buffer, 0, length);
    },
    close: () => void reader.cancel().catch(() => {}),
  };
}

/** For browsers whose Blobs give no byte streams. */
function slicing(blob: Blob): Filler {
  let offset = 0;
  return {
    async fill(buffer, length) {
      const read = await blob.slice(offset, offset + length).arrayBuffer();
      if (read.byteLength < length) throw new Error('the file has shrunk');
      offset += length;
      const bytes = new Uint8Array(buffer, 0, length);
      bytes.set(new Uint8Array(read));
      return bytes;
    },
    close() {},
  };
}
