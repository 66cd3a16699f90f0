import { useEffect, useState } from 'preact/hooks';
import { type BacktraceLine, reference, Trait } from '../api';
import { useScene } from '../context';
import { baseName, position } from '../format';
import { useView } from '../hooks';
import { FunctionName } from '../parts/cells';
import { Button, CopyButton } from '../parts/controls';
import { SlideField } from '../parts/slide-field';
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

function stopName(noun: string, stop: number, all: number, logged = 0): string {
  const own = all - logged;
  if (logged > 0 && stop >= own) return `Logged trace ${stop - own + 1} of ${logged}`;
  return `${noun} ${Math.min(stop + 1, own)} of ${own}`;
}

/** A dump's stacks, or the user's own text with the frames of each line below it. */
export function BacktraceView() {
  const { engine, status, state, recording, query, overview, go } = useScene();
  const [range, setRange] = useRange();
  const rows = useView('backtrace', { search: state.search, ...range });
  const stops = rows?.stops ?? [];
  const [stop, setStop] = useState(0);
  useEffect(() => setStop(0), [state.search, stops.length]);
  const step = (by: number) => setStop((stop + by + stops.length) % stops.length);
  // The match that is stepped to is the selection.
  const match = state.search ? rows?.rows[(stops[stop] ?? -1) - rows.first] : undefined;
  useEffect(() => {
    if (match?.inStack) go(select(reference(match), match), 'searching');
  }, [state.search, stops[stop], match?.name]);
  const slideMatters = overview.unplaced || status.choices[recording]?.kernelSlide;
  const crash = overview.facts.find(({ name }) => name === 'Crash')?.value;
  return (
    <section class="pane">
      <div class="bar">
        <h2 title={crash}>{crash ?? (overview.dump ? 'Stacks' : 'Your text, with what the files add')}</h2>
        {(stops.length > 1 || state.search) && (
          <div class="field">
            <span class="muted">{stopName(state.search ? 'Match' : 'Stack', stop, stops.length, rows?.logged)}</span>
            <Button label="Previous" disabled={stops.length < 2} onClick={() => step(-1)}>
              ↑
            </Button>
            <Button label="Next" disabled={stops.length < 2} onClick={() => step(1)}>
              ↓
            </Button>
          </div>
        )}
        {slideMatters && <SlideField />}
        <CopyButton text={() => engine.export('text', { recording, query })} />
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
        onOpen={(row) => row.inStack && go(showSource(reference(row), row))}
      />
    </section>
  );
}
