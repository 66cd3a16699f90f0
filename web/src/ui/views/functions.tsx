import { type FunctionRow, reference } from '../api';
import { useScene } from '../context';
import { baseName, count, oneLine, percent, position, weight } from '../format';
import { useView } from '../hooks';
import { Frameless, FunctionName, Position, Share } from '../parts/cells';
import { CopyButton, Switch } from '../parts/controls';
import { type Column, Table, useRange } from '../parts/table';
import { select, showSource } from '../selection';
import { BreakdownTable, DimensionChoice } from './breakdown';
import { Inspector } from './inspector';

export function FunctionsView() {
  const { state, overview } = useScene();
  const by = overview.dimensions.find((dimension) => dimension === state.by);
  if (by) return <BreakdownTable key={by} by={by} />;
  return (
    <div class="beside">
      <FunctionTable />
      <Inspector />
    </div>
  );
}

/** The columns of the top export, which knows no search and no other order. */
function asText(rows: FunctionRow[], notes: string[]): string {
  const cells = rows.map((row) => [
    percent(row.self),
    percent(row.total),
    row.module,
    position(baseName(row.file), row.line),
    row.name,
  ]);
  const lines = [['Self', 'Total', 'Module', 'Hottest line', 'Function'], ...cells];
  const width = (column: number) => Math.max(...lines.map((line) => line[column]?.length ?? 0));
  const pad = (cell: string, i: number) => (i < 2 ? cell.padStart(width(i)) : cell.padEnd(width(i)));
  return [...notes, ...lines.map((line) => line.map(pad).join('  '))].map((line) => `${oneLine(line)}\n`).join('');
}

export function FunctionTable({ brief }: { brief?: boolean }) {
  const { engine, state, recording, query, event, summary, view, subject, go } = useScene();
  const { search, sort, reverse } = state;
  const [range, setRange] = useRange();
  // Below the flame graph, the table stays on the hottest functions while frames are clicked.
  const sought = search ? subject : view === 'flame' ? '' : state.selected;
  const rows = useView('functions', { search, sort, reverse, function: sought, ...range });
  async function copied(): Promise<Blob> {
    if (!search && !sort && !reverse) return engine.export('top', { recording, query });
    const request = { recording, query, search, sort, reverse, count: 30 };
    const filters = summary?.filters.join(', ');
    const notes = [filters ? `Filters: ${filters}.` : '', search ? `Search: ${search}` : ''].filter(Boolean);
    return new Blob([asText((await engine.call('functions', request)).rows, notes)]);
  }
  const columns: Column<FunctionRow>[] = [
    { title: 'Self', sort: '', width: '68px', class: 'figure', cell: (row) => <Share of={row.self} /> },
    {
      title: 'Total',
      sort: 'total',
      width: '68px',
      class: 'figure',
      needs: 420,
      cell: (row) => <Share of={row.total} />,
    },
    {
      title: 'Own weight',
      width: '88px',
      class: 'figure muted',
      needs: 1000,
      cell: (row) => row.weight !== 0 && weight(row.weight, event.unit),
    },
    { title: 'Function', sort: 'name', cell: (row) => <FunctionName frame={row} /> },
    {
      title: 'Module',
      sort: 'module',
      width: '17%',
      class: 'muted',
      needs: 540,
      cell: (row) => <span title={row.module}>{row.module}</span>,
    },
    { title: 'Hottest line', sort: 'line', width: '20%', needs: 480, cell: (row) => <Position {...row} /> },
  ];
  return (
    <section class="pane">
      <div class="bar">
        {!brief && <DimensionChoice />}
        <h2>{rows ? count(rows.length, search ? 'matching function' : 'function') : 'Functions'}</h2>
        {!brief && (
          <>
            <Switch on={!state.foldInlined} onChange={(on) => go({ foldInlined: !on })}>
              Inlined calls count on their own
            </Switch>
            <CopyButton title="The table's first rows, as text for a ticket" text={copied} />
          </>
        )}
      </div>
      <Table
        label="Functions"
        columns={columns}
        rows={rows}
        onRange={setRange}
        subject={`${search} ${sort} ${reverse}`}
        empty={search ? 'No function matches the search.' : summary?.samples ? '' : 'No samples pass the filters.'}
        isSelected={(row) => reference(row) === subject}
        selected={rows?.selected}
        onSelect={(row, gesture) => go(select(reference(row)), gesture)}
        onOpen={(row) => go(showSource(reference(row)))}
        keys={() => ({ Enter: false })}
      />
      <Frameless share={rows?.frameless} />
    </section>
  );
}
