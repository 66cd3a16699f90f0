import type { Choices, NamedFile, Origin } from './types';

/** A waiting file goes to the core next. Cancel leaves those that did not get there skipped. */
type Stage = 'waiting' | 'loaded' | 'skipped';

/** Files that came together. */
export interface Drop {
  readonly id: number;
  readonly origin: Origin;
  ticket: number;
  /** It starts a ticket of its own if it proves to hold a recording. */
  undecided: boolean;
  /** The ticket that was open when it started its own. */
  apartFrom?: number;
  /** The recording that it brought a second time. */
  repeats?: string;
}

export interface Entry extends NamedFile {
  id: number;
  drop: Drop;
  stage: Stage;
  /** Its name in the core, which numbers namesakes: "perf.data (2)". */
  listed?: string;
}

export const exampleTicket = 0;
export const firstTicket = 1;

/** The dropped files. The page owns them, so that they outlive a worker. */
export class DroppedFiles {
  readonly #entries = new Map<number, Entry>();
  readonly #removed: string[] = [];
  readonly drops: Drop[] = [];
  #lastID = 0;
  #lastTicket = firstTicket;

  /** A file dropped again takes the place of its old self, if that was skipped or has since changed on disk. */
  async put(files: NamedFile[], origin: Origin, ticket: number): Promise<void> {
    const sizes = new Map(files.map(({ name, file }) => [name, file.size]));
    const namesakes = this.inTicket(ticket).filter((entry) => sizes.has(entry.name));
    await Promise.all(
      namesakes.map(async (entry) => {
        const again = entry.stage === 'skipped' && sizes.get(entry.name) === entry.file.size;
        if (again || !(await readable(entry.file))) this.remove(entry);
      }),
    );
    const drop = { id: this.drops.length, origin, ticket, undecided: origin !== 'api' && origin !== 'example' };
    this.drops.push(drop);
    // The core looks at files in the order of their names, and the worker reads ahead in the order of their ids.
    for (const file of files.toSorted((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)))) {
      this.#entries.set(++this.#lastID, { ...file, id: this.#lastID, drop, stage: 'waiting' });
    }
  }

  newTicket(): number {
    return ++this.#lastTicket;
  }

  /** An id that no file has. */
  reserveID(): number {
    return ++this.#lastID;
  }

  remove(entry: Entry): void {
    this.#entries.delete(entry.id);
    if (entry.stage === 'loaded' && entry.listed) this.#removed.push(entry.listed);
  }

  /** Takes a file out of the core, to be loaded anew. */
  unload(entry: Entry): void {
    if (entry.stage === 'loaded' && entry.listed) this.#removed.push(entry.listed);
    Object.assign(entry, { stage: 'waiting', listed: undefined });
  }

  /** Brings back a file that was removed. */
  restore(entry: Entry): void {
    this.#entries.set(entry.id, { ...entry, stage: entry.stage === 'skipped' ? 'skipped' : 'waiting' });
  }

  /** The listed names of the loaded files that were removed since the last time. */
  takeRemoved(): string[] {
    return this.#removed.splice(0);
  }

  /**
   * Takes in the names under which the core lists files. After a whole load, a waiting file that has none was a copy.
   * Returns the new names by the old: a restarted core closes the gap that a removed namesake left.
   */
  list(entries: Entry[], names: Record<number, string>, whole: boolean): Map<string, string> {
    const renamed = new Map<string, string>();
    for (const entry of entries) {
      const listed = names[entry.id];
      if (listed === undefined) {
        if (whole) this.remove(entry);
        continue;
      }
      if (entry.listed !== undefined && entry.listed !== listed) renamed.set(entry.listed, listed);
      Object.assign(entry, { listed, stage: 'loaded' });
    }
    return renamed;
  }

  get(id?: number): Entry | undefined {
    return id === undefined ? undefined : this.#entries.get(id);
  }

  all(): Entry[] {
    return [...this.#entries.values()];
  }

  at(stage: Stage): Entry[] {
    return this.all().filter((entry) => entry.stage === stage);
  }

  inTicket(ticket: number): Entry[] {
    return this.all().filter((entry) => entry.drop.ticket === ticket);
  }

  /** The waiting files, drop by drop, so that a restarted core numbers namesakes as the last one did. */
  waitingDrops(): Entry[][] {
    const waiting = this.at('waiting');
    return this.drops.map((drop) => waiting.filter((entry) => entry.drop === drop)).filter(({ length }) => length > 0);
  }

  move(from: Stage, to: Stage): void {
    for (const entry of this.at(from)) entry.stage = to;
  }

  /** The dropped file that is, or holds, a file such as "ticket.zip/perf.data". */
  holding(name = ''): Entry | undefined {
    const found = this.all().filter((entry) => isWithin(name, label(entry)));
    return found.sort((a, b) => label(b).length - label(a).length)[0];
  }
}

export function label(entry: Entry): string {
  return entry.listed ?? entry.name;
}

/** Whether a name is that of a file, folder or archive, or of something inside it. */
export function isWithin(name: string, outer: string): boolean {
  return `${name}/`.startsWith(`${outer}/`);
}

/** The file or folder that was dropped, of a name such as "ticket/lib/libc.so.6". */
export function outermost(name: string): string {
  return name.split('/').find(Boolean) ?? name;
}

async function readable(file: Blob): Promise<boolean> {
  try {
    await file.slice(0, 1).arrayBuffer();
    return true;
  } catch {
    return false;
  }
}

/** Makes choices follow their files to new names. A file that has gone is renamed to undefined. */
export function renameChoices(
  choices: Record<string, Choices>,
  renamed: Map<string, string | undefined>,
): Record<string, Choices> {
  const rename = (name: string) => {
    for (const [old, now] of renamed) {
      if (isWithin(name, old)) return now && now + name.slice(old.length);
    }
    return name;
  };
  const result = Object.entries(choices).map(([recording, chosen]) => {
    const assign = Object.entries(chosen.assign ?? {}).map(([module, file]) => [module, rename(file)]);
    return [rename(recording), { ...chosen, assign: Object.fromEntries(assign.filter(([, file]) => file)) }];
  });
  return Object.fromEntries(result.filter(([recording]) => recording));
}
