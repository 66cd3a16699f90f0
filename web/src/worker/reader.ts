// The reader worker. A Blob's stream moves only while its thread is idle, which the core's thread never is.
import { bufferSize } from './buffers';
import { type Filler, inflating, plain } from './fillers';
import type { FromReader, ToReader } from './messages';

/**
 * The browser reads one stream on one thread at a time, and starting a stream costs as much as reading several megabytes.
 * So a long range is dealt out, piece by piece, to a few streams that last for a whole stretch.
 */
const pieceSize = 2 * bufferSize;
const maxLanes = 6;
const stretchSize = 64 * pieceSize;

interface Lane {
  filler: Promise<Filler>;
  last?: Promise<unknown>;
}

/** A range that is being read. Every fill but the last is of bufferSize bytes. */
class Reading {
  readonly #blob: Blob;
  readonly #inflatedSize?: number;
  readonly #lanes = new Map<number, Lane>();
  #offset = 0;
  #delivered = Promise.resolve();

  constructor(blob: Blob, inflatedSize?: number) {
    this.#blob = blob;
    this.#inflatedSize = inflatedSize;
  }

  /** Delivers in the order of the calls. There are no bytes if the file could not be read. */
  fill(buffer: ArrayBuffer, length: number, deliver: (bytes?: Uint8Array<ArrayBuffer>) => void): void {
    const lane = this.#lane();
    const filled = Promise.all([lane.filler, lane.last])
      .then(([filler]) => filler.fill(buffer, length))
      .catch(() => undefined);
    lane.last = filled;
    this.#offset += length;
    this.#delivered = this.#delivered.then(() => filled).then(deliver);
    if (this.#inflatedSize === undefined && this.#offset % stretchSize === 0) this.#closeLanes(this.#delivered);
  }

  close(): void {
    this.#closeLanes();
  }

  #lane(): Lane {
    const size = this.#inflatedSize;
    if (size !== undefined) return this.#laneAt(0, () => inflating(this.#blob, size));
    const start = this.#offset - (this.#offset % stretchSize);
    const end = Math.min(start + stretchSize, this.#blob.size);
    const lanes = Math.min(Math.ceil((end - start) / (2 * pieceSize)), maxLanes);
    const index = Math.floor((this.#offset - start) / pieceSize) % lanes;
    return this.#laneAt(index, () => {
      if (lanes === 1) return plain(this.#blob.slice(start, end));
      const pieces: Blob[] = [];
      for (let at = start + index * pieceSize; at < end; at += lanes * pieceSize) {
        pieces.push(this.#blob.slice(at, at + pieceSize));
      }
      return plain(new Blob(pieces));
    });
  }

  #laneAt(index: number, open: () => Filler): Lane {
    const lane = this.#lanes.get(index) ?? { filler: Promise.resolve().then(open) };
    this.#lanes.set(index, lane);
    return lane;
  }

  #closeLanes(after?: Promise<void>): void {
    for (const { filler } of this.#lanes.values()) {
      Promise.all([filler, after]).then(
        ([opened]) => opened.close(),
        () => {},
      );
    }
    this.#lanes.clear();
  }
}

export function serveReads(port: MessagePort): void {
  const readings = new Map<number, Reading>();
  port.onmessage = ({ data }: MessageEvent<ToReader>) => {
    const { stream } = data;
    if (data.type === 'open') {
      readings.set(stream, new Reading(data.blob, data.inflatedSize));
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
