import type { Core } from './core';
import { outermost } from './dropped';
import type { NamedFile, Store } from './types';

/** The ticket under which the core lists the files that it took from stores. */
export const storeTicket = -1;

interface Kept extends Store {
  contents: (NamedFile & { id: number })[];
}

/** The folders and bundles that serve every ticket. The page owns them, so that they outlive a worker. */
export class Stores {
  #kept: Kept[] = [];
  /** What the core has. */
  #sent: Kept[] = [];

  /** A folder takes the place of an earlier one of its name. */
  add(files: NamedFile[], builtIn: boolean, newID: () => number): void {
    const name = outermost(files[0]?.name ?? '');
    const contents = files.map(({ name: path, file }) => ({
      id: newID(),
      name: builtIn ? path : path.replace(`${name}/`, ''),
      file,
    }));
    const size = files.reduce((sum, { file }) => sum + file.size, 0);
    this.remove(name);
    this.#kept.push({ name, size, files: files.length, builtIn, contents });
  }

  remove(name: string): void {
    this.#kept = this.#kept.filter((store) => store.builtIn || store.name !== name);
  }

  list(): Store[] {
    return this.#kept.map(({ contents, ...store }) => store);
  }

  /** The next core has none of them. */
  restart(): void {
    this.#sent = [];
  }

  async sendTo(core: Core, signal: AbortSignal): Promise<void> {
    if (this.#sent.some((store) => !this.#kept.includes(store))) {
      await core.call('removeStores');
      this.#sent = [];
    }
    for (const store of this.#kept.filter((store) => !this.#sent.includes(store))) {
      await core.share(store.contents.map(({ id, file }) => [id, file]));
      const files = store.contents.map(({ id, name, file }) => ({ id, name, size: file.size }));
      await core.call('addStore', { name: store.name, files, whole: store.builtIn }, signal);
      this.#sent.push(store);
    }
  }
}

/** A symbol bundle is a zip file that says so in its comment, which comes last. */
export async function isBundle({ file }: NamedFile): Promise<boolean> {
  return /symdrop symbol bundle, version \d+$/.test(await file.slice(-64).text());
}
