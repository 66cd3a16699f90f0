import { useState } from 'preact/hooks';
import { type Call, reference, Trait } from '../api';
import { useScene } from '../context';
import { Direction } from '../flame/graph';
import { weight } from '../format';
import { useView } from '../hooks';
import { FunctionName, Share } from '../parts/cells';
import { type Column, Table, useRange } from '../parts/table';
import { Inspector } from './inspector';

export function CallTreeView() {
  const { state } = useScene();
  return (
    <div class="beside">
      <CallTree key={state.inverted} />
      <Inspector />
    </div>
  );
}

/** Deeper rows start again from the left, and say how deep they are. */
const mostIndents = 32;

function CallTree() {
  const { state, event, go } = useScene();
  const { inverted, search } = state;
  const [opened, setOpened] = useState<Record<number, boolean>>({});
  const [range, setRange] = useRange();
  const rows = useView('calls', { inverted, search, opened, ...range });
  const toggle = (row: Call) => setOpened({ ...opened, [row.id]: !row.open });

  const name = (row: Call) => (
    <span class="call" style={{ paddingLeft: `${(row.depth % mostIndents) * 11}px` }}>
      {row.depth >= mostIndents && <small title="Depth">{row.depth}</small>}
      <button
        type="button"
        class="twisty"
        tabIndex={-1}
        disabled={row.leaf}
        aria-label={inverted ? 'Callers' : 'Callees'}
        aria-expanded={row.open}
        onClick={() => toggle(row)}
        onDblClick={(click) => click.stopPropagation()}
        onMouseDown={(press) => {
          press.preventDefault();
          press.currentTarget.closest('table')?.focus({ preventScroll: true });
        }}
      />
      <FunctionName frame={row} />
    </span>
  );
  const columns: Column<Call>[] = [
    { title: 'Total', width: '68px', class: 'figure', cell: (row) => <Share of={row.total} /> },
    { title: 'Self', width: '68px', class: 'figure', cell: (row) => <Share of={row.self} /> },
    {
      title: 'Weight',
      width: '80px',
      class: 'figure muted',
      needs: 760,
      cell: (row) => weight(row.weight, event.unit),
    },
    { title: 'Function', cell: name },
    { title: 'Module', width: '17%', class: 'muted', needs: 540, cell: (row) => row.module },
  ];
  return (
    <section class="pane">
      <div class="bar">
        <Direction />
        <p class="hint">
          {inverted
            ? 'Where samples were taken, and below each its callers.'
            : 'From the roots, and below each its callees.'}
        </p>
      </div>
      <Table
        label="Call tree"
        columns={columns}
        rows={rows}
        onRange={setRange}
        empty="No samples pass the filters."
        onSelect={(row) => row.traits & Trait.synthetic || go({ selected: reference(row) }, true)}
        onOpen={toggle}
        keys={(row, index, moveTo) => ({
          ArrowRight: !row.leaf && (() => (row.open ? moveTo(index + 1) : toggle(row))),
          ArrowLeft: () => (row.open && !row.leaf ? toggle(row) : row.parent >= 0 && moveTo(row.parent)),
        })}
      />
    </section>
  );
}
