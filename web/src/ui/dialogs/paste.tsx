import { useShell } from '../context';
import { Button, Dialog } from '../parts/controls';

/** The text is kept outside, so that it outlives the dialog until it is used. */
export function PasteDialog({ text, onText }: { text: string; onText(text: string): void }) {
  const { engine, openDialog } = useShell();
  function add() {
    const useful = engine.state.files.filter(({ failed, unknown }) => !failed && !unknown);
    const taken = new Set(useful.map(({ name }) => name));
    let name = 'pasted.txt';
    for (let n = 2; taken.has(name); n++) name = `pasted-${n}.txt`;
    openDialog();
    onText('');
    void engine.add([new File([text], name)], 'paste');
  }
  return (
    <Dialog title="Paste a trace" unfinished={text !== ''}>
      <p class="muted">
        Any text in which you can see a stack: gdb's backtrace, a log, a kernel oops, a tracer's output, or plain
        addresses. Prefixes and mail quoting can stay.
      </p>
      <textarea
        aria-label="Trace"
        rows={14}
        wrap="off"
        spellcheck={false}
        value={text}
        onInput={(event) => onText(event.currentTarget.value)}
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
