import type { Announcements } from '../engine/calls.gen';
import { Buffers } from './buffers';
import { Files, workersCanRead } from './files';
import type { FromCore, FromReader, Memory, Result } from './messages';
import { Pool } from './pool';
import { Runtime } from './runtime';
import { ScratchFile } from './scratch';
import { Stream } from './streams';

const arrayTypes = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  float32: Float32Array,
  float64: Float64Array,
};

type Send = (message: FromCore, transfer?: Transferable[]) => void;

/** Everything that Go asks of JavaScript. The other half is wasm/host.go. */
export class Host {
  readonly #buffers = new Buffers();
  readonly files = new Files(this.#buffers);
  readonly runtime = new Runtime((death) => this.#send({ type: 'died', death: { ...death, file: this.#lastRead } }));
  readonly #pool = new Pool((port) => this.#send({ type: 'jobs', port }, [port]));
  readonly #post: Send;
  readonly #text = new TextDecoder();
  readonly #arrays = new Map<number, Result['arrays']>();
  readonly #streams = new Map<number, { stream: Stream; file: number; inflates: boolean }>();
  readonly #scratch = new Map<number, { content: ScratchFile; file?: number }>();
  #lastHandle = 0;
  /** The dropped file that Go read last, itself or unpacked. If Go dies, it is the suspect. */
  #lastRead?: number;
  #peak: Memory = { wasm: 0, scratch: 0 };

  constructor(post: Send) {
    this.#post = post;
  }

  start(module: WebAssembly.Module, reader: MessagePort): Promise<void> {
    return this.runtime.start(module, {
      ...this.#resultImports(),
      ...this.#fileImports(reader),
      ...this.#scratchImports(),
      ...this.#scheduleImports(),
    });
  }

  /** Returns the id of a scratch file with these bytes. */
  adopt(bytes: Uint8Array<ArrayBuffer>): number {
    return this.#addScratch(ScratchFile.adopt(this.#buffers, bytes));
  }

  #resultImports() {
    const text = (address: number, length: number) => this.#text.decode(this.runtime.bytes(address, length));
    return {
      attach: (
        id: number,
        name: number,
        nameLength: number,
        kind: number,
        kindLength: number,
        at: number,
        n: number,
      ) => {
        const Type = arrayTypes[text(kind, kindLength) as keyof typeof arrayTypes];
        const { buffer } = this.runtime.bytes(at, n * Type.BYTES_PER_ELEMENT).slice();
        this.#arrays.set(id, { ...this.#arrays.get(id), [text(name, nameLength)]: new Type(buffer) });
      },
      output: (id: number, data: number, length: number) => {
        const bytes = this.runtime.bytes(data, length).slice();
        this.#send({ type: 'output', id, bytes }, [bytes.buffer]);
      },
      reply: (id: number, json: number, length: number) => {
        const arrays = this.#arrays.get(id) ?? {};
        this.#arrays.delete(id);
        const buffers = Object.values(arrays).map((array) => array.buffer);
        this.#send({ type: 'reply', id, reply: { json: text(json, length), arrays } }, buffers);
      },
      fail: (id: number, message: number, length: number, cancelled: number) => {
        this.#arrays.delete(id);
        this.#send({ type: 'reply', id, reply: { error: text(message, length), aborted: cancelled !== 0 } });
      },
      announce: (name: number, nameLength: number, json: number, length: number) =>
        this.#send({ type: 'announce', name: text(name, nameLength) as keyof Announcements, json: text(json, length) }),
    };
  }

  /** Returns a port to the page's own thread, which then reads in place of the reader worker. */
  #askPageToRead(): MessagePort {
    const { port1, port2 } = new MessageChannel();
    this.#send({ type: 'reader', port: port2 }, [port2]);
    return port1;
  }

