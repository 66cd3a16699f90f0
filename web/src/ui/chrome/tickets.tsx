import { useEffect } from 'preact/hooks';
import type { Ticket } from '../../engine/types';
import { useShell } from '../context';
import { Button } from '../parts/controls';
import { RemoveButton } from '../parts/remove';

/** The tickets, as tabs above the header. A single one needs none. */
export function TicketTabs() {
  const { status, ticket: shown, open } = useShell();
  if (status.tickets.length < 2) return null;
  return (
    <nav class="tickets" aria-label="Tickets">
      {status.tickets.map((ticket) => (
        <div key={ticket.id} class={ticket.id === shown?.id ? 'open' : ''}>
          <button
            type="button"
            title={ticket.name}
            aria-current={ticket.id === shown?.id}
            onClick={() => open(ticket.id)}
          >
            {ticket.name}
          </button>
          <CloseTicket ticket={ticket} />
        </div>
      ))}
    </nav>
  );
}

/** The close button of the only ticket. */
export function CloseOnlyTicket() {
  const { status, ticket } = useShell();
  return ticket && status.tickets.length === 1 ? <CloseTicket ticket={ticket} /> : null;
}

function CloseTicket({ ticket }: { ticket: Ticket }) {
  const { engine } = useShell();
  const label = ticket.example ? 'Close the example' : `Close the ticket ${ticket.name}`;
  return <RemoveButton label={label} onRemove={() => engine.closeTicket(ticket.id)} />;
}

const undoSeconds = 30;

export function Undo() {
  const { engine, status } = useShell();
  const { removed } = status;
  useEffect(() => {
    const timer = removed && setTimeout(() => engine.forgetRemoved(), undoSeconds * 1000);
    return () => clearTimeout(timer);
  }, [removed]);
  if (!removed) return null;
  return (
    <div class="banner undo" role="status">
      <p>
        {removed.isTicket ? 'Closed' : 'Removed'} <b>{removed.name}</b>
      </p>
      <Button onClick={() => engine.undo()}>Undo</Button>
      <Button kind="quiet" label="Dismiss" onClick={() => engine.forgetRemoved()}>
        ✕
      </Button>
    </div>
  );
}
