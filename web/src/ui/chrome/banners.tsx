import { useState } from 'preact/hooks';
import type { Summary } from '../api';
import { useBaseline } from '../baseline';
import { useScene, useShell } from '../context';
import { count, percent } from '../format';
import { useAnswer } from '../hooks';
import { Button } from '../parts/controls';
import { isFiltered, noFilters } from '../state';
import { Banner } from './banner';

/** Returns the texts that were not dismissed yet, and a function that dismisses them. */
function useUnread(texts: string[]): [string[], () => void] {
  const [read, setRead] = useState(() => new Set<string>());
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
  if (!status.cancelled) return null;
  const [first, ...others] = engine.state.unread;
  const unread = first && `${first.name}${others.length > 0 ? ` and ${count(others.length, 'more file')}` : ''}`;
  return (
    <Banner kind="warning" actions={<Button onClick={() => engine.retry()}>Retry</Button>}>
      {unread ? `Cancelled before ${unread} could be read.` : 'Cancelled before all the names were found.'}
    </Banner>
  );
}

/** What went wrong with the worker or a question. */
export function Problems({ failures }: { failures: string[] }) {
  const { engine, status, state, go } = useShell();
  const clear = isFiltered(state) && <Button onClick={() => go(noFilters)}>Clear filters</Button>;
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
  const { recording, recordings, status, overview, summary, view, go } = useScene();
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
  if (view === 'facts') return null;
  // What seems to be missing may be in an archive that is still being unpacked.
  const loading = status.unread.some(({ cancelled }) => !cancelled);
  return (
    <>
      {advice && !loading && view !== 'modules' && (
        <Banner
          kind="news"
          actions={
            <Button kind="link" onClick={() => go({ view: 'modules' })}>
              {summary?.choice ? 'Choose the files' : 'What is missing?'}
            </Button>
          }
          onDismiss={dismissAdvice}
        >
          {advice}
        </Banner>
      )}
      {warnings.length > 0 && (
        <Banner kind="warning" actions={more(warnings.length - 1, 'warning')} onDismiss={dismissWarnings}>
          {recordings.length > 1 && `${recording}: `}
          {warnings[0]}
        </Banner>
      )}
      {view === 'compare' && <BaselineWarnings />}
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

/** A comparison is no better than its baseline. */
function BaselineWarnings() {
  const { recording } = useScene();
  const { baseline } = useBaseline();
  const all = useAnswer('baselineWarnings', baseline && { recording, baseline: baseline.id });
  const [warnings, dismiss] = useUnread((all ?? []).map((warning) => `${baseline?.name}: ${warning}`));
  if (warnings.length === 0) return null;
  return (
    <Banner kind="warning" onDismiss={dismiss}>
      The baseline, {warnings.join(' ')}
    </Banner>
  );
}
