import { useRef } from 'preact/hooks';
import { type Call, reference, Trait } from '../api';
import { useScene } from '../context';
import { Direction } from '../flame/graph';
import { weight } from '../format';
import { useView } from '../hooks';
import { Frameless, FunctionName, Share } from '../parts/cells';
import { CopyButton } from '../parts/controls';
import { type Column, Table, useRange } from '../parts/table';
import { branchesOf, select, showSource } from '../selection';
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
  const { engine, state, recording, query, event, subject, go } = useScene();
  const { inverted, search } = state;
  // The tree opens to a function that was selected elsewhere. A pick in the tree itself moves no row.
  const picked = useRef<string>(undefined);
  const revealed = useRef<string>(undefined);
  if (subject !== picked.current) revealed.current = search ? subject : state.selected;
  const [range, setRange] = useRange();
  const rows = useView('calls', { inverted, search, opened: branchesOf(state), function: revealed.current, ...range });
  function pick(row: Call, gesture?: string) {
    picked.current = reference(row);
    go(select(reference(row)), gesture);
  }
  function toggle({ id, open }: Call) {
    const set = (ids: number[] = [], has = false) => [...ids.filter((other) => other !== id), ...(has ? [id] : [])];
    go({ opened: set(state.opened, !open), closed: set(state.closed, open) });
  }
  const selectable = (row: Call) => !(row.traits & Trait.synthetic);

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
        onClick={(click) => {
          click.stopPropagation();
          toggle(row);
        }}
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
        <CopyButton
          title="The heavier calls, as text for a ticket"
          text={() => engine.export('tree', { recording, query, inverted })}
        />
      </div>
      <Table
        label="Call tree"
        columns={columns}
        rows={rows}
        onRange={setRange}
        empty="No samples pass the filters."
        isSelected={(row) => reference(row) === subject}
        selectable={selectable}
        selected={rows?.selected}
        onSelect={pick}
        onOpen={(row) => (row.leaf && selectable(row) ? go(showSource(reference(row))) : toggle(row))}
        keys={(row, index, moveTo) => ({
          ArrowRight: !row.leaf && (() => (row.open ? moveTo(index + 1) : toggle(row))),
          ArrowLeft: () => (row.open && !row.leaf ? toggle(row) : row.parent >= 0 && moveTo(row.parent)),
        })}
      />
      <Frameless share={rows?.frameless} />
    </section>
  );
}
