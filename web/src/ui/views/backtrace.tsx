import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { type BacktraceLine, reference, Trait } from '../api';
import { useScene } from '../context';
import { baseName, position } from '../format';
import { useView } from '../hooks';
import { FunctionName } from '../parts/cells';
import { CopyButton } from '../parts/controls';
import { SlideField } from '../parts/slide-field';
import { Stepper } from '../parts/stepper';
import { type Column, Table, useRange } from '../parts/table';
import { select, showSource } from '../selection';

function Line({ line }: { line: BacktraceLine }) {
  if (line.kind !== 'frame') return <code>{line.traits & Trait.matched ? <mark>{line.text}</mark> : line.text}</code>;
  return (
    <span class="frame">
      <code class="number">{line.text}</code> <FunctionName frame={line} />{' '}
      <span class="where" title={position(line.file, line.line)}>
        <bdi>
          <span class="muted">{line.file.slice(0, line.file.lastIndexOf('/') + 1)}</span>
          {position(baseName(line.file), line.line) || line.reason}
        </bdi>
      </span>{' '}
      <span class="module">{line.module}</span> <code class="address">{line.address}</code>
    </span>
  );
}

const columns: Column<BacktraceLine>[] = [{ title: 'Line', class: 'text', cell: (line) => <Line line={line} /> }];

export function BacktraceView() {
  const { engine, recording, query } = useScene();
  return (
    <Text
      title={<h2>Your text, with what the files add</h2>}
      actions={<CopyButton text={() => engine.export('text', { recording, query })} />}
    />
  );
}

/** The user's own text, or a dump's kernel log, with the frames of each line below it. */
export function Text({ title, actions }: { title: ComponentChildren; actions: ComponentChildren }) {
  const { status, state, recording, overview, go } = useScene();
  const [range, setRange] = useRange();
  const rows = useView('backtrace', { search: state.search, ...range });
  const stops = rows?.stops ?? [];
  const [stop, setStop] = useState(0);
  useEffect(() => setStop(0), [state.search, stops.length]);
  // The match that is stepped to is the selection.
  const match = state.search ? rows?.rows[(stops[stop] ?? -1) - rows.first] : undefined;
  useEffect(() => {
    if (match?.inStack) go(select(reference(match), match), 'searching');
  }, [state.search, stops[stop], match?.name]);
  const slideMatters = overview.unplaced || status.choices[recording]?.kernelSlide;
  return (
    <section class="pane">
      <div class="bar">
        {title}
        {(stops.length > 1 || state.search) && (
          <Stepper noun={state.search ? 'Match' : 'Stack'} at={stop} count={stops.length} onStep={setStop} />
        )}
        {slideMatters && <SlideField />}
        {actions}
      </div>
      <Table
        label="Backtrace"
        class="backtrace"
        headless
        columns={columns}
        rows={rows}
        onRange={setRange}
        rowHeight={20}
        rowClass={({ kind, inStack }) => `is-${kind} ${inStack ? 'in-stack' : ''}`}
        start={stops[stop]}
        empty="No stack passes the filters."
        isSelected={(row) =>
          row.inStack && reference(row) === state.selected && (!state.line || row.line === state.line)
        }
        selectable={({ inStack }) => inStack}
        onSelect={(row, gesture) => go(select(reference(row), row), gesture)}
        onOpen={(row) => row.inStack && !overview.dump && go(showSource(reference(row), row))}
      />
    </section>
  );
}
