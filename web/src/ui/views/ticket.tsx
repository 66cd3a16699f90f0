import { useState } from 'preact/hooks';
import type { Incident, Occurrence } from '../api';
import { useScene } from '../context';
import { count, position } from '../format';
import { useAnswer } from '../hooks';
import { Button, CopyButton } from '../parts/controls';
import { type Column, slice, Table, useRange } from '../parts/table';

/** An incident with its first occurrence, or one of its repeats. */
interface Row {
  incident: Incident;
  index: number;
  at: Occurrence;
  repeat: boolean;
}

function describe({ occurrences, kind, function: top, cause }: Incident): string {
  const places = occurrences.map(({ recording, line, time }) => `    ${position(recording, line)}  ${time}`.trimEnd());
  return [`${occurrences.length} × ${[kind, cause, top].filter(Boolean).join(' · ')}`, ...places, ''].join('\n');
}

/** Every crash and recording of the open ticket. The repeats of one stack are one row, which opens. */
export function TicketView() {
  const { ticket, open } = useScene();
  const incidents = useAnswer('incidents', ticket && { ticket: ticket.id });
  const [range, setRange] = useRange();
  const [opened, setOpened] = useState<number[]>([]);
  const rows = incidents?.flatMap((incident, index) =>
    incident.occurrences
      .slice(0, opened.includes(index) ? undefined : 1)
      .map((at, i): Row => ({ incident, index, at, repeat: i > 0 })),
  );
  const expand = (index: number, on: boolean) =>
    setOpened([...opened.filter((i) => i !== index), ...(on ? [index] : [])]);
  const show = ({ at }: Row) => ticket && open(ticket.id, at.recording, { view: '', inputLine: at.line });

  const columns: Column<Row>[] = [
    {
      title: 'Count',
      width: '72px',
      class: 'figure',
      cell({ incident: { occurrences }, index, repeat }) {
        if (repeat || occurrences.length === 1) return !repeat && '1';
        const on = opened.includes(index);
        return (
          <button type="button" class="quiet" title="Each time" aria-expanded={on} onClick={() => expand(index, !on)}>
            {count(occurrences.length)}
          </button>
        );
      },
    },
    { title: 'Kind', width: '120px', needs: 700, cell: ({ incident, repeat }) => !repeat && incident.kind },
    {
      title: 'Top function and cause',
      cell: ({ incident: { function: top, cause, crash }, repeat }) =>
        !repeat && (
          <>
            <b title={top}>{top}</b>
            <span class={crash ? '' : 'muted'} title={cause}>
              {cause}
            </span>
          </>
        ),
    },
    { title: 'Time', width: '190px', needs: 560, cell: ({ at }) => at.time || <span class="muted">not recorded</span> },
    {
      title: 'Where',
      width: '28%',
      cell: (row) => (
        <Button kind="link" title={`Open ${row.at.recording}`} onClick={() => show(row)}>
          <bdi>{position(row.at.recording, row.at.line)}</bdi>
        </Button>
      ),
    },
  ];
  const crashes = incidents?.filter(({ crash }) => crash) ?? [];
  const total = crashes.reduce((sum, { occurrences }) => sum + occurrences.length, 0);
  const others = (incidents?.length ?? 0) - crashes.length;
  const title = [
    total > 0 && `${count(total)} ${total === 1 ? 'crash' : 'crashes'} with ${count(crashes.length, 'stack')}`,
    others > 0 && count(others, total > 0 ? 'other recording' : 'recording'),
  ];
  return (
    <section class="pane">
      <div class="bar">
        <h2>{title.filter(Boolean).join(', and ')}</h2>
        {incidents && <CopyButton text={() => incidents.map(describe).join('')} />}
      </div>
      <Table
        label="Crashes and recordings"
        class="tall incidents"
        columns={columns}
        rows={rows && slice(rows, range)}
        onRange={setRange}
        rowHeight={46}
        empty="No recording could be read."
        onOpen={show}
        keys={({ index }) => ({ ArrowRight: () => expand(index, true), ArrowLeft: () => expand(index, false) })}
      />
    </section>
  );
}
