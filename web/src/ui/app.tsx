import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Engine } from '../engine/engine';
import { filesOfDrop } from '../engine/files';
import type { EngineState } from '../engine/types';
import { Problems, Progress } from './chrome/banners';
import { type DialogName, type Shell, ShellContext } from './context';
import { HelpDialog } from './dialogs/help';
import { PasteDialog } from './dialogs/paste';
import { isTyping, runKey, useEvent } from './hooks';
import type { State } from './state';
import { addBaseline } from './views/compare';
import { Welcome } from './views/welcome';
import { Workbench } from './workbench';

export type Theme = 'light' | 'dark' | 'auto';

interface Props {
  engine: Engine;
  state: State;
  go: Shell['go'];
  theme: Theme;
  /** Where drops, keys and pasted text arrive. */
  events: EventTarget;
}

export function App({ engine, state, go, theme, events }: Props) {
  const status = useStatus(engine);
  const { recordings, revision } = useSettled(status);
  const recording = useRecording(recordings, state);
  const [dialog, openDialog] = useState<DialogName>();
  const [pasted, setPasted] = useState('');
  const [chosenTheme, setTheme] = useState<Theme>();
  const dark = useDark(chosenTheme ?? theme);
  const [failures, report] = useFailures();
  const shell: Shell = { engine, status, recordings, revision, state, go, dark, openDialog, report };

  const dragging = useDrops(events, (transfer) => {
    const files = filesOfDrop(transfer);
    if (recording && state.view === 'compare' && recordings.length === 1) void addBaseline(shell, files);
    else void engine.add(files);
  });
  useEvent<ClipboardEvent>(events, 'paste', (event) => {
    const text = event.clipboardData?.getData('text/plain');
    if (!text || dialog || isTyping(event)) return;
    event.preventDefault();
    setPasted(text);
    openDialog('paste');
  });
  useEffect(() => void (dialog || setPasted('')), [dialog]);
  useEvent<KeyboardEvent>(events, 'keydown', (event) => {
    if (dialog) runKey(event, { Escape: () => openDialog(undefined) });
    else if (!isTyping(event)) runKey(event, { '?': () => openDialog('help') });
  });

  const banners = (
    <>
      <Progress />
      <Problems failures={failures} />
    </>
  );
  return (
    <ShellContext.Provider value={shell}>
      <div class="app" data-theme={dark ? 'dark' : 'light'} tabIndex={-1}>
        {recording ? (
          <Workbench key={recording} recording={recording} banners={banners} dialog={dialog} events={events} />
        ) : (
          <Welcome banners={banners} inert={Boolean(dialog)} />
        )}
        {dialog === 'help' && <HelpDialog theme={chosenTheme ?? theme} onTheme={setTheme} />}
        {dialog === 'paste' && <PasteDialog initial={pasted} />}
        {dragging && <div class="drop-cover">Drop to add</div>}
      </div>
    </ShellContext.Provider>
  );
}

function useStatus(engine: Engine): EngineState {
  const [status, setStatus] = useState(engine.state);
  useLayoutEffect(() => {
    setStatus(engine.state);
    return engine.subscribe(() => setStatus(engine.state));
  }, [engine]);
  return status;
}

/** The status as of the last moment without work. A restarted worker has no recordings to ask about meanwhile. */
function useSettled(status: EngineState): EngineState {
  const settled = useRef<EngineState>({ ...status, recordings: [] });
  if (!status.progress || status.recordings.length === 0) settled.current = status;
  return settled.current;
}

/** The recording that the state names. Otherwise the first that was shown stays, whatever is dropped later. */
function useRecording(recordings: Shell['recordings'], state: State): string | undefined {
  const first = useRef<string | undefined>(undefined);
  const present = (name?: string) => recordings.find((recording) => recording.name === name)?.name;
  first.current = present(first.current) ?? recordings[0]?.name;
  return present(state.recording) ?? first.current;
}

function useDark(theme: Theme): boolean {
  const preference = useMemo(() => matchMedia('(prefers-color-scheme: dark)'), []);
  const [preferred, setPreferred] = useState(preference.matches);
  useEvent(preference, 'change', () => setPreferred(preference.matches));
  return theme === 'dark' || (theme !== 'light' && preferred);
}

/** The distinct messages of the questions that failed. */
function useFailures(): [string[], Shell['report']] {
  const byAsker = useRef(new Map<object, string>()).current;
  const [failures, setFailures] = useState<string[]>([]);
  function report(asker: object, message?: string) {
    if (byAsker.get(asker) === message) return;
    if (message) byAsker.set(asker, message);
    else byAsker.delete(asker);
    setFailures([...new Set(byAsker.values())]);
  }
  return [failures, report];
}

/** Returns whether files are being held over the target. */
function useDrops(target: EventTarget, onDrop: (transfer: DataTransfer) => void): boolean {
  // Each element on the way fires its own pair of dragenter and dragleave.
  const [entered, setEntered] = useState(0);
  const withFiles = (handle: (transfer: DataTransfer) => void) => (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    handle(event.dataTransfer);
  };
  useEvent(
    target,
    'dragenter',
    withFiles(() => setEntered((n) => n + 1)),
  );
  useEvent(
    target,
    'dragleave',
    withFiles(() => setEntered((n) => Math.max(n - 1, 0))),
  );
  useEvent(
    target,
    'dragover',
    withFiles((transfer) => {
      transfer.dropEffect = 'copy';
    }),
  );
  useEvent(
    target,
    'drop',
    withFiles((transfer) => {
      setEntered(0);
      onDrop(transfer);
    }),
  );
  return entered > 0;
}
