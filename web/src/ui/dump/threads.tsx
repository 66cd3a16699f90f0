import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ChosenFrame, ThreadLine } from '../api';
import { useScene } from '../context';
import { position } from '../format';
import { useView } from '../hooks';
import { FunctionName } from '../parts/cells';
import { Button, CopyButton } from '../parts/controls';
import { SlideField } from '../parts/slide-field';
import { Stepper } from '../parts/stepper';
import { type Column, Table, useRange } from '../parts/table';
import { selectFrame, selectThread } from './frames';

interface Props {
  title: ComponentChildren;
  actions: ComponentChildren;
  chosen?: ChosenFrame;
}

/** A dump's threads, with one entry for those that have the same stack. */
export function Threads({ title, actions, chosen }: Props) {
  const { status, state, recording, overview, go } = useScene();
  const [range, setRange] = useRange();
  const [listed, setListed] = useState<number[]>([]);
  const [unfolded, setUnfolded] = useState<number[]>([]);
  const rows = useView('threads', { search: state.search, listed, unfolded, ...range });
  const stops = rows?.stops ?? [];
  const [stop, setStop] = useState(0);
  useEffect(() => setStop(0), [state.search, stops.length]);

  const isThread = ({ kind }: ThreadLine) => kind === 'heading' || kind === 'member';
  function choose(row: ThreadLine, gesture?: string) {
    const inGroup = chosen?.group === row.group;
    if (row.site) go(selectFrame(row.site, inGroup ? chosen.sample : row.sample), gesture);
    else if (isThread(row)) go(inGroup ? selectFrame(chosen, row.sample) : selectThread(row.sample), gesture);
  }
  // The match that is stepped to is the selection.
  const match = state.search ? rows?.rows[(stops[stop] ?? -1) - rows.first] : undefined;
  useEffect(() => {
    if (match?.matched) choose(match, 'searching');
  }, [state.search, stops[stop], match?.sample]);

  function open(row: ThreadLine) {
    const { kind, group } = row;
    if (isThread(row)) choose(row);
    if (kind === 'more') setListed([...listed, group]);
    if (kind === 'fold') setUnfolded([...unfolded, group]);
    if (kind === 'frame') go({ panel: 'source' });
  }
  const columns: Column<ThreadLine>[] = [
    { title: 'Line', class: 'text', cell: (line) => <Line line={line} onOpen={() => open(line)} /> },
  ];
  const slideMatters = overview.unplaced || status.choices[recording]?.kernelSlide;
  return (
    <section class="pane">
      <div class="bar">
        {title}
        {rows && <h2>{rows.count}</h2>}
        {state.search && <Stepper noun="Match" at={stop} count={stops.length} onStep={setStop} />}
        {slideMatters && <SlideField />}
        {actions}
      </div>
      <Table
        label="Backtrace"
        class="backtrace threads"
        headless
        columns={columns}
        rows={rows}
        onRange={setRange}
        rowHeight={20}
        rowClass={({ kind, urgent, sample }) =>
          `is-${kind} ${urgent ? 'urgent' : ''} ${kind === 'member' && sample === chosen?.sample ? 'shown' : ''}`
        }
        start={state.search ? stops[stop] : 0}
        empty="No stack passes the filters."
        isSelected={({ site, group }) =>
          group === chosen?.group && site?.depth === chosen.depth && site.call === chosen.call
        }
        selectable={({ kind }) => kind === 'frame'}
        onSelect={choose}
        onOpen={open}
      />
    </section>
  );
}

function Line({ line, onOpen }: { line: ThreadLine; onOpen(): void }) {
  const { engine, recording, query } = useScene();
  const { kind, text, doing, site } = line;
  if (site) {
    return (
      <span class="frame">
        <code class="number">{text}</code>{' '}
        <span class="called">
          <FunctionName frame={site} />
          {line.tailCall && <small title="It jumped to the function above, so it has no frame"> tail call</small>}
        </span>{' '}
        <span class="position" title={position(site.file, site.line) || doing}>
          {position(site.shortFile, site.line) || <span class="muted">{doing}</span>}
        </span>{' '}
        <span class="module" title={`${site.module} ${line.address}`}>
          {site.module}
        </span>
      </span>
    );
  }
  if (kind === 'fold' || kind === 'more') {
    return (
      <span class="inset">
        <span class="muted">{kind === 'fold' ? `… ${doing}` : line.ids}</span>
        <Button kind="link" onClick={onOpen}>
          {kind === 'fold' ? 'Show more' : text}
        </Button>
      </span>
    );
  }
  if (kind !== 'heading' && kind !== 'member') return <span title={text}>{text}</span>;
  return (
    <span class={kind === 'member' ? 'inset' : 'entry'}>
      <button type="button" class="quiet thread" onClick={onOpen}>
        {line.matched ? <mark>{text}</mark> : text}
      </button>
      <span class="doing" title={doing}>
        {doing}
      </span>
      {kind === 'heading' && (
        <CopyButton kind="link" text={() => engine.call('stackText', { recording, query, sample: line.sample })}>
          Copy stack
        </CopyButton>
      )}
    </span>
  );
}
