import type { ComponentChildren } from 'preact';
import type { Recording } from '../../engine/types';
import { useScene, useShell } from '../context';
import { baseName, count, percent, withoutSharedFolders } from '../format';
import { Button, FilePicker, Menu, type Option, Select } from '../parts/controls';
import { viewTitles } from '../state';
import { CloseOnlyTicket } from './tickets';
import { Unverified } from './unverified';

export function Logo() {
  return (
    <svg class="logo" viewBox="0 0 16 16" aria-hidden="true">
      <rect x="0" y="1" width="16" height="4" rx="1" class="user" />
      <rect x="2" y="6" width="11" height="4" rx="1" class="user" />
      <rect x="5" y="11" width="5" height="4" rx="1" class="kernel" />
    </svg>
  );
}

export function HelpButton() {
  const { openDialog } = useShell();
  return (
    <Button kind="quiet" label="Help and about" onClick={() => openDialog('help')}>
      ?
    </Button>
  );
}

export function Header({ recording, children }: { recording: string; children?: ComponentChildren }) {
  const { ticket, recordings: all, open, openDialog } = useShell();
  const recordings = all.filter((other) => other.ticket === ticket?.id);
  return (
    <header class="header">
      <h1>
        <Logo />
        <span>symdrop</span>
      </h1>
      {ticket?.example && (
        <b class="tag" title="It closes when you drop your own files">
          Example
        </b>
      )}
      {recordings.length > 1 ? (
        <Select
          label="Recording"
          value={recording}
          options={choicesOf(recordings)}
          onChange={(name) => ticket && open(ticket.id, name)}
        />
      ) : (
        <span class="recording" title={recording}>
          {baseName(recording)}
        </span>
      )}
      <CloseOnlyTicket />
      {children}
      <div class="actions">
        {children && <Unverified />}
        {children && <Named />}
        <Menu title="Add">
          <FilePicker kind="quiet">Files…</FilePicker>
          <FilePicker kind="quiet" folder>
            A folder…
          </FilePicker>
          <FilePicker kind="quiet" store>
            A symbol store…
          </FilePicker>
          <Button kind="quiet" onClick={() => openDialog('paste')}>
            Paste a trace…
          </Button>
        </Menu>
        <Button kind="primary" disabled={!children} onClick={() => openDialog('export')}>
          Export
        </Button>
        <HelpButton />
      </div>
    </header>
  );
}

function choicesOf(recordings: Recording[]): Option[] {
  return withoutSharedFolders(recordings.map(({ name }) => name)).map(([name, short], i) => {
    const parts = recordings[i]?.parts;
    return [name, parts ? `All ${parts.length} as one: ${short}` : short];
  });
}

function Named() {
  const { summary, go } = useScene();
  if (!summary?.samples) return null;
  return (
    <Button
      kind="quiet"
      title="The share of frames that have a name. Modules says what is missing."
      onClick={() => go({ view: 'modules' })}
    >
      <i class="gauge" style={{ '--share': `${summary.named * 100}%` }} />
      {percent(summary.named)} named
    </Button>
  );
}

export function Tabs() {
  const { view, views, summary, status, go } = useScene();
  const failed = status.files.filter((file) => file.failed).length;
  const missing = summary?.missing ?? 0;
  const badges: Record<string, [number, string]> = {
    modules: [missing, `${count(missing, 'module')} with frames that more files would name`],
    files: [failed, `${count(failed, 'file')} could not be read`],
  };
  return (
    <nav aria-label="Views">
      {views.map((name) => {
        const [number, title] = badges[name] ?? [0, ''];
        return (
          <button key={name} type="button" aria-current={name === view} onClick={() => go({ view: name })}>
            {viewTitles[name]}
            {number > 0 && (
              <b class="badge" title={title}>
                {number}
              </b>
            )}
          </button>
        );
      })}
    </nav>
  );
}
