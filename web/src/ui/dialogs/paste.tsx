import { useState } from 'preact/hooks';
import { useShell } from '../context';
import { Button, Dialog } from '../parts/controls';
import { showRecording } from '../state';

export function PasteDialog({ initial }: { initial: string }) {
  const { engine, status, recordings, go, openDialog } = useShell();
  const [text, setText] = useState(initial);
  async function add() {
    const taken = new Set(status.files.map(({ name }) => name));
    let name = 'pasted.txt';
    for (let n = 2; taken.has(name); n++) name = `pasted-${n}.txt`;
    openDialog();
    await engine.add([new File([text], name)]);
    const file = engine.state.files.find((other) => other.name === name);
    if (engine.state.recordings.some((recording) => recording.name === name)) go(showRecording(name));
    else if (file && !file.used && !file.failed && recordings.length === 0) engine.notify(`${name}: ${file.note}`);
  }
  return (
    <Dialog title="Paste a trace">
      <p class="muted">
        A kernel oops or task dump, SystemTap, bpftrace or bcc output, a glibc or sanitizer backtrace, or plain
        addresses. Prefixes and mail quoting can stay.
      </p>
      <textarea
        aria-label="Trace"
        rows={14}
        wrap="off"
        spellcheck={false}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && text.trim() && add()}
      />
      <footer>
        <Button kind="primary" title="Ctrl+Enter" disabled={!text.trim()} onClick={add}>
          Symbolize
        </Button>
      </footer>
    </Dialog>
  );
}
