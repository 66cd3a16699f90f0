import { workerScript } from 'build:constants';
import type { Death, Failure, FromCore, Memory, Result, Start, ToCore } from '../worker/messages';
import { serveReads } from '../worker/reader';
import type { Assets } from './assets';
import type { Calls } from './calls.gen';
import { Output } from './output';
import type { Answer, Args, Progress, Status } from './types';

export interface CoreEvents {
  progress(progress: Progress | null): void;
  status(status: Status): void;
  memory(peak: Memory): void;
  unreadable(file: number): void;
  died(death: Death): void;
}

export function abortError(message: string): DOMException {
  return new DOMException(message, 'AbortError');
}

function toError({ error, aborted }: Failure): Error {
  return aborted ? abortError(error) : new Error(error);
}

let workerURL: string | undefined;

/** One life of the Go core and its workers, which the page reaches through named calls. */
export class Core {
  readonly ready: Promise<void>;
  readonly #assets: Assets;
  readonly #events: CoreEvents;
  readonly #workers: Worker[] = [];
  readonly #calls = new Map<number, { resolve(reply: Result | Failure): void; output?: Output }>();
  #reader?: Worker;
  #nextCall = 1;
  #starting?: { resolve(): void; reject(error: Error): void };
  #ended?: Failure;

  constructor(assets: Assets, events: CoreEvents) {
    this.#assets = assets;
    this.#events = events;
    this.ready = new Promise((resolve, reject) => {
      this.#starting = { resolve, reject };
    });
    this.#start().catch((error: Error) => this.#die({ cause: error.message }));
  }

  async #start(): Promise<void> {
    const core = this.#spawn();
    core.onmessage = ({ data }: MessageEvent<FromCore>) => this.#receive(data);
    this.#reader = this.#spawn();
    const reader = this.#connectReader();
    core.postMessage({ role: 'core', module: await this.#assets.module(), reader } satisfies Start, [reader]);
  }

  async #startJobWorker(port: MessagePort): Promise<void> {
    const worker = this.#spawn();
    const reader = this.#connectReader();
    const module = await this.#assets.module();
    worker.postMessage({ role: 'jobs', module, reader, port } satisfies Start, [reader, port]);
  }

  #connectReader(): MessagePort {
    const { port1, port2 } = new MessageChannel();
    this.#reader?.postMessage({ role: 'reader', port: port1 } satisfies Start, [port1]);
    return port2;
  }

  #spawn(): Worker {
    // Chromium refuses module workers on file://.
    workerURL ??= URL.createObjectURL(new Blob([workerScript], { type: 'text/javascript' }));
    const worker = new Worker(workerURL);
    worker.onerror = (event) => {
      event.preventDefault();
      this.#die({
        cause: event.message || "the browser refused a worker; a host's policy must allow worker-src blob:",
      });
    };
    this.#workers.push(worker);
    return worker;
  }

  get running(): boolean {
    return !this.#ended;
  }

  /** Lets Go read these files, by id, in the calls that follow. */
  async share(files: [id: number, file: Blob][]): Promise<void> {
    await this.ready;
    this.#post({ type: 'files', files });
  }

  /** Resolves to the call's JSON value, with its typed arrays as further fields. */
  async call<Name extends keyof Calls>(name: Name, args: Args<Name> = {}, signal?: AbortSignal): Promise<Answer<Name>> {
    const { json, arrays } = await this.#request(name, args, signal);
    const value = JSON.parse(json);
    return Object.keys(arrays).length > 0 ? { ...value, ...arrays } : value;
  }

  /** Resolves to what the call wrote. Its value is the media type. */
  async output<Name extends keyof Calls>(name: Name, args: Args<Name>, signal?: AbortSignal): Promise<Blob> {
    const output = new Output();
    const { json } = await this.#request(name, args, signal, output);
    return output.finish(JSON.parse(json));
  }

  close(): void {
    this.#end({ error: 'symdrop was closed', aborted: true });
  }

  async #request(name: string, args: object, signal?: AbortSignal, output?: Output): Promise<Result> {
    await this.ready;
    signal?.throwIfAborted();
    if (this.#ended) throw toError(this.#ended);
    const id = this.#nextCall++;
    const abort = () => this.#post({ type: 'abort', id });
    signal?.addEventListener('abort', abort);
    const reply = await new Promise<Result | Failure>((resolve) => {
      this.#calls.set(id, { resolve, output });
      this.#post({ type: 'call', id, name, args: JSON.stringify(args) });
    });
    signal?.removeEventListener('abort', abort);
    if ('error' in reply) throw toError(reply);
    return reply;
  }

  #post(message: ToCore): void {
    this.#workers[0]?.postMessage(message);
  }

  #receive(message: FromCore): void {
    if (this.#ended) return;
    switch (message.type) {
      case 'ready':
        this.#starting?.resolve();
        this.#starting = undefined;
        break;
      case 'output':
        this.#calls.get(message.id)?.output?.write(message.bytes);
        break;
      case 'reply':
        this.#calls.get(message.id)?.resolve(message.reply);
        this.#calls.delete(message.id);
        break;
      case 'announce':
        this.#events[message.name](JSON.parse(message.json));
        break;
      case 'memory':
        this.#events.memory(message.peak);
        break;
      case 'unreadable':
        this.#events.unreadable(message.file);
        break;
      case 'jobs':
        void this.#startJobWorker(message.port);
        break;
      case 'reader':
        serveReads(message.port);
        break;
      case 'died':
        this.#die(message.death);
    }
  }

  #die(death: Death): void {
    if (this.#ended) return;
    const started = !this.#starting;
    this.#end({ error: started ? `the worker stopped: ${death.cause}` : death.cause, aborted: false });
    if (started) this.#events.died(death);
  }

  #end(reason: Failure): void {
    this.#ended ??= reason;
    this.#starting?.reject(toError(reason));
    for (const worker of this.#workers) worker.terminate();
    for (const { resolve } of this.#calls.values()) resolve(reason);
    this.#calls.clear();
  }
}
