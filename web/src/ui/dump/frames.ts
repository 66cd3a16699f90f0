import { type FrameID, reference, type Site } from '../api';
import { select } from '../selection';
import type { State } from '../state';

export function frameOf({ frame = [] }: State): FrameID | undefined {
  const [sample, depth = -1, call = 0] = frame;
  return sample === undefined ? undefined : { sample, depth, call };
}

/** The change that selects a frame, in its own thread or in another with the same stack. */
export function selectFrame(site: Site, sample = site.sample): State {
  return { ...select(reference(site), site), frame: [sample, site.depth, site.call], log: false };
}

/** The change that selects a thread's best frame to start with. */
export function selectThread(sample: number): State {
  return { ...select(''), frame: [sample] };
}
