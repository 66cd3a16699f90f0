import { workerScript } from 'build:constants';
import type { Death, FromCore, Memory, Reply, Start, Status, ToCore } from '../worker/messages';
import type { Assets } from './assets';
import type { Progress } from './types';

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

let workerURL: string | undefined;

/** One life of the Go core and its workers, which the page reaches through named calls. */
export class Core {
  readonly ready: Promise<void>;
  readonly #events: CoreEvents;
  readonly #workers: Worker[] = [];
  readonly #calls = new Map<number, (reply: Reply) => void>();
  #nextCall = 1;
  #ended?: Reply;
  #failStart?: (error: Error) => void;

  constructor(assets: Assets, events: CoreEvents) {
    this.#events = events;
    this.ready = new Promise((resolve, reject) => {
      this.#failStart = reject;
      this.#start(assets, resolve).catch(reject);
    });
  }

  async #start(assets: Assets, started: () => void): Promise<void> {
    const [core, reader] = [this.#spawn(), this.#spawn()];
    const { port1, port2 } = new MessageChannel();
    reader.postMessage({ role: 'reader', port: port1 } satisfies Start, [port1]);
    core.onmessage = ({ data }: MessageEvent<FromCore>) => {
      if (data.type !== 'ready') return this.#receive(data);
      this.#failStart = undefined;
      started();
    };
    core.postMessage({ role: 'core', module: await assets.module(), reader: port2 } satisfies Start, [port2]);
  }

  #spawn(): Worker {
    // Chromium refuses module workers on file://.
    workerURL ??= URL.createObjectURL(new Blob([workerScript], { type: 'text/javascript' }));
    const worker = new Worker(workerURL);
    worker.onerror = (event) => {
      event.preventDefault();
      this.#die({ cause: event.message || 'the browser refused to run a worker' });
    };
    this.#workers.push(worker);
    return worker;
  }

  /** Lets Go read these files, by id, in the calls that follow. */
  share(files: [id: number, file: Blob][]): void {
    this.#post({ type: 'files', files });
  }

  /** Resolves to the call's JSON value, with its typed arrays as further fields. */
  async call<T>(name: string, args: object, signal?: AbortSignal): Promise<T> {
    const { json, arrays } = await this.#request(name, args, signal);
    const value = JSON.parse(json);
    return Object.keys(arrays).length > 0 ? { ...value, ...arrays } : value;
  }

  /** Resolves to what the call wrote. Its value is the media type. */
  async output(name: string, args: object, signal?: AbortSignal): Promise<Blob> {
    const { json, output } = await this.#request(name, args, signal);
    return new Blob(output ? [output] : [], { type: JSON.parse(json) });
  }

  async #request(name: string, args: object, signal?: AbortSignal) {
    await this.ready;
    signal?.throwIfAborted();
    const id = this.#nextCall++;
    const abort = () => this.#post({ type: 'abort', id });
    signal?.addEventListener('abort', abort);
    const reply =
      this.#ended ??
      (await new Promise<Reply>((resolve) => {
        this.#calls.set(id, resolve);
        this.#post({ type: 'call', id, name, args: JSON.stringify(args) });
      }));
    signal?.removeEventListener('abort', abort);
    if ('error' in reply) throw reply.aborted ? abortError(reply.error) : new Error(reply.error);
    return reply;
  }

  #post(message: ToCore): void {
    this.#workers[0]?.postMessage(message);
  }

  #receive(message: Exclude<FromCore, { type: 'ready' }>): void {
    if (this.#ended) return;
    if ('memory' in message) this.#events.memory(message.memory);
    switch (message.type) {
      case 'reply':
        this.#calls.get(message.id)?.(message.reply);
        this.#calls.delete(message.id);
        break;
      case 'announce':
        this.#events[message.name](JSON.parse(message.json));
        break;
      case 'unreadable':
        this.#events.unreadable(message.file);
        break;
      case 'died':
        this.#die(message.death);
    }
  }

  #die(death: Death): void {
    if (this.#ended) return;
    const running = !this.#failStart;
    this.#end({ error: `the worker stopped: ${death.cause}`, aborted: false });
    if (running) this.#events.died(death);
  }

  close(): void {
    this.#end({ error: 'symdrop was closed', aborted: true });
  }

  #end(reason: Extract<Reply, { error: string }>): void {
    this.#ended ??= reason;
    this.#failStart?.(reason.aborted ? abortError(reason.error) : new Error(reason.error));
    for (const worker of this.#workers) worker.terminate();
    for (const resolve of this.#calls.values()) resolve(reason);
    this.#calls.clear();
  }
}
