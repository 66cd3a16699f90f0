// Each drop has one message at most. It is made afresh from the present state, so it goes when it no longer holds.
import type { ComponentChildren } from 'preact';
import { useContext } from 'preact/hooks';
import type { DropOutcome, FileStatus } from '../../engine/types';
import { type Scene, SceneContext, type Shell, useShell } from '../context';
import { count } from '../format';
import { Button } from '../parts/controls';
import { Banner, type BannerProps } from './banner';

/** What there is to say on one subject. Its key is what Dismiss remembers. */
interface Part {
  key: string;
  kind: BannerProps['kind'];
  text: ComponentChildren;
  actions?: ComponentChildren;
}

type Context = Shell & Partial<Scene> & { drop: DropOutcome; latest: boolean; dismiss(): void };

const maxMessages = 4;

interface Props {
  dismissed: ReadonlySet<string>;
  onDismiss(keys: string[]): void;
}

export function DropMessages({ dismissed, onDismiss }: Props) {
  const shell = useShell();
  const scene = useContext(SceneContext);
  const { drops } = shell.status;
  const messages = drops.flatMap((drop) => {
    const dismiss = () => onDismiss(parts.map(({ key }) => `${drop.id} ${key}`));
    const context: Context = { ...shell, ...scene, drop, latest: drop === drops.at(-1), dismiss };
    const own = drop.ticket === shell.ticket?.id || (drop.origin === 'baseline' && drop.apartFrom === shell.ticket?.id);
    const news = newTicket(context) ?? repeated(context) ?? otherRecordings(context);
    const parts: Part[] = (own ? [news, failures(context) ?? (news ? undefined : unused(context))] : [])
      .filter((part) => part !== undefined)
      .filter(({ key }) => !dismissed.has(`${drop.id} ${key}`));
    const last = parts.at(-1);
    if (!last) return [];
    return (
      <Banner key={drop.id} kind={last.kind} actions={parts.map(({ actions }) => actions)} onDismiss={dismiss}>
        {parts.map(({ text }, i) => [i > 0 && ' ', text])}
      </Banner>
    );
  });
  return <>{messages.slice(-maxMessages)}</>;
}

function recordingsOf({ drop, recordings }: Context): string[] {
  const names = new Set(drop.files.map(({ name }) => name));
  return recordings.map(({ name }) => name).filter((name) => names.has(name));
}

function newTicket(context: Context): Part | undefined {
  const { drop, status, recordings, engine, overview, view, go } = context;
  const [own, earlier] = [drop.ticket, drop.apartFrom].map((id) => status.tickets.find((ticket) => ticket.id === id));
  const found = recordingsOf(context).length;
  if (!own || !earlier || own === earlier || found === 0) return undefined;
  const baseline = recordings.find(({ ticket }) => ticket === earlier.id)?.name;
  const text = (
    <>
      <b>{own.name}</b> starts a new ticket{found > 1 && `, with ${found} recordings`}. The files of {earlier.name} name
      it only where build-ids match.
    </>
  );
  const actions = (
    <>
      <Button title="For files of one customer" onClick={() => engine.joinTicket(own.id, earlier.id)}>
        Join the tickets
      </Button>
      {overview?.weighted && !overview.backtrace && baseline && view !== 'compare' && (
        <Button onClick={() => go({ view: 'compare', baseline })}>Compare them</Button>
      )}
    </>
  );
  return { key: 'ticket', kind: 'news', text, actions };
}

function repeated({ drop, latest, status }: Context): Part | undefined {
  const copy = status.recordings.find(({ name, copy }) => copy && drop.files.some((file) => file.name === name));
  const name = drop.repeats ?? copy?.original;
  if (!latest || !status.recordings.some((recording) => recording.name === name)) return undefined;
  const text = (
    <>
      That recording is here already, as <b>{name}</b>.
      {drop.files.length > (copy ? 1 : 0) && ' The files that came with it are in its ticket.'}
    </>
  );
  return { key: 'repeated', kind: 'news', text };
}

/** Within a ticket, a later drop never takes the recording on show away, so it is announced. */
function otherRecordings(context: Context): Part | undefined {
  const { drop, latest, recording, overview, view, go, open, dismiss } = context;
  const [name, ...others] = recordingsOf(context);
  if (!latest || !name || !recording || drop.apartFrom !== undefined) return undefined;
  if (others.length > 0) {
    const list = () => {
      dismiss();
      go({ view: 'ticket' });
    };
    const text = `${others.length + 1} recordings were found, and one is shown at a time.`;
    return view === 'ticket'
      ? undefined
      : { key: 'recordings', kind: 'news', text, actions: <Button onClick={list}>List them</Button> };
  }
  if (name === recording || view === 'compare') return undefined;
  const then = (act: () => void) => () => {
    dismiss();
    act();
  };
  const text = (
    <>
      Another recording was added: <b>{name}</b>
    </>
  );
  const actions = (
    <>
      <Button onClick={then(() => open(drop.ticket, name))}>Open it</Button>
      {overview?.weighted && (
        <Button onClick={then(() => go({ view: 'compare', baseline: name }))}>Compare with it</Button>
      )}
    </>
  );
  return { key: 'recordings', kind: 'news', text, actions };
}

function failures(context: Context): Part | undefined {
  return aboutFiles(
    context,
    'error',
    context.drop.files.filter(({ failed }) => failed),
  );
}

/** A drop that changes nothing on screen is explained, until the next one. */
function unused(context: Context): Part | undefined {
  const { drop, latest, recording, view } = context;
  const { files } = drop;
  if (!latest || drop.incomplete || view === 'files' || recordingsOf(context).length > 0) return undefined;
  // Until a recording comes, the files are listed on screen, and those that are recognised may yet be used.
  if (!recording) return files.every(({ unknown }) => unknown) ? aboutFiles(context, 'warning', files) : undefined;
  if (files.length === 0) return undefined;
  const sources = files.filter(({ source }) => source);
  if (sources.length > 0 && files.every(({ source, unknown, used }) => source || unknown || !used)) {
    return view === 'source' ? undefined : aboutSources(context, sources);
  }
  return files.some(({ used }) => used) ? undefined : aboutFiles(context, 'warning', files);
}

function aboutSources({ go }: Context, sources: FileStatus[]): Part {
  const used = sources.filter((file) => file.used).length;
  const added = `${count(sources.length, 'source file')} ${sources.length === 1 ? 'was' : 'were'} added`;
  const use =
    used > 0 ? `Frames lie in ${count(used)}.` : 'No frame is known to lie there: lines come from debug files.';
  const actions = used > 0 && <Button onClick={() => go({ view: 'source' })}>Show source</Button>;
  return { key: 'sources', kind: 'news', text: `${added}. ${use}`, actions };
}

function aboutFiles(
  { recording, summary, view, go }: Context,
  kind: Part['kind'],
  all: FileStatus[],
): Part | undefined {
  // The recording's own advice says why a file is of no use to it.
  const advised = view !== 'modules' && view !== 'facts' ? summary?.adviceFile : undefined;
  const files = all.filter(({ name }) => name !== advised);
  const [first] = files;
  if (!first) return undefined;
  const { name, note } = first;
  const actions = files.length > 1 && recording && (
    <Button kind="link" onClick={() => go({ view: 'files' })}>
      and {count(files.length - 1, 'more file')}
    </Button>
  );
  return {
    key: `${kind} ${files.length}`,
    kind,
    text: note.startsWith(`${name} `) ? note : `${name}: ${note}`,
    actions,
  };
}
