import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useShell } from '../context';
import { runKey } from '../hooks';
import { copy } from './transfer';

interface ButtonProps {
  children: ComponentChildren;
  onClick(): void;
  kind?: 'primary' | 'quiet' | 'link';
  title?: string;
  /** For a button whose face is a symbol. */
  label?: string;
  disabled?: boolean;
}

export function Button({ children, onClick, kind, title, label, disabled }: ButtonProps) {
  return (
    <button
      type="button"
      class={kind}
      title={title ?? label}
      aria-label={label}
      disabled={disabled}
      onClick={() => onClick()}
    >
      {children}
    </button>
  );
}

type ActionProps = Omit<ButtonProps, 'onClick'> & { run(): Promise<void>; done?: string };

/** A button whose work takes time and may fail. */
export function Action({ run, done, children, ...rest }: ActionProps) {
  const { engine } = useShell();
  const [stage, setStage] = useState<'idle' | 'busy' | 'done'>('idle');
  async function start() {
    if (stage === 'busy') return;
    setStage('busy');
    try {
      await run();
      setStage('done');
      setTimeout(() => setStage((now) => (now === 'done' ? 'idle' : now)), 1500);
    } catch (error) {
      if ((error as Error).name !== 'AbortError') engine.notify((error as Error).message);
      setStage('idle');
    }
  }
  return (
    <Button {...rest} onClick={start}>
      <span class={stage}>{stage === 'done' && done ? done : children}</span>
    </Button>
  );
}

type CopyProps = Partial<Omit<ActionProps, 'run'>> & { text(): string | Promise<string | Blob> };

export function CopyButton({ text, children = 'Copy', ...rest }: CopyProps) {
  async function run() {
    const content = await text();
    await copy(typeof content === 'string' ? content : await content.text());
  }
  return (
    <Action {...rest} run={run} done="Copied">
      {children}
    </Action>
  );
}

interface SwitchProps {
  children: ComponentChildren;
  on?: boolean;
  onChange(on: boolean): void;
  title?: string;
}

export function Switch({ children, on, onChange, title }: SwitchProps) {
  return (
    <label class="switch" title={title}>
      <input type="checkbox" checked={Boolean(on)} onChange={(event) => onChange(event.currentTarget.checked)} />
      <span>{children}</span>
    </label>
  );
}

export type Option = [value: string, text: string];

interface ChoiceProps {
  label: string;
  value?: string;
  options: Option[];
  onChange(value: string): void;
}

export function Select({ label, value = '', options, onChange }: ChoiceProps) {
  const known = options.some(([option]) => option === value);
  return (
    <select aria-label={label} title={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {(known ? options : [...options, [value, value]]).map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** A choice among a few, all on show. */
export function Segments({ label, value, options, onChange }: ChoiceProps) {
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

type PickerProps = Omit<ButtonProps, 'onClick'> & { folder?: boolean; store?: boolean; onFiles?(files: File[]): void };

export function FilePicker({ store, folder = store, onFiles, ...rest }: PickerProps) {
  const { engine } = useShell();
  const input = useRef<HTMLInputElement>(null);
  function picked(target: HTMLInputElement) {
    const files = [...(target.files ?? [])];
    target.value = '';
    if (onFiles) onFiles(files);
    else void (store ? engine.addStore(files) : engine.add(files, 'drop'));
  }
  useLayoutEffect(() => {
    if (input.current) input.current.webkitdirectory = Boolean(folder);
  }, [folder]);
  return (
    <>
      <Button {...rest} onClick={() => input.current?.click()} />
      <input ref={input} type="file" multiple hidden onChange={(event) => picked(event.currentTarget)} />
    </>
  );
}

/** A button that opens a small panel, which closes when the focus leaves it or one of its buttons is pressed. */
export function Menu({ title, children }: { title: string; children: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  const opener = useRef<HTMLButtonElement>(null);
  function close() {
    setOpen(false);
    opener.current?.focus();
  }
  return (
    <fieldset
      class="menu"
      tabIndex={-1}
      onKeyDown={(event) => runKey(event, { Escape: open && close })}
      onFocusOut={(event) => event.currentTarget.contains(event.relatedTarget as Node | null) || setOpen(false)}
    >
      <button type="button" ref={opener} aria-expanded={open} onClick={() => setOpen(!open)}>
        {title}
      </button>
      {/* biome-ignore lint/a11y: the buttons inside send this click, also by keyboard */}
      <div class="menu-panel" hidden={!open} onClick={({ target }) => target instanceof HTMLButtonElement && close()}>
        {children}
      </div>
    </fieldset>
  );
}

interface DialogProps {
  title: string;
  children: ComponentChildren;
  /** The user has put work into it, so a stray click outside does not close it. */
  unfinished?: boolean;
}

/** It covers the viewer and not the whole window, which belongs to the host of an embedded one. */
export function Dialog({ title, children, unfinished }: DialogProps) {
  const { openDialog } = useShell();
  const box = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const app = box.current?.closest<HTMLElement>('.app');
    const opener = (app?.getRootNode() as ShadowRoot | undefined)?.activeElement as HTMLElement | null;
    (box.current?.querySelector<HTMLElement>('textarea, :checked') ?? box.current)?.focus();
    // The opener is still inert as this is taken down.
    return () => queueMicrotask(() => (opener?.isConnected ? opener : app)?.focus());
  }, []);
  return (
    <div
      class="backdrop"
      onPointerDown={(event) => event.target === event.currentTarget && !unfinished && openDialog()}
    >
      <dialog open ref={box} aria-label={title} tabIndex={-1}>
        <header>
          <h2>{title}</h2>
          <Button kind="quiet" label="Close" onClick={openDialog}>
            ✕
          </Button>
        </header>
        {children}
      </dialog>
    </div>
  );
}

/** A list of names and values, without those that have no value. */
export function Fields({ fields }: { fields: [name: string, value: ComponentChildren][] }) {
  return (
    <dl class="fields">
      {fields.map(
        ([name, value]) =>
          Boolean(value) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
