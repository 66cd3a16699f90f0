import { type DroppedFiles, exampleTicket, label, outermost } from './dropped';
import type { DropOutcome, EngineState, Status, Ticket } from './types';

/** Sorts what the core lists into the drops and tickets that it came in. */
export function describeTickets(
  dropped: DroppedFiles,
  { files, recordings }: Status,
): Pick<EngineState, 'tickets' | 'drops' | 'unread'> {
  const unread = dropped.all().filter(({ stage }) => stage !== 'loaded');
  const drops = dropped.drops.map(
    (drop): DropOutcome => ({ ...drop, files: [], incomplete: unread.some((entry) => entry.drop === drop) }),
  );
  const dropOf = new Map(dropped.at('loaded').map((entry) => [label(entry), entry.drop.id]));
  // An archive comes before its members, since its name is the start of theirs.
  for (const file of files) {
    const id = dropOf.get(file.parent || file.name);
    if (id === undefined) continue;
    dropOf.set(file.name, id);
    drops[id]?.files.push(file);
  }

  // A ticket is called after the first recording that it got, or else after its first file.
  const firstRecordings = recordings
    .filter(({ parts }) => !parts)
    .sort((a, b) => (dropOf.get(a.name) ?? 0) - (dropOf.get(b.name) ?? 0));
  const tickets = new Map<number, Ticket>();
  for (const entry of dropped.all()) {
    const id = entry.drop.ticket;
    if (tickets.has(id)) continue;
    const name = outermost(firstRecordings.find(({ ticket }) => ticket === id)?.name ?? label(entry));
    tickets.set(id, { id, name: id === exampleTicket ? 'Example' : name, example: id === exampleTicket });
  }
  return {
    tickets: [...tickets.values()].sort((a, b) => a.id - b.id),
    drops,
    unread: unread.map((entry) => ({
      name: label(entry),
      size: entry.file.size,
      ticket: entry.drop.ticket,
      cancelled: entry.stage === 'skipped',
    })),
  };
}
