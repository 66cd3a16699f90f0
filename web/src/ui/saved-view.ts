// A saved report opens on what its author was looking at. That is an attribute of the page's root element.
import { useLayoutEffect } from 'preact/hooks';
import type { Overview, ScrubbedView } from './api';
import { useShell } from './context';
import { blank, noFilters, readState, type State, writeState } from './state';

const root = 'id="symdrop-root"';
const headSize = 256 << 10;

/** Opens a report on its author's view, unless the address or the embedder has chosen one. */
export function useSavedView(overview?: Overview): void {
  const { state, go } = useShell();
  const saved = overview?.report?.view;
  useLayoutEffect(() => {
    const { recording, fullNames, foldInlined, ...chosen } = state;
    if (saved && !writeState(chosen)) go({ ...blank, ...readState(saved), recording }, true);
  }, [saved]);
}

/**
 * The state that a report opens with. Filters that have chosen its samples are left out,
 * but for the time range, which the timeline shows.
 */
export function viewToSave(state: State, filtered: boolean): State {
  const { recording, baseline, from, to, ...rest } = state;
  return {
    ...rest,
    ...(filtered && { ...noFilters, frame: [] }),
    from,
    to,
    view: state.view === 'files' || state.view === 'ticket' ? '' : state.view,
  };
}

/** Leaves out whatever can name a customer's program or folder, and takes what Go could translate. */
export function scrubView(state: State, { path, opened, function: selected }: ScrubbedView): State {
  const names = { search: '', file: '', module: '', container: '', label: '', focus: '', focusModule: '' };
  const ids = (open: boolean) =>
    Object.keys(opened)
      .map(Number)
      .filter((id) => opened[id] === open);
  const event = state.event?.includes('/') ? '' : state.event;
  return {
    ...state,
    ...names,
    hide: [],
    hideModules: [],
    event,
    where: '',
    weight: '',
    selected,
    zoom: path,
    opened: ids(true),
    closed: ids(false),
  };
}

export async function withView(report: Blob, state: State): Promise<Blob> {
  const fragment = writeState(state);
  if (!fragment) return report;
  // The element comes before any data, and after ASCII only.
  const at = (await report.slice(0, headSize).text()).indexOf(root) + root.length;
  const attribute = ` data-view="${fragment.replaceAll('&', '&amp;')}"`;
  return new Blob([report.slice(0, at), attribute, report.slice(at)], { type: report.type });
}

/** The state that withView put into a file, if any. */
export async function savedView(file?: Blob): Promise<string | undefined> {
  const head = (await file?.slice(0, headSize).text()) ?? '';
  return new RegExp(`${root} data-view="([^"]*)"`).exec(head)?.[1]?.replaceAll('&amp;', '&');
}
