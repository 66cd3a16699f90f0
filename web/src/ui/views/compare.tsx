import { type Change, reference } from '../api';
import { type Baseline, useBaseline } from '../baseline';
import { useScene } from '../context';
import { FlameGraph } from '../flame/graph';
import { points } from '../format';
import { useView } from '../hooks';
import { changeColour } from '../palette';
import { FunctionName, Share } from '../parts/cells';
import { CopyButton, FilePicker, Select } from '../parts/controls';
import { Split } from '../parts/split';
import { type Column, Table, useRange } from '../parts/table';
import { select, showSource } from '../selection';

export function CompareView() {
  const { engine, state, go } = useScene();
  const { baseline, candidates } = useBaseline();
  if (!baseline) {
    const add = (files: File[]) => engine.add(files, 'baseline');
    return (
      <section class="invitation">
        <h2>Drop a recording to compare with</h2>
        <p>
          Bring one from a healthy machine, or from before the change, with its own symbol files. Shares are compared,
          so the two may differ in length.
        </p>
        <div class="buttons">
          <FilePicker kind="primary" onFiles={add}>
            Choose files
          </FilePicker>
          <FilePicker folder onFiles={add}>
            Choose a folder
          </FilePicker>
        </div>
      </section>
    );
  }
  const graph = (
    <FlameGraph>
      <span class="muted">Baseline</span>
      <Select
        label="Baseline"
        value={baseline.id}
        options={candidates.map(({ id, name }) => [id, name])}
        onChange={(name) => go({ baseline: name })}
      />
      <button
        type="button"
        title="Draw the baseline, to see what is gone from this recording"
        aria-pressed={Boolean(state.swapped)}
        onClick={() => go({ swapped: !state.swapped })}
      >
        Swap
      </button>
    </FlameGraph>
  );
  return <Split top={graph} bottom={<Changes baseline={baseline} />} />;
}

function Changes({ baseline }: { baseline: Baseline }) {
  const { engine, state, recording, query, event, subject, dark, go } = useScene();
  const { search, swapped, compareSort: sort, compareReverse: reverse } = state;
  const [range, setRange] = useRange();
  const rows = useView('changes', {
    baseline: baseline.id,
    swapped,
    search,
    sort,
    reverse,
    function: search && subject,
    ...range,
  });
  const [from, to] = swapped ? [recording, baseline.name] : [baseline.name, recording];
  const change = (by: number) => (
    <span class="share" style={{ '--share': `${Math.abs(by) * 100}%`, '--bar': changeColour(dark, Math.sign(by)) }}>
      {points(by)}
    </span>
  );
  const figure = { width: '104px', class: 'figure' };
  const columns: Column<Change>[] = [
    { ...figure, title: 'Self change', sort: '', cell: (row) => change(row.selfAfter - row.selfBefore) },
    {
      ...figure,
      title: swapped ? 'This self' : 'Baseline self',
      sort: 'before',
      cell: (row) => <Share of={row.selfBefore} />,
    },
    {
      ...figure,
      title: swapped ? 'Baseline self' : 'This self',
      sort: 'after',
      cell: (row) => <Share of={row.selfAfter} />,
    },
    {
      ...figure,
      title: 'Total change',
      sort: 'total',
      needs: 700,
      cell: (row) => change(row.totalAfter - row.totalBefore),
    },
    { title: 'Function', sort: 'name', cell: (row) => <FunctionName frame={row} /> },
    { title: 'Module', sort: 'module', width: '17%', class: 'muted', needs: 800, cell: (row) => row.module },
  ];
  const narrowed = state.pids || state.tids || state.from || state.to || state.label || state.container;
  return (
    <section class="pane">
      <div class="bar">
        <h2>Changes</h2>
        <p class="hint">
          From {from} to {to}, in points of each one's total.
          {narrowed && ' The baseline is not narrowed by thread, time or label.'}
        </p>
        {rows?.baselineEvent && (
          <b class="next">
            The baseline measures {rows.baselineEvent}, not {event.name}.
          </b>
        )}
        <CopyButton
          title="The largest changes, as text for a ticket"
          text={() => engine.export('compare', { recording, query, baseline: baseline.id, swapped })}
        />
      </div>
      <Table
        label="Changes"
        columns={columns}
        rows={rows}
        onRange={setRange}
        subject={`${search} ${sort} ${reverse}`}
        empty="No function passes the search and the filters."
        isSelected={(row) => reference(row) === subject}
        selected={rows?.selected}
        order={{ sort, reverse, onChange: (compareSort, compareReverse) => go({ compareSort, compareReverse }) }}
        onSelect={(row, gesture) => go(select(reference(row)), gesture)}
        onOpen={(row) => go(showSource(reference(row)))}
      />
    </section>
  );
}
