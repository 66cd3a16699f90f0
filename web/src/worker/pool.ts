import type { FromJobWorker, Job, Memory, ToJobWorker } from './messages';

/** As in internal/serve/jobs.go. With a fourth, a kernel's debug package takes more than 300 MiB. */
const maxWorkers = 3;
const idleMilliseconds = 5000;

interface Assignment {
  job: Job;
  done(result?: Uint8Array<ArrayBuffer>): void;
}

interface JobWorker {
  port: MessagePort;
  current?: Assignment;
  peak: Memory;
}

/** Workers that do jobs for the core. They start when there is work, and end soon after it. */
export class Pool {
  readonly #limit = Math.min(navigator.hardwareConcurrency, maxWorkers);
  readonly #start: (port: MessagePort) => void;
  readonly #waiting: Assignment[] = [];
  #workers: JobWorker[] = [];
  #idleTimer?: ReturnType<typeof setTimeout>;

  constructor(start: (port: MessagePort) => void) {
    this.#start = start;
  }

  /** The memory of them all. */
  memory(kind: keyof Memory): number {
    return this.#workers.reduce((sum, worker) => sum + worker.peak[kind], 0);
  }

  run(assignment: Assignment): void {
    this.#waiting.push(assignment);
    this.#assign();
  }

  #assign(): void {
    clearTimeout(this.#idleTimer);
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      const worker = this.#workers.find((worker) => !worker.current) ?? this.#hire();
      if (!worker) return;
      worker.current = this.#waiting.shift();
      worker.port.postMessage(next.job satisfies ToJobWorker, [next.job.input.buffer]);
    }
    this.#idleTimer = setTimeout(() => this.#dismiss((worker) => !worker.current), idleMilliseconds);
  }

  #hire(): JobWorker | undefined {
    if (this.#workers.length >= this.#limit) return undefined;
    const { port1, port2 } = new MessageChannel();
    const worker: JobWorker = { port: port1, peak: { wasm: 0, scratch: 0 } };
    port1.onmessage = ({ data }: MessageEvent<FromJobWorker>) => {
      const { current } = worker;
      worker.current = undefined;
      worker.peak = data.peak;
      if (!data.result) this.#dismiss((other) => other === worker);
      this.#assign();
      current?.done(data.result);
    };
    this.#start(port2);
    this.#workers.push(worker);
    return worker;
  }

  #dismiss(which: (worker: JobWorker) => boolean): void {
    for (const { port } of this.#workers.filter(which)) port.postMessage(null satisfies ToJobWorker);
    this.#workers = this.#workers.filter((worker) => !which(worker));
  }
}
