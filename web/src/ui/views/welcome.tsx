import type { ComponentChildren } from 'preact';
import { storeTicket } from '../../engine/stores';
import type { FileStatus } from '../../engine/types';
import { HelpButton, Logo } from '../chrome/header';
import { CloseOnlyTicket, TicketTabs } from '../chrome/tickets';
import { useShell } from '../context';
import { baseName } from '../format';
import { Action, Button, CopyButton, FilePicker } from '../parts/controls';
import { save } from '../parts/transfer';
import { FilesView } from './files';

const collectorName = 'symdrop-collect.sh';

export function CollectorButton() {
  const { engine } = useShell();
  return (
    <Action
      title="A script for the customer to run beside perf.data. It packs all that symdrop needs, and changes nothing."
      run={async () => save(await engine.export('collector'), collectorName)}
    >
      Save collector script
    </Action>
  );
}

function Command({ text }: { text: string }) {
  return (
    <div class="command">
      <code>{text}</code>
      <CopyButton kind="quiet" title={`Copy: ${text}`} text={() => text} />
    </div>
  );
}

function BuiltIn({ files }: { files: FileStatus[] }) {
  const maxListed = 4;
  const failed = files.find((file) => file.failed);
  const names = files.slice(0, maxListed).map(({ name }) => baseName(name));
  if (files.length > maxListed) names.push(`${files.length - maxListed} more`);
  return (
    <p>
      This page has the symbols of {new Intl.ListFormat('en').format(names)} built in.
      {failed && ` ${baseName(failed.name)} cannot be used: ${failed.note}`}
    </p>
  );
}

/** The page until it has a recording. */
export function Welcome({ banners, inert }: { banners: ComponentChildren; inert: boolean }) {
  const { engine, status, ticket, openDialog } = useShell();
  const waiting = ticket !== undefined && !status.progress;
  const builtIn = status.files.filter((file) => file.ticket === storeTicket && (file.symbols || file.failed));
  const hasRelease = status.stores.some((store) => store.builtIn);
  return (
    <div class="page" inert={inert}>
      <TicketTabs />
      <header class="header">
        <h1>
          <Logo />
          <span>symdrop</span>
        </h1>
        {ticket && <span class="recording">{ticket.name}</span>}
        <CloseOnlyTicket />
        <div class="actions">
          <HelpButton />
        </div>
      </header>
      {banners}
      <main class="welcome">
        <section class="drop-zone">
          {waiting && <h2>No recording yet: drop one to go with these files</h2>}
          {!waiting && (
            <h2>{hasRelease ? 'Paste a backtrace, or drop a recording' : 'Drop a recording and its symbols'}</h2>
          )}
          {hasRelease ? (
            <BuiltIn files={builtIn} />
          ) : (
            <p>
              perf.data, pprof, a backtrace, a log or a dump, with binaries, debug files, vmlinux or kallsyms. Folders,
              archives and packages can come as they are, in any order.
            </p>
          )}
          <div class="buttons">
            <FilePicker kind={hasRelease ? undefined : 'primary'}>Choose files</FilePicker>
            <FilePicker folder>Choose a folder</FilePicker>
            <Button kind={hasRelease ? 'primary' : undefined} onClick={() => openDialog('paste')}>
              Paste a trace
            </Button>
            <Button onClick={() => engine.loadExample('profile')}>Try an example</Button>
            <Button onClick={() => engine.loadExample('crash')}>Try a crash</Button>
          </div>
          <p class="muted">
            Files stay in this browser tab. Nothing is uploaded.{' '}
            {!hasRelease && (
              <FilePicker kind="link" store title="A large folder of builds, searched for only what each ticket needs">
                Add a symbol store
              </FilePicker>
            )}
          </p>
        </section>
        {(waiting || status.stores.some((store) => !store.builtIn)) && <FilesView />}
        <section class="bring">
          <h2>What to bring</h2>
          <ol>
            <li>
              <h3>A recording</h3>
              <p>No frame pointers? Add --call-graph dwarf.</p>
              <Command text="sudo perf record -a -g -- sleep 10" />
            </li>
            <li>
              <h3>The kernel's names</h3>
              <p>From the same boot. A vmlinux adds lines.</p>
              <Command text="sudo cat /proc/kallsyms > kallsyms" />
            </li>
            <li>
              <h3>The programs that ran</h3>
              <p>With their debug files, or their packages.</p>
              <Command text="sudo perf archive perf.data" />
            </li>
          </ol>
          <div class="collector">
            <p>Or send the customer one script. Run beside perf.data, it packs all of this, from containers too.</p>
            <CollectorButton />
          </div>
        </section>
      </main>
    </div>
  );
}
