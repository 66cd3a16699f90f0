import type { Core } from './core';
import { type Drop, type DroppedFiles, type Entry, outermost } from './dropped';
import type { Status } from './types';

interface LoaderEvents {
  /** Files are listed under new names, given by the old ones. */
  renamed(names: Map<string, string>): void;
  /** A drop has started a ticket, or has brought a recording that a ticket has already. */
  show(ticket: number, recording?: string): void;
  /** A recording can be shown, though archives are still to be unpacked. Without this, none is named early. */
  partlyLoaded?(status: Status): void;
}

/**
 * Brings the waiting files into a core. What a drop holds is known only once it is read, so a drop that may start a ticket
 * is read into a new one, where it cannot name anything by mistake. If it has no recording, it then joins the open ticket.
 */
export class Loader {
  readonly #core: Core;
  readonly #dropped: DroppedFiles;
  readonly #signal: AbortSignal;
  readonly #events: LoaderEvents;

  constructor(core: Core, dropped: DroppedFiles, signal: AbortSignal, events: LoaderEvents) {
    this.#core = core;
    this.#dropped = dropped;
    this.#signal = signal;
    this.#events = events;
  }

  async loadAll(): Promise<void> {
    await this.#sendRemovals();
    for (const entries of this.#dropped.waitingDrops()) await this.#load(entries);
  }

  async #load(entries: Entry[]): Promise<void> {
    const drop = entries[0]?.drop;
    if (!drop) return;
    drop.undecided &&= (await this.#core.call('recordings')).some(({ ticket }) => ticket === drop.ticket);
    const ticket = drop.undecided ? this.#dropped.newTicket() : drop.ticket;
    try {
      await this.#core.share(entries.map(({ id, file }) => [id, file]));
      const files = entries.map(({ id, name, file }) => ({ id, name, size: file.size }));
      let archives = await this.#core.call('add', { files, ticket }, this.#signal);
      for (; ; archives = await this.#core.call('unpack', {}, this.#signal)) {
        await this.#list(entries, archives === 0);
        const home = drop.undecided ? await this.#decide(drop, entries, ticket, archives) : undefined;
        if (home !== undefined) return await this.#join(drop, entries, ticket, home);
        if (archives === 0) return;
        if (!drop.undecided) await this.#showEarly(ticket);
      }
    } catch (error) {
      await this.#list(entries, false);
      // What was not read may hold another customer's recording, so the rest must not join the open ticket.
      if (drop.undecided) await this.#unload(entries);
      throw error;
    }
  }

  async #list(entries: Entry[], whole: boolean): Promise<void> {
    const renamed = this.#dropped.list(entries, await this.#core.call('listedNames'), whole);
    if (renamed.size > 0) this.#events.renamed(renamed);
  }

  /** Returns the ticket that a drop must join. Otherwise it keeps its new one, or it is too early to say. */
  async #decide(drop: Drop, entries: Entry[], ticket: number, archives: number): Promise<number | undefined> {
    const recordings = await this.#core.call('recordings');
    const found = recordings.filter((recording) => recording.ticket === ticket && !recording.copy);
    const originals = found.map(({ original }) => recordings.find(({ name }) => name === original));
    const [original] = originals;
    if (original && originals.every((other) => other?.ticket === original.ticket)) {
      const known = this.#dropped.inTicket(original.ticket).filter((other) => other.drop !== drop);
      const isKnown = ({ name, file }: Entry) =>
        known.some((other) => other.name === name && other.file.size === file.size);
      if (!entries.filter(({ stage }) => stage === 'waiting').every(isKnown) && archives > 0) return undefined;
      drop.repeats = original.name;
      if (drop.origin !== 'baseline') this.#events.show(original.ticket, original.name);
      return original.ticket;
    }
    // Only reading shows whether a file that looks like a recording is one.
    if (found.length > 0 && (await this.#core.call('resolve', { ticket, early: archives > 0 }, this.#signal))) {
      Object.assign(drop, { ticket, apartFrom: drop.ticket, undecided: false });
      if (drop.origin !== 'baseline') this.#events.show(ticket);
      return undefined;
    }
    return archives === 0 ? drop.ticket : undefined;
  }

  /** Files that were numbered after their namesakes in that ticket are loaded anew, which leaves out the copies. */
  async #join(drop: Drop, entries: Entry[], from: number, to: number): Promise<void> {
    const others = this.#dropped.inTicket(to).filter((entry) => entry.drop !== drop);
    const taken = new Set(others.map(({ name }) => outermost(name)));
    const again = entries.filter(
      ({ id, name, listed, stage }) =>
        this.#dropped.get(id) && (stage === 'waiting' || (listed !== name && taken.has(outermost(name)))),
    );
    Object.assign(drop, { ticket: to, undecided: false });
    await this.#unload(again);
    await this.#core.call('join', { from, to });
    await this.#load(again);
  }

  async #showEarly(ticket: number): Promise<void> {
    const { partlyLoaded } = this.#events;
    if (partlyLoaded && (await this.#core.call('resolve', { ticket, early: true }, this.#signal))) {
      partlyLoaded(await this.#core.call('status'));
    }
  }

  async #unload(entries: Entry[]): Promise<void> {
    for (const entry of entries) this.#dropped.unload(entry);
    await this.#sendRemovals();
  }

  async #sendRemovals(): Promise<void> {
    await this.#core.call('remove', { names: this.#dropped.takeRemoved() });
  }
}
