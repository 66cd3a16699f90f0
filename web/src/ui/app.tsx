import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Engine } from '../engine/engine';
import { filesOfDrop } from '../engine/files';
import { storeTicket } from '../engine/stores';
import type { EngineState } from '../engine/types';
import { Problems, Progress } from './chrome/banners';
import { DropMessages } from './chrome/drop-messages';
import { Undo } from './chrome/tickets';
import { type DialogName, type Shell, ShellContext } from './context';
import { HelpDialog } from './dialogs/help';
import { PasteDialog } from './dialogs/paste';
import { isTyping, runKey, useEvent } from './hooks';
import { useShown } from './shown';
import type { State } from './state';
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

export function App({ engine, state: address, go: navigate, theme, events }: Props) {
  const everything = useStatus(engine);
  const { recording, ...shown } = useShown(engine, everything, address, navigate);
  const status = useFilesOf(shown.ticket?.id, everything);
  const [dialog, openDialog] = useState<DialogName>();
  const [pasted, setPasted] = useState('');
  const [dismissed, setDismissed] = useState<ReadonlySet<string>>(new Set());
  const [chosenTheme, setTheme] = useState<Theme>();
  const dark = useDark(chosenTheme ?? theme);
  const [failures, report] = useFailures();
  const shell: Shell = { ...shown, engine, status, revision: status.revision, dark, openDialog, report };

  const dragging = useDrops(events, (transfer) => {
    const invited = recording && shown.state.view === 'compare' && shown.recordings.length === 1;
    void engine.add(filesOfDrop(transfer), invited ? 'baseline' : 'drop');
  });
  useEvent<ClipboardEvent>(events, 'paste', (event) => {
    const text = event.clipboardData?.getData('text/plain');
    if (!text || dialog || isTyping(event)) return;
    event.preventDefault();
    setPasted(text);
    openDialog('paste');
  });
  useEvent<KeyboardEvent>(events, 'keydown', (event) => {
    if (dialog) runKey(event, { Escape: () => openDialog(undefined) });
    else if (!isTyping(event)) runKey(event, { '?': () => openDialog('help') });
  });

  const banners = (
    <>
      <Progress />
      <Undo />
      <Problems failures={failures} />
      <DropMessages dismissed={dismissed} onDismiss={(keys) => setDismissed(new Set([...dismissed, ...keys]))} />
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
        {dialog === 'paste' && <PasteDialog text={pasted} onText={setPasted} />}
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

function useFilesOf(ticket: number | undefined, status: EngineState): EngineState {
  const files = useMemo(
    () => status.files.filter((file) => file.ticket === ticket || file.ticket === storeTicket),
    [status.files, ticket],
  );
  const unread = useMemo(() => status.unread.filter((file) => file.ticket === ticket), [status.unread, ticket]);
  return { ...status, files, unread };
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
