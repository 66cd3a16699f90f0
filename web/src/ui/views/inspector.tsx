import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { type Detail, type Line, type Neighbour, reference } from '../api';
import { type Baseline, useBaseline } from '../baseline';
import { useScene } from '../context';
import { count, percent } from '../format';
import { useView } from '../hooks';
import { FunctionName, Position, Scoped, Share } from '../parts/cells';
import { Button, CopyButton } from '../parts/controls';
import { focusOn, hideFunction, select, showSource, subjectOf } from '../selection';
import { Wakers } from '../waits/wakers';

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
      <Button title={`Charge ${module} to its callers`} onClick={() => go({ hideModules, ...select(''), view: shown })}>
        Hide module
      </Button>
    </>
  );
}

/** Describes the selection. A function that no sample of the recording has is looked for in the baseline. */
export function useDetail(): { detail?: Detail | null; baseline?: Baseline } {
  const { state } = useScene();
  const { baseline } = useBaseline();
  const own = useView('detail', subjectOf(state));
  const lacking = state.selected && baseline && own !== undefined && !own?.total;
  const other = useView('detail', lacking ? { ...subjectOf(state), baseline: baseline.id, swapped: true } : undefined);
  if (lacking && other === undefined) return {};
  return other?.total ? { detail: other, baseline } : { detail: own };
}

export function hottestFirst(lines: Line[]): Line[] {
  return lines.toSorted((a, b) => b.self - a.self || b.total - a.total);
}

/** The selected function's callers, callees and lines. */
export function Inspector() {
  const { detail, baseline } = useDetail();
  return (
    <aside class="inspector" aria-label="Selected function" tabIndex={-1}>
      {detail && <Described key={reference(detail)} detail={detail} baseline={baseline} />}
    </aside>
  );
}

export function OnlyInBaseline({ baseline }: { baseline: Baseline }) {
  return <p class="next">Only the baseline has samples in this function. These figures are of {baseline.name}.</p>;
}

function Described({ detail, baseline }: { detail: Detail; baseline?: Baseline }) {
  const { engine, state, recording, query, go } = useScene();
  const selected = reference(detail);
  const fullName = detail.fullName ?? detail.name;
  const neighbour = (row: Neighbour) => (
    <button type="button" key={reference(row)} onClick={() => go(select(reference(row)))}>
      <Share of={row.share} />
      <FunctionName frame={row} />
    </button>
  );
  const line = (row: Line) => (
    <button type="button" class="line" key={`${row.file}:${row.line}`} onClick={() => go(showSource(selected, row))}>
      <Share of={row.self} />
      <Share of={row.total} />
      <Position {...row} />
    </button>
  );
  return (
    <>
      <h2 class="name" title={detail.symbol}>
        <Scoped name={detail.shortName} />
      </h2>
      <p class="muted">
        {detail.module} · self {percent(detail.self)} · total {percent(detail.total)}
      </p>
      {fullName !== detail.shortName && (
        <details class="full-name">
          <summary title="The full name">
            <code>{fullName}</code>
          </summary>
        </details>
      )}
      {baseline && <OnlyInBaseline baseline={baseline} />}
      <div class="buttons">
        <Button title="Keep only this function and what it calls (f)" onClick={() => go(focusOn(selected))}>
          Focus
        </Button>
        <Button title="Charge this function to its callers (h)" onClick={() => go(hideFunction(state, selected))}>
          Hide
        </Button>
        <ModuleActions module={detail.module} />
        {!baseline && (
          <CopyButton
            kind="link"
            title="Its callers and callees, as text for a ticket"
            text={() => engine.export('calls', { recording, query, function: selected })}
          >
            Copy calls
          </CopyButton>
        )}
      </div>
      {!baseline && <Wakers subject={selected} />}
      <List title="Callers" items={detail.callers} show={neighbour} />
      <List title="Callees" items={detail.callees} show={neighbour} />
      <List title="Lines" note="self and total, by self" items={hottestFirst(detail.lines)} show={line} />
      {detail.lines.length === 0 && detail.next && <p class="next">{detail.next}</p>}
    </>
  );
}

interface ListProps<T> {
  title: string;
  note?: string;
  items: T[];
  show(item: T): ComponentChildren;
}

function List<T>({ title, note, items, show }: ListProps<T>) {
  const [limit, setLimit] = useState(6);
  if (items.length === 0) return null;
  return (
    <section class="list" aria-label={title}>
      <h3>
        {title} {note && <small>{note}</small>}
      </h3>
      {items.slice(0, limit).map(show)}
      {items.length > limit && (
        <Button kind="link" onClick={() => setLimit(limit + 50)}>
          {count(items.length - limit)} more
        </Button>
      )}
    </section>
  );
}
