import type { FromDecoder, ToDecoder } from './messages';

/** Each decoder holds about 70 MiB. */
const maxDecoders = 6;
const idleMilliseconds = 5000;

type Bytes = Uint8Array<ArrayBuffer>;

interface Job {
  block: Bytes;
  contentLength: number;
  done(content?: Bytes): void;
}

interface Decoder {
  port: MessagePort;
  job?: Job;
  wasm: number;
}

/** Workers that decode xz blocks for the core. They start when there is work, and end soon after it. */
export class Decoders {
  readonly limit = Math.min(navigator.hardwareConcurrency, maxDecoders);
  readonly #start: (port: MessagePort) => void;
  readonly #jobs: Job[] = [];
  #decoders: Decoder[] = [];
  #idleTimer?: ReturnType<typeof setTimeout>;

  constructor(start: (port: MessagePort) => void) {
    this.#start = start;
  }

  /** The WebAssembly memory of them all. */
  get wasm(): number {
    return this.#decoders.reduce((sum, decoder) => sum + decoder.wasm, 0);
  }

  decode(job: Job): void {
    this.#jobs.push(job);
    this.#assign();
  }

  #assign(): void {
    clearTimeout(this.#idleTimer);
    for (let job = this.#jobs[0]; job; job = this.#jobs[0]) {
      const decoder = this.#decoders.find((decoder) => !decoder.job) ?? this.#hire();
      if (!decoder) return;
      decoder.job = this.#jobs.shift();
      const { block, contentLength } = job;
      decoder.port.postMessage({ block, contentLength } satisfies ToDecoder, [block.buffer]);
    }
    this.#idleTimer = setTimeout(() => this.#dismiss((decoder) => !decoder.job), idleMilliseconds);
  }

  #hire(): Decoder | undefined {
    if (this.#decoders.length >= this.limit) return undefined;
    const { port1, port2 } = new MessageChannel();
    const decoder: Decoder = { port: port1, wasm: 0 };
    port1.onmessage = ({ data }: MessageEvent<FromDecoder>) => {
      const { job } = decoder;
      decoder.job = undefined;
      decoder.wasm = data.wasm;
      if (!data.content) this.#dismiss((other) => other === decoder);
      this.#assign();
      job?.done(data.content);
    };
    this.#start(port2);
    this.#decoders.push(decoder);
    return decoder;
  }

  #dismiss(which: (decoder: Decoder) => boolean): void {
    for (const { port } of this.#decoders.filter(which)) port.postMessage(null satisfies ToDecoder);
    this.#decoders = this.#decoders.filter((decoder) => !which(decoder));
  }
}
