import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { type Detail, type Line, type Neighbour, type Request, reference } from '../api';
import { useScene } from '../context';
import { count, percent } from '../format';
import { useView } from '../hooks';
import { FunctionName, Position, Share } from '../parts/cells';
import { Button } from '../parts/controls';
import type { State } from '../state';

export function focusOn(selected: string): State {
  return { focus: selected, focusModule: '', zoom: [] };
}

export function hideFunction({ hide = [] }: State, selected: string): State {
  return { hide: [...new Set([...hide, selected])], selected: '' };
}

export function ModuleActions({ module, view }: { module: string; view?: string }) {
  const { state, go } = useScene();
  const hideModules = [...new Set([...(state.hideModules ?? []), module])];
  const shown = view ?? state.view;
  return (
    <>
      <Button
        title={`Keep only what runs in or below ${module}`}
        onClick={() => go({ focus: '', focusModule: module, zoom: [], view: shown })}
      >
        Focus module
      </Button>
      <Button title={`Charge ${module} to its callers`} onClick={() => go({ hideModules, selected: '', view: shown })}>
        Hide module
      </Button>
    </>
  );
}

/** Go describes the selected function, or else the hottest that matches the search. */
function subjectOf({ selected, search }: State): Request {
  return selected ? { function: selected } : { search };
}

export function useSubject(): string | undefined {
  const { state } = useScene();
  const hottest = useView('function', state.selected ? undefined : subjectOf(state));
  return hottest ? reference(hottest) : state.selected;
}

export function useDetail(): Detail | null | undefined {
  return useView('detail', subjectOf(useScene().state));
}

export function hottestFirst(lines: Line[]): Line[] {
  return lines.toSorted((a, b) => b.self - a.self || b.total - a.total);
}

/** The selected function's callers, callees and lines. */
export function Inspector() {
  const { state, go } = useScene();
  const detail = useDetail();
  if (!detail) return <aside class="inspector" aria-label="Selected function" />;
  const selected = reference(detail);
  const neighbour = (row: Neighbour) => (
    <button type="button" key={reference(row)} onClick={() => go({ selected: reference(row) })}>
      <Share of={row.share} />
      <FunctionName frame={row} />
    </button>
  );
  const line = (row: Line) => (
    <button type="button" key={`${row.file}:${row.line}`} onClick={() => go({ selected, view: 'source' })}>
      <Share of={row.total} />
      <Position {...row} />
    </button>
  );
  return (
    <aside class="inspector" aria-label="Selected function" key={selected}>
      <h2 title={detail.symbol}>{detail.fullName ?? detail.name}</h2>
      <p class="muted">
        {detail.module} · self {percent(detail.self)} · total {percent(detail.total)}
      </p>
      <div class="buttons">
        <Button title="Keep only this function and what it calls (f)" onClick={() => go(focusOn(selected))}>
          Focus
        </Button>
        <Button title="Charge this function to its callers (h)" onClick={() => go(hideFunction(state, selected))}>
          Hide
        </Button>
        <ModuleActions module={detail.module} />
      </div>
      <List title="Callers" items={detail.callers} show={neighbour} />
      <List title="Callees" items={detail.callees} show={neighbour} />
      <List title="Lines" items={detail.lines.toSorted((a, b) => b.total - a.total)} show={line} />
      {detail.lines.length === 0 && detail.next && <p class="next">{detail.next}</p>}
    </aside>
  );
}

function List<T>({ title, items, show }: { title: string; items: T[]; show(item: T): ComponentChildren }) {
  const [limit, setLimit] = useState(6);
  if (items.length === 0) return null;
  return (
    <section class="list" aria-label={title}>
      <h3>{title}</h3>
      {items.slice(0, limit).map(show)}
      {items.length > limit && (
        <Button kind="link" onClick={() => setLimit(limit + 50)}>
          {count(items.length - limit)} more
        </Button>
      )}
    </section>
  );
}
