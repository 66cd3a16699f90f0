import 'build:wasm_exec';
import type { Death } from './messages';

/** The functions of wasm/main.go. Each runs Go until all its goroutines are blocked. */
export interface Entries {
  call(id: number, name: string, args: string): void;
  /** Does a job whose input is in a scratch file, and replies as a call of that id does. */
  work(scratch: number, order: string): void;
  abort(id: number): void;
  wake(ticket: number, answer: number): void;
}

declare const Go: new () => {
  importObject: WebAssembly.Imports;
  exit(code: number): void;
  run(instance: WebAssembly.Instance): Promise<void>;
};

/** A running Go program. A worker holds one. */
export class Runtime {
  /** Absent before the start and after death. */
  entries?: Entries;
  #memory?: WebAssembly.Memory;
  #errors = '';
  #dead = false;
  readonly #died: (death: Death) => void;

  constructor(died: (death: Death) => void) {
    this.#died = died;
    // A trap, such as a stack overflow, surfaces in whichever event or timer had entered Go.
    addEventListener('error', (event) => this.#die(event, event.message));
    addEventListener('unhandledrejection', (event) => this.#die(event, String(event.reason)));
  }

  async start(module: WebAssembly.Module, imports: WebAssembly.ModuleImports): Promise<void> {
    const go = new Go();
    const globals = globalThis as unknown as { fs: object; symdropStarted(entries: Entries): void };
    globals.symdropStarted = (entries) => {
      this.entries = entries;
    };
    Object.assign(globals.fs, { writeSync: (_: number, bytes: Uint8Array) => this.#print(bytes) });
    go.exit = (code) => this.#die(undefined, `exit status ${code}`);
    const instance = await WebAssembly.instantiate(module, { ...go.importObject, symdrop: imports });
    this.#memory = instance.exports.mem as WebAssembly.Memory;
    void go.run(instance);
  }

  get memorySize(): number {
    return this.#memory?.buffer.byteLength ?? 0;
  }

  /** A view of Go's memory, good until Go runs again. An address above 2 GiB arrives negative. */
  bytes(address: number, length: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array((this.#memory as WebAssembly.Memory).buffer, address >>> 0, length >>> 0);
  }

  /** Go prints only its last words. */
  #print(bytes: Uint8Array): number {
    if (this.#errors.length < 1 << 16) this.#errors += new TextDecoder().decode(bytes);
    return bytes.length;
  }

  #die(event: Event | undefined, fallback: string): void {
    event?.preventDefault();
    if (this.#dead) return;
    this.#dead = true;
    this.entries = undefined;
    console.error(this.#errors || fallback);
    const cause = /^(?:panic|fatal error): (.*)/m.exec(this.#errors)?.[1] ?? fallback;
    const outOfMemory = /out of memory|allocation failed/i.test(cause);
    this.#died({ cause: outOfMemory ? 'it ran out of memory' : cause, outOfMemory });
  }
}
