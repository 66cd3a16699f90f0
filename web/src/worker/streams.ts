import { type Buffers, bufferSize } from './buffers';
import type { FromReader, ToReader } from './messages';

/** Buffers in flight for one stream. A stream starts with fewer, in case only its start is wanted. */
const readAhead = 16;

/** A range of a file, which the reader worker reads, and may inflate, ahead of Go. */
export class Stream {
  failed = false;
  readonly #id: number;
  readonly #port: MessagePort;
  readonly #buffers: Buffers;
  readonly #arrived: Uint8Array<ArrayBuffer>[] = [];
  /** The sizes of the buffers that the reader has. */
  readonly #lent: number[] = [];
  #unasked: number;
  #waiter?: () => void;

  constructor(id: number, blob: Blob, port: MessagePort, buffers: Buffers, inflatedSize?: number) {
    this.#id = id;
    this.#port = port;
    this.#buffers = buffers;
    this.#unasked = inflatedSize ?? blob.size;
    this.#post({ type: 'open', stream: id, blob, inflatedSize });
    this.#lend();
    this.#lend();
  }

  /** Copies what has arrived, and returns its length. */
  read(into: Uint8Array): number {
    let done = 0;
    for (let first = this.#arrived[0]; first && done < into.length; first = this.#arrived[0]) {
      const part = first.subarray(0, into.length - done);
      into.set(part, done);
      done += part.length;
      this.#arrived[0] = first.subarray(part.length);
      if (part.length < first.length) break;
      this.#arrived.shift();
      this.#buffers.give(first.buffer);
      this.#lend();
      this.#lend();
    }
    return done;
  }

  /** Calls back when more has arrived, or the stream has failed or been closed. */
  wait(waiter: () => void): void {
    this.#waiter = waiter;
  }

  receive({ bytes }: FromReader): void {
    if (bytes) {
      this.#lent.shift();
      this.#arrived.push(bytes);
    }
    this.failed ||= !bytes;
    const waiter = this.#waiter;
    this.#waiter = undefined;
    waiter?.();
  }

  close(): void {
    this.#post({ type: 'close', stream: this.#id });
    for (const bytes of this.#arrived) this.#buffers.give(bytes.buffer);
    for (const size of this.#lent) this.#buffers.count(-size);
    // Go is running, and cannot be entered again.
    if (this.#waiter) queueMicrotask(this.#waiter);
  }

  #lend(): void {
    if (this.#unasked === 0 || this.#lent.length + this.#arrived.length >= readAhead) return;
    const length = Math.min(this.#unasked, bufferSize);
    const buffer = this.#buffers.take(length > bufferSize / 8 ? bufferSize : length);
    this.#unasked -= length;
    this.#lent.push(buffer.byteLength);
    this.#post({ type: 'fill', stream: this.#id, buffer, length }, [buffer]);
  }

  #post(message: ToReader, transfer: Transferable[] = []): void {
    this.#port.postMessage(message, transfer);
  }
}
