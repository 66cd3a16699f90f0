import type { Breakdown, Part } from '../api';
import { useScene } from '../context';
import { count, weight } from '../format';
import { useView } from '../hooks';
import { Position, Share } from '../parts/cells';
import { CopyButton, type Option, Select } from '../parts/controls';
import { type Column, Table, useRange } from '../parts/table';
import { showSource } from '../selection';
import type { State } from '../state';

type Dimension = Breakdown['by'];

export function DimensionChoice() {
  const { state, overview, go } = useScene();
  if (overview.dimensions.length === 0) return null;
  const options = overview.dimensions.map((by): Option => [by, `By ${by}`]);
  return (
    <Select label="Sum by" value={state.by} options={[['', 'By function'], ...options]} onChange={(by) => go({ by })} />
  );
}

/** What opening a row does. There is no filter by processor. */
function opening(by: Dimension, part: Part): State {
  const changes: Partial<Record<Dimension, State>> = {
    process: { pids: [part.pid], tids: [], by: '' },
    thread: { pids: [], tids: [part.tid], by: '' },
    container: { container: part.container, by: '' },
    module: { focus: '', focusModule: part.module, zoom: [], by: '' },
    line: part.reference ? showSource(part.reference, part) : {},
  };
  return changes[by] ?? {};
}

const hints: Partial<Record<Dimension, string>> = { processor: '', line: 'Double-click a row for its source.' };

/** The weight by process, thread, module, container, processor or line. */
export function BreakdownTable({ by }: { by: Dimension }) {
  const { engine, state, recording, query, event, go } = useScene();
  const [range, setRange] = useRange();
  const rows = useView('breakdown', { by, search: state.search, ...range });
  const total = rows?.total || 1;
  const ofFrames = by === 'module' || by === 'line';
  const figure = { width: '68px', class: 'figure' };
  const muted = { width: '24%', class: 'muted', needs: 540 };
  const id = (value: number) => value >= 0 && value;
  const columns: (Column<Part> | false)[] = [
    { ...figure, title: ofFrames ? 'Self' : 'Share', cell: (row) => <Share of={row.self / total} /> },
    ofFrames && { ...figure, title: 'Total', cell: (row) => <Share of={row.total / total} /> },
    {
      title: 'Weight',
      width: '88px',
      class: 'figure muted',
      cell: (row) => row.self !== 0 && weight(row.self, event.unit),
    },
    by === 'process' && { ...figure, title: 'PID', cell: (row) => id(row.pid) },
    by === 'thread' && { ...figure, title: 'TID', cell: (row) => id(row.tid) },
    {
      title: by.replace(/^./, (first) => first.toUpperCase()),
      cell: (row) =>
        by === 'line' && row.file ? <Position {...row} /> : <span title={row.file || row.name}>{row.name}</span>,
    },
    by === 'process' && { ...muted, title: 'Container', cell: (row) => row.container },
    by === 'thread' && { ...muted, title: 'Process', cell: (row) => `${row.process} ${id(row.pid) || ''}` },
    by === 'line' && {
      ...muted,
      width: '40%',
      title: 'Function',
      cell: (row) => <span title={row.function}>{row.function}</span>,
    },
  ];
  return (
    <section class="pane">
      <div class="bar">
        <DimensionChoice />
        <p class="hint">
          {rows && `${count(rows.length, 'row')}. `}
          {hints[by] ?? 'Double-click one to keep only its samples.'}
        </p>
        <CopyButton
          title="The heaviest rows, as text for a ticket"
          text={() => engine.export('top', { recording, query, by })}
        />
      </div>
      <Table
        label={`Weight by ${by}`}
        columns={columns.filter((column) => column !== false)}
        rows={rows}
        onRange={setRange}
        subject={state.search}
        empty="No row passes the search and the filters."
        onOpen={(row) => go(opening(by, row))}
      />
    </section>
  );
}
