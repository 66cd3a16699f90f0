import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Engine } from '../engine/engine';
import type { EngineState, Recording, Ticket } from '../engine/types';
import type { Overview, Query, Summary } from './api';
import type { State, View } from './state';

export type DialogName = 'export' | 'help' | 'paste';

/** What every part of the page can reach. */
export interface Shell {
  engine: Engine;
  /** The engine's state, with the files of the open ticket only. */
  status: EngineState;
  ticket?: Ticket;
  /** Those of all tickets. */
  recordings: Recording[];
  revision: number;
  state: State;
  /**
   * Changes the state, as a new step in the history or in place of the last.
   * The changes of one named gesture, such as "typing", are one step as long as nothing comes between them.
   */
  go(change: State, replace?: boolean | string): void;
  /** Shows a ticket, or one of its recordings, in the state that it was left in. */
  open(ticket: number, recording?: string, change?: State): void;
  dark: boolean;
  openDialog(name?: DialogName): void;
  /** Shows that a question failed, until it is called again without a message. */
  report(asker: object, message?: string): void;
}

/** What the parts that show a recording can reach as well. */
export interface Scene {
  recording: string;
  query: Query;
  overview: Overview;
  /** Undefined until the first answer. */
  summary?: Summary;
  event: Overview['events'][number];
  view: View;
  views: View[];
  /** The selection, as a reference: the function that the user picked, or else the hottest that the view marks. */
  subject?: string;
  marksHottest: boolean;
}

export const ShellContext = createContext<Shell | undefined>(undefined);
export const SceneContext = createContext<Scene | undefined>(undefined);

export function useShell(): Shell {
  const shell = useContext(ShellContext);
  if (!shell) throw new Error('a part of the page is used outside of it');
  return shell;
}

export function useScene(): Shell & Scene {
  const scene = useContext(SceneContext);
  if (!scene) throw new Error('a view is used without a recording');
  return { ...useShell(), ...scene };
}
