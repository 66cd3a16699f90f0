import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { ChosenFrame, Variable } from '../api';
import { useScene } from '../context';
import { count } from '../format';
import { useAnswer } from '../hooks';
import { Action, Button } from '../parts/controls';
import { explainAbsence } from './absence';
import { mayBePointer } from './memory';

/** Undefined in a saved report, which has no memory. */
type OnMemory = ((address: string) => void) | undefined;

/** A frame's arguments, locals and registers, and globals by name. */
export function Variables({ frame: { sample, depth, call }, onMemory }: { frame: ChosenFrame; onMemory: OnMemory }) {
  const { recording } = useScene();
  const values = useAnswer('values', { recording, sample, depth });
  if (!values) return null;
  const variables = values.calls?.[call] ?? [];
  const registers = (values.registers ?? []).map(
    ({ name, value }): Variable => ({ name, value, address: mayBePointer(BigInt(value)) ? value : undefined }),
  );
  const ofKind = (kind: string) => variables.filter((variable) => variable.kind === kind);
  return (
    <div class="variables">
      {variables.length === 0 && (
        <p class="muted">
          {values.reason ? `No variables: ${explainAbsence(values.reason)}.` : 'This function has no variables here.'}
        </p>
      )}
      <Section title="Arguments" variables={ofKind('argument')} onMemory={onMemory} open />
      <Section title="Locals" variables={ofKind('local')} onMemory={onMemory} open />
      <Section title="Registers" variables={registers} onMemory={onMemory} open={variables.length === 0} />
      {onMemory && <Globals onMemory={onMemory} />}
    </div>
  );
}

interface ListProps {
  variables: Variable[];
  onMemory: OnMemory;
}

function Section({ title, open, ...list }: ListProps & { title: string; open: boolean }) {
  if (list.variables.length === 0) return null;
  return (
    <details open={open} aria-label={title}>
      <summary>{title}</summary>
      <List {...list} />
    </details>
  );
}

function Globals({ onMemory }: { onMemory: OnMemory }) {
  const { recording } = useScene();
  const [name, setName] = useState('');
  const found = useAnswer('globals', name ? { recording, name } : undefined);
  return (
    <section aria-label="Globals">
      <input
        type="text"
        aria-label="Global variable"
        placeholder="Look up a global by name"
        spellcheck={false}
        onChange={(event) => setName(event.currentTarget.value.trim())}
      />
      {found?.length === 0 && <p class="muted">The debug information has no global variable called {name}.</p>}
      {found && <List key={JSON.stringify(found)} variables={found} onMemory={onMemory} />}
    </section>
  );
}

function List({ variables, onMemory, children }: ListProps & { children?: ComponentChildren }) {
  return (
    <ul>
      {variables.map((variable, i) => (
        <Item key={i} variable={variable} onMemory={onMemory} />
      ))}
      {children}
    </ul>
  );
}

/** A variable, whose parts are read from the dump when it is opened. */
function Item({ variable, onMemory }: { variable: Variable; onMemory: OnMemory }) {
  const { engine, recording } = useScene();
  const { name, type, handle, address } = variable;
  const [open, setOpen] = useState(false);
  const [parts, setParts] = useState(variable.members && { variables: variable.members, more: variable.truncated });
  const opens = Boolean(handle || parts);
  async function readMore() {
    const known = parts?.variables ?? [];
    const { variables, more } = await engine.call('members', { recording, handle, first: known.length });
    setParts({ variables: [...known, ...variables], more });
  }
  function toggle() {
    setOpen(!open);
    if (!parts) readMore().catch((error: Error) => engine.notify(error.message));
  }
  return (
    <li>
      <div class="variable">
        <button
          type="button"
          class="opener"
          disabled={!opens}
          aria-expanded={opens ? open : undefined}
          onClick={toggle}
        >
          <code class="label">{name}</code>
        </button>
        <Value variable={variable} />
        <span class="type" title={type}>
          {type}
        </span>
        {onMemory && address && (
          <Button kind="link" title={`Show the memory at ${address}`} onClick={() => onMemory(address)}>
            hex
          </Button>
        )}
      </div>
      {open && parts && (
        <List variables={parts.variables} onMemory={onMemory}>
          {parts.more && (
            <li>
              {handle ? (
                <Action kind="link" run={readMore}>
                  Show more
                </Action>
              ) : (
                '…'
              )}
            </li>
          )}
        </List>
      )}
    </li>
  );
}

function Value({ variable: { value, text, length, members, truncated, reason, note } }: { variable: Variable }) {
  if (reason) return <i class="value muted">{explainAbsence(reason)}</i>;
  const contents = text === undefined ? length !== undefined && count(length, 'element') : JSON.stringify(text);
  const words = [value, contents && `${contents}${truncated && text !== undefined ? '…' : ''}`].filter(Boolean);
  return (
    <code class="value">
      {words.length > 0 ? words.join(' ') : preview(members)}
      {note && <span class="muted"> {note}</span>}
    </code>
  );
}

/** The first few of a struct's plain members. */
function preview(members: Variable[] = []): string {
  const plain = members.filter(({ value, text }) => value || text !== undefined).slice(0, 3);
  const words = plain.map(
    ({ name, value, text }) => `${name}: ${text === undefined ? value : JSON.stringify(text.slice(0, 24))}`,
  );
  return `{${[...words, ...(plain.length < members.length || words.length === 0 ? ['…'] : [])].join(', ')}}`;
}
