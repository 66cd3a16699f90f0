import { useEffect, useReducer, useRef } from 'preact/hooks';
import type { Engine } from '../engine/engine';
import type { EngineState, Recording } from '../engine/types';
import type { Shell } from './context';
import { blank, type State, writeState } from './state';

type Shown = Pick<Shell, 'ticket' | 'recordings' | 'state' | 'go' | 'open'> & { recording?: string };

/** What was on show last, for when the address does not say. */
interface Last {
  ticket?: number;
  /** By ticket. */
  recordings: Map<number, string>;
  /** By fingerprint. */
  states: Map<string, State>;
}

/**
 * Chooses the ticket and the recording to show, and keeps each recording's state apart from the others'.
 * The address says whose state it holds, since the files do not outlive a reload and the address does.
 */
export function useShown(engine: Engine, status: EngineState, address: State, navigate: Shell['go']): Shown {
  const last = useRef<Last>({ recordings: new Map(), states: new Map() }).current;
  const [, redraw] = useReducer<number, void>((n) => n + 1, 0);
  const recordings = status.recordings.filter(({ copy }) => !copy);
  const byName = (name?: string) => recordings.find((recording) => recording.name === name);
  function lastIn(ticket?: number): Recording | undefined {
    const own = recordings.filter((recording) => recording.ticket === ticket);
    return own.find(({ name, ticket }) => name === last.recordings.get(ticket)) ?? own[0];
  }

  const { of: owner, ...asked } = address;
  const named = byName(asked.recording) ?? recordings.find(({ fingerprint }) => fingerprint === owner);
  const ticket = status.tickets.find(({ id }) => id === (named?.ticket ?? last.ticket)) ?? status.tickets.at(-1);
  const shown = named ?? lastIn(ticket?.id);

  /** How frames are shown is the user's taste, and goes along to a recording that has no state yet. */
  function stateOf({ fingerprint, name }: Recording): State {
    const { fullNames, foldInlined } = asked;
    return { ...(last.states.get(fingerprint) ?? { fullNames, foldInlined }), recording: name };
  }
  const foreign = shown !== undefined && owner !== undefined && owner !== shown.fingerprint;
  const state = foreign ? stateOf(shown) : asked;
  const claim = () => shown && navigate({ ...blank, ...state, of: shown.fingerprint }, true);

  last.ticket = ticket?.id;
  if (shown) {
    last.recordings.set(shown.ticket, shown.name);
    last.states.set(shown.fingerprint, state);
  }

  function go(change: State, replace?: boolean | string) {
    const next = { ...state, ...change };
    if (writeState(next) !== writeState(state))
      navigate({ ...blank, ...next, of: shown?.fingerprint ?? owner }, replace);
  }

  function open(id: number, name?: string, change?: State) {
    const target = byName(name) ?? lastIn(id);
    if (target && target === shown) return go(change ?? {});
    if (!shown && (!target || id === ticket?.id)) {
      last.ticket = id;
      if (target) last.recordings.set(id, target.name);
      return redraw();
    }
    claim(); // so that Back returns to this recording
    last.ticket = id;
    navigate({ ...blank, ...(target && { ...stateOf(target), ...change, of: target.fingerprint }) });
    redraw();
  }

  // The state in a link, or an embedder's search, belongs to the first recording that it is used on.
  const { view, recording: linked, ...particular } = state;
  const unclaimed = !owner && writeState(particular) !== '' && (!linked || linked === shown?.name);
  useEffect(() => void ((foreign || unclaimed) && claim()), [foreign, unclaimed, shown?.fingerprint]);
  useEffect(() => ticket && engine.setOpenTicket(ticket.id), [ticket?.id]);
  useEffect(() => status.toShow && open(status.toShow.ticket, status.toShow.recording), [status.toShow]);

  return { ticket, recording: shown?.name, recordings, state, go, open };
}