  #fileImports(worker: MessagePort) {
    const canRead = workersCanRead();
    const reader = canRead ? worker : this.#askPageToRead();
    reader.onmessage = ({ data }: MessageEvent<FromReader>) => this.#streams.get(data.stream)?.stream.receive(data);
    return {
      canRead: () => canRead,
      fileRead: (file: number, offset: number, into: number, length: number) => {
        this.#lastRead = file;
        try {
          this.files.read(file, offset, this.runtime.bytes(into, length));
          return true;
        } catch {
          this.#send({ type: 'unreadable', file });
          return false;
        }
      },
      streamOpen: (file: number, offset: number, length: number, inflatedSize: number) => {
        const id = ++this.#lastHandle;
        const blob = this.files.blob(file).slice(offset, offset + length);
        this.#streams.set(id, {
          stream: new Stream(id, blob, reader, this.#buffers, inflatedSize || undefined),
          file,
          inflates: inflatedSize > 0,
        });
        return id;
      },
      streamRead: (id: number, into: number, length: number) => {
        const { stream, file, inflates } = lookUp(this.#streams, id);
        this.#lastRead = file;
        const copied = stream.read(this.runtime.bytes(into, length));
        if (copied > 0 || !stream.failed) return copied;
        if (!inflates) this.#send({ type: 'unreadable', file });
        return -1;
      },
      streamWait: (id: number, ticket: number) => lookUp(this.#streams, id).stream.wait(() => this.#wake(ticket)),
      streamClose: (id: number) => {
        this.#streams.get(id)?.stream.close();
        this.#streams.delete(id);
      },
    };
  }

  #scratchImports() {
    return {
      scratchCreate: () => this.#addScratch(new ScratchFile(this.#buffers)),
      scratchWrite: (id: number, data: number, length: number) => {
        try {
          lookUp(this.#scratch, id).content.write(this.runtime.bytes(data, length));
          return true;
        } catch {
          return false;
        }
      },
      scratchRead: (id: number, offset: number, into: number, length: number) => {
        const { content, file } = lookUp(this.#scratch, id);
        this.#lastRead = file;
        content.read(offset, this.runtime.bytes(into, length));
      },
      scratchSize: (id: number) => lookUp(this.#scratch, id).content.size,
      scratchClose: (id: number) => {
        this.#scratch.get(id)?.content.close();
        this.#scratch.delete(id);
      },
    };
  }

  #scheduleImports() {
    // A message comes round at once, where a timer is clamped to 4 ms, or to a second in a hidden tab.
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }: MessageEvent<number>) => this.#wake(data);
    return {
      yield: (ticket: number) => port2.postMessage(ticket),
      cores: () => navigator.hardwareConcurrency,
      delegate: (
        order: number,
        orderLength: number,
        files: number,
        count: number,
        input: number,
        length: number,
        ticket: number,
      ) =>
        this.#pool.run({
          job: {
            order: this.#text.decode(this.runtime.bytes(order, orderLength)),
            files: Array.from(new Uint32Array(this.runtime.bytes(files, 4 * count).slice().buffer), (id) => [
              id,
              this.files.blob(id),
            ]),
            input: this.runtime.bytes(input, length).slice(),
          },
          done: (result) => this.#wake(ticket, result && this.adopt(result)),
        }),
    };
  }

  #addScratch(content: ScratchFile): number {
    this.#scratch.set(++this.#lastHandle, { content, file: this.#lastRead });
    return this.#lastHandle;
  }

  #wake(ticket: number, answer = 0): void {
    this.runtime.entries?.wake(ticket, answer);
  }

  #send(message: FromCore, transfer?: Transferable[]): void {
    const wasm = Math.max(this.#peak.wasm, this.runtime.memorySize + this.#pool.memory('wasm'));
    const scratch = Math.max(this.#peak.scratch, this.#buffers.peak + this.#pool.memory('scratch'));
    if (wasm > this.#peak.wasm || scratch > this.#peak.scratch) {
      this.#peak = { wasm, scratch };
      this.#post({ type: 'memory', peak: this.#peak });
    }
    this.#post(message, transfer);
  }
}

function lookUp<T>(handles: Map<number, T>, id: number): T {
  const found = handles.get(id);
  if (!found) throw new Error(`handle ${id} is closed`);
  return found;
}
