// One function is selected, and every view shares it. Until the user picks one, it is the hottest that passes the search.
import type { Request } from './api';
import type { Scene } from './context';
import type { State } from './state';

/** The change that selects a function, given as a reference, and perhaps one of its lines. */
export function select(selected: string, { file = '', line = 0 }: Pick<State, 'file' | 'line'> = {}): State {
  return { selected, file, line };
}

export function showSource(selected: string, at?: Pick<State, 'file' | 'line'>): State {
  return { ...select(selected, at), view: 'source' };
}

export function focusOn(selected: string): State {
  return { selected, focus: selected, focusModule: '', zoom: [] };
}

export function hideFunction({ hide = [] }: State, selected: string): State {
  return { ...select(''), hide: [...new Set([...hide, selected])] };
}

/** A new search selects its hottest match, and opens again the branches that hide one. */
export function searchFor(search: string): State {
  return { ...select(''), search, closed: [] };
}

/** What was found stays selected. */
export function endSearch({ subject = '' }: Scene): State {
  return { search: '', selected: subject };
}

/** The change of a tree's direction, after which its paths mean nothing. */
export function turn(inverted: boolean): State {
  return { inverted, zoom: [], opened: [], closed: [] };
}

/** The branches that the user opened or closed, as a request has them. */
export function branchesOf({ opened = [], closed = [] }: State): Record<number, boolean> {
  return Object.fromEntries([...opened.map((id) => [id, true]), ...closed.map((id) => [id, false])]);
}

/** What Go needs to find the selection. */
export function subjectOf({ selected, search }: State): Request {
  return selected ? { function: selected } : { search };
}
