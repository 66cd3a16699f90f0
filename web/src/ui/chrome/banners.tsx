import type { ComponentChildren } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import type { FileStatus } from '../../engine/types';
import type { Summary } from '../api';
import { useScene, useShell } from '../context';
import { count, percent } from '../format';
import { Button } from '../parts/controls';
import { isFiltered, noFilters, showRecording } from '../state';

interface BannerProps {
  kind: 'error' | 'warning' | 'news';
  children: ComponentChildren;
  actions?: ComponentChildren;
  onDismiss?(): void;
}

function Banner({ kind, children, actions, onDismiss }: BannerProps) {
  return (
    <div class={`banner ${kind}`} role={kind === 'error' ? 'alert' : 'status'}>
      <p>{children}</p>
      {actions}
      {onDismiss && (
        <Button kind="quiet" label="Dismiss" onClick={onDismiss}>
          ✕
        </Button>
      )}
    </div>
  );
}

/** Returns the texts that were not dismissed yet, and a function that dismisses them. */
function useUnread(texts: string[], initiallyRead: string[] = []): [string[], () => void] {
  const [read, setRead] = useState(() => new Set(initiallyRead));
  return [texts.filter((text) => !read.has(text)), () => setRead(new Set(texts))];
}

export function Progress() {
  const { engine, status } = useShell();
  if (status.progress) {
    const { step, done, total } = status.progress;
    return (
      <div class="banner progress">
        <progress aria-label={step} {...(total > 0 && { value: done / total })} key={total > 0} />
        <p>{step}</p>
        <Button onClick={() => engine.cancel()}>Cancel</Button>
      </div>
    );
  }
  return (
    status.cancelled && (
      <Banner kind="warning" actions={<Button onClick={() => engine.retry()}>Retry</Button>}>
        Cancelled. What was finished is kept.
      </Banner>
    )
  );
}

/** A drop that changes nothing on screen is explained. Files has the rest, and Source uses files that look unused. */
export function UnusedDrop() {
  const { status, view, summary, revision, recordings, go } = useScene();
  const before = useRef<Set<string>>(undefined);
  const dropped = useMemo(() => {
    const known = before.current;
    before.current = new Set(status.files.map(({ name }) => name));
    return known ? status.files.filter(({ name }) => !known.has(name)) : [];
  }, [revision]);
  const [dismissed, setDismissed] = useState<number>();
  const [first] = dropped;
  const noticed = dropped.some(({ name, used, failed }) => used || failed || recordings.some((r) => r.name === name));
  if (!first || noticed || dismissed === revision || view === 'files' || view === 'source') return null;
  if (first.note === summary?.advice && view !== 'modules') return null;
  const more = dropped.length > 1 && (
    <Button kind="link" onClick={() => go({ view: 'files' })}>
      and {count(dropped.length - 1, 'more file')}
    </Button>
  );
  return (
    <Banner kind="warning" actions={more} onDismiss={() => setDismissed(revision)}>
      {explainFile(first)}
    </Banner>
  );
}

function explainFile({ name, note }: FileStatus): string {
  return note.startsWith(`${name} `) ? note : `${name}: ${note}`;
}

/** What went wrong with the worker, a question or a file. */
export function Problems({ failures }: { failures: string[] }) {
  const { engine, status, state, recordings, go } = useShell();
  const failed = status.files.filter((file) => file.failed);
  const [unread, dismiss] = useUnread(failed.map(explainFile));
  const clear = isFiltered(state) && <Button onClick={() => go(noFilters)}>Clear filters</Button>;
  const more = unread.length > 1 && recordings.length > 0 && (
    <Button kind="link" onClick={() => go({ view: 'files' })}>
      and {count(unread.length - 1, 'more file')}
    </Button>
  );
  return (
    <>
      {status.notices.map(({ id, text }) => (
        <Banner key={id} kind="error" onDismiss={() => engine.dismiss(id)}>
          {text}
        </Banner>
      ))}
      {failures.map((message) => (
        <Banner key={message} kind="error" actions={clear}>
          {message}
        </Banner>
      ))}
      {unread.length > 0 && (
        <Banner kind="error" actions={more} onDismiss={dismiss}>
          {unread[0]}
        </Banner>
      )}
    </>
  );
}

export function countCut(summary?: Summary): number {
  return summary?.cuts.reduce((sum, { samples }) => sum + samples, 0) ?? 0;
}

export function describeCut({ samples, why, cure }: Summary['cuts'][number]): string {
  return `${count(samples)} because ${why}. ${cure}`.trim();
}

/** What the user should know about the recording before trusting a view of it. */
export function Findings() {
  const { overview, summary, view, go } = useScene();
  const [warnings, dismissWarnings] = useUnread(overview.warnings);
  const cuts = summary?.cuts ?? [];
  const [unreadCuts, dismissCuts] = useUnread(cuts.map(({ why }) => why));
  const cutSamples = countCut(summary);
  // The status line is enough for a few.
  const manyCut = cutSamples >= 0.01 * (summary?.samples ?? 0);
  const [[advice], dismissAdvice] = useUnread(summary?.advice ? [summary.advice] : []);
  const more = (n: number, noun: string) =>
    n > 0 && (
      <Button kind="link" onClick={() => go({ view: 'facts' })}>
        {count(n, `more ${noun}`)}
      </Button>
    );
  if (view === 'facts') return <NewRecording />;
  return (
    <>
      <NewRecording />
      {advice && view !== 'modules' && (
        <Banner
          kind="news"
          actions={
            <Button kind="link" onClick={() => go({ view: 'modules' })}>
              What is missing?
            </Button>
          }
          onDismiss={dismissAdvice}
        >
          {advice}
        </Banner>
      )}
      {warnings.length > 0 && (
        <Banner kind="warning" actions={more(warnings.length - 1, 'warning')} onDismiss={dismissWarnings}>
          {warnings[0]}
        </Banner>
      )}
      {summary && cuts[0] && unreadCuts.length > 0 && manyCut && view !== 'backtrace' && (
        <Banner kind="warning" actions={more(cuts.length - 1, 'reason')} onDismiss={dismissCuts}>
          <b>
            {count(cutSamples, 'stack')} ({percent(cutSamples / summary.samples)}) {cutSamples === 1 ? 'is' : 'are'} cut
            short
          </b>
          {cuts.length > 1 ? `, ${describeCut(cuts[0])}` : ` because ${cuts[0].why}. ${cuts[0].cure}`}
        </Banner>
      )}
    </>
  );
}

/** A later drop never takes the recording on show away, so it is announced. */
function NewRecording() {
  const { recordings, state, overview, view, go } = useScene();
  const names = recordings.map(({ name }) => name);
  const [[name], dismiss] = useUnread(names, names);
  if (!name || (view === 'compare' && (name === state.baseline || names.length === 2))) return null;
  function compare() {
    dismiss();
    go({ view: 'compare', baseline: name });
  }
  const actions = (
    <>
      <Button onClick={() => go(showRecording(name))}>Open it</Button>
      {overview.weighted && <Button onClick={compare}>Compare with it</Button>}
    </>
  );
  return (
    <Banner kind="news" actions={actions} onDismiss={dismiss}>
      Another recording was added: <b>{name}</b>
    </Banner>
  );
}
