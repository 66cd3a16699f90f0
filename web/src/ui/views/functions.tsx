import { type FunctionRow, reference } from '../api';
import { useScene } from '../context';
import { baseName, count, percent, position, weight } from '../format';
import { useView } from '../hooks';
import { FunctionName, Position, Share } from '../parts/cells';
import { CopyButton, Switch } from '../parts/controls';
import { type Column, Table, useRange } from '../parts/table';
import { Inspector, useSubject } from './inspector';

export function FunctionsView() {
  return (
    <div class="beside">
      <FunctionTable />
      <Inspector />
    </div>
  );
}

/** The columns of the top export, which knows no search and no other order. */
function asText(rows: FunctionRow[]): string {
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
  return lines
    .map(
      (line) =>
        `${line
          .map(pad)
          .join('  ')
          .replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, ' ')
          .trimEnd()}\n`,
    )
    .join('');
}

export function FunctionTable({ brief }: { brief?: boolean }) {
  const { engine, state, recording, query, event, go } = useScene();
  const { search, sort, reverse } = state;
  const [range, setRange] = useRange();
  const rows = useView('functions', { search, sort, reverse, ...range });
  const subject = useSubject();
  async function copied(): Promise<Blob> {
    if (!search && !sort && !reverse) return engine.export('top', { recording, query });
    const request = { recording, query, search, sort, reverse, count: 30 };
    return new Blob([asText((await engine.call('functions', request)).rows)]);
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
        empty={search ? 'No function matches the search.' : 'No samples pass the filters.'}
        isSelected={(row) => reference(row) === subject}
        onSelect={(row) => go({ selected: reference(row) }, true)}
        onOpen={(row) => go({ selected: reference(row), view: 'source' })}
      />
    </section>
  );
}
