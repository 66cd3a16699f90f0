import type { NamedFile } from './types';

/**
 * "waiting" files go to the core next. Cancel leaves those that did not get there "skipped".
 */
type Stage = 'waiting' | 'loaded' | 'skipped';

export interface Entry extends NamedFile {
  id: number;
  stage: Stage;
}

/** The dropped files. The page owns them, so that they outlive a worker. */
export class Shelf {
  readonly #entries = new Map<string, Entry>();
  #removed: string[] = [];
  #nextID = 1;

  /**
   * A file dropped again is kept once, and one that has changed on disk replaces its old self.
   * Another file of a name that is taken, such as a second machine's perf.data, goes into a numbered folder.
   */
  async put(files: NamedFile[]): Promise<void> {
    for (const { name, file } of files) {
      for (let copy = 1; ; copy++) {
        const path = copy === 1 ? name : `(${copy})/${name}`;
        const held = this.#entries.get(path);
        if (held && !(await readable(held.file))) this.remove(path);
        else if (held && !(await alike(held.file, file))) continue;

        const entry = this.#entries.get(path) ?? { id: this.#nextID++, name: path, file, stage: 'waiting' };
        if (entry.stage === 'skipped') entry.stage = 'waiting';
        this.#entries.set(path, entry);
        break;
      }
    }
  }

  remove(name: string): void {
    if (this.#entries.delete(name)) this.#removed.push(name);
  }

  /** The names removed since the last time. */
  takeRemoved(): string[] {
    return this.#removed.splice(0);
  }

  all(): Entry[] {
    return [...this.#entries.values()];
  }

  at(stage: Stage): Entry[] {
    return this.all().filter((entry) => entry.stage === stage);
  }

  move(from: Stage, to: Stage): void {
    for (const entry of this.at(from)) entry.stage = to;
  }
}

async function readable(file: Blob): Promise<boolean> {
  try {
    await file.slice(0, 1).arrayBuffer();
    return true;
  } catch {
    return false;
  }
}

const compareStep = 4 << 20;

/** Compares contents: two machines' kallsyms have one size, and unpacked files may have one date. */
async function alike(a: Blob, b: Blob): Promise<boolean> {
  if (a === b) return true;
  if (a.size !== b.size || !(await readable(b))) return false;
  for (let at = 0; at < a.size; at += compareStep) {
    const read = async (blob: Blob) => new Uint8Array(await blob.slice(at, at + compareStep).arrayBuffer());
    const [x, y] = await Promise.all([read(a), read(b)]);
    for (let i = 0; i < x.length; i++) if (x[i] !== y[i]) return false;
  }
  return true;
}
