import { useScene } from './context';

/** A recording to compare with. */
export interface Baseline {
  /** What a request calls it. The baseline inside a saved report goes by the report's own name. */
  id: string;
  name: string;
}

/** The recordings that the one on show can be compared with, and the one of them that is chosen. */
export function useBaseline(): { baseline?: Baseline; candidates: Baseline[] } {
  const { recordings, recording, overview, state } = useScene();
  const inReport = overview.report?.baseline;
  const saved = inReport ? [{ id: recording, name: `${inReport} (in the report)` }] : [];
  const own = recordings.find(({ name }) => name === recording)?.parts ?? [recording];
  // No recording is compared with a part of itself.
  const others = recordings
    .filter(({ name, parts = [name] }) => !parts.some((part) => own.includes(part)))
    .map(({ name }) => ({ id: name, name }));
  const candidates = [...saved, ...others];
  return { baseline: candidates.find(({ id }) => id === state.baseline) ?? candidates[0], candidates };
}

/** What a request adds to ask about the side of a comparison that is drawn. Outside Compare that is nothing. */
export function useSides(): { baseline?: string; swapped?: boolean } {
  const { state, view } = useScene();
  const { baseline } = useBaseline();
  return view === 'compare' && baseline ? { baseline: baseline.id, swapped: state.swapped } : {};
}
