import { useState } from 'preact/hooks';
import type { Engine } from '../../engine/engine';
import { useShell } from '../context';

interface Choices {
  format: string;
  scrub: boolean;
  shortNames: boolean;
}

/** Each viewer's, from one export to the next. They are not in the state, so that Back cannot switch scrubbing off. */
const remembered = new WeakMap<Engine, Choices>();

export function useExportChoices(): [Choices, (change: Partial<Choices>) => void] {
  const { engine } = useShell();
  const [choices, setChoices] = useState(remembered.get(engine) ?? { format: 'html', scrub: false, shortNames: false });
  function choose(change: Partial<Choices>) {
    remembered.set(engine, { ...choices, ...change });
    setChoices({ ...choices, ...change });
  }
  return [choices, choose];
}
