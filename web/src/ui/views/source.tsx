import { useMemo } from 'preact/hooks';
import { type Detail, type Line, reference, type SourceFile } from '../api';
import type { Baseline } from '../baseline';
import { useScene } from '../context';
import { count, percent, weight } from '../format';
import { useView } from '../hooks';
import { Scoped } from '../parts/cells';
import { FilePicker, Select, Switch } from '../parts/controls';
import { type Column, slice, Table, useRange } from '../parts/table';
import { select } from '../selection';
import { FunctionTable } from './functions';
import { hottestFirst, OnlyInBaseline, useDetail } from './inspector';
import { Instructions } from './instructions';

export function SourceView() {
  const { state, overview } = useScene();
  const { detail, baseline } = useDetail();
  const withCode = !overview.report && !baseline && !state.hideInstructions;
  return (
    <div class="beside source">
      <FunctionTable brief />
      {detail ? (
        <div key={reference(detail)} class={detail.lines.length > 0 ? 'with-code' : 'with-code no-lines'}>
          <Listing detail={detail} baseline={baseline} />
          {withCode && <Instructions of={{ function: reference(detail) }} />}
        </div>
      ) : (
        <section class="pane">
          {detail === null && (
            <p class="empty">
              {state.selected ? 'This recording does not have the selected function.' : 'No function is selected.'}
            </p>
          )}
        </section>
      )}
    </div>
  );
}

interface Row {
  line: number;
  text: string;
  samples?: Line;
}

function Listing({ detail, baseline }: { detail: Detail; baseline?: Baseline }) {
  const { state, overview, go } = useScene();
  const byHeat = hottestFirst(detail.lines);
  const files = [...new Set(byHeat.map(({ file }) => file))];
  const file = files.find((name) => name === state.file) ?? files[0];
  const source = useView('source', file ? { path: file } : undefined);
  const [range, setRange] = useRange();

  const rows = useMemo(() => {
    const sampled = new Map(detail.lines.filter((line) => line.file === file).map((line) => [line.line, line]));
    const texts = source?.lines ?? [];
    const numbers = new Set([...sampled.keys(), ...texts.map((_, i) => i + 1)]);
    return [...numbers]
      .sort((a, b) => a - b)
      .map((line): Row => ({ line, text: texts[line - 1] ?? '', samples: sampled.get(line) }));
  }, [detail, file, source]);
  const hottest = byHeat.find((line) => line.file === file);
  const selected = reference(detail);
  const line = (!state.file || state.file === file) && state.line;
  // The listing opens on the selected line, and stays where it is when the user picks another.
  const start = useMemo(() => {
    const at = rows.findIndex((row) => row.line === line);
    return at >= 0 ? at : rows.findIndex(({ samples }) => samples === hottest);
  }, [file, rows.length]);
  const heaviest = Math.max(...detail.lines.map(({ total }) => total));

  const share = (of = 0, amount = 0) =>
    of !== 0 && (
      <span class="share" style={{ '--share': `${(of / heaviest) * 100}%` }}>
        <span class="amount">{detail.unit ? weight(amount, detail.unit) : count(amount)}</span> {percent(of)}
      </span>
    );
  const columns: Column<Row>[] = [
    {
      title: 'Self',
      width: '116px',
      class: 'figure',
      cell: ({ samples }) => share(samples?.self, samples?.selfAmount),
    },
    {
      title: 'Total',
      width: '116px',
      class: 'figure',
      cell: ({ samples }) => share(samples?.total, samples?.totalAmount),
    },
    { title: 'Line', width: '60px', class: 'figure muted', cell: (row) => row.line || 'none' },
    { title: 'Source', class: 'text', cell: (row) => <code>{row.text}</code> },
  ];
  return (
    <section class="pane listing">
      <div class="bar">
        <h2 class="name" title={detail.fullName ?? detail.name}>
          <Scoped name={detail.name} />
        </h2>
        {files.length > 1 ? (
          <Select
            label="Source file"
            value={file}
            options={files.map((name) => [name, name])}
            onChange={(name) => go(select(selected, { file: name }))}
          />
        ) : (
          <p class="hint" title={file}>
            {file}
          </p>
        )}
        {!overview.report && (
          <Switch on={!state.hideInstructions} onChange={(on) => go({ hideInstructions: !on }, true)}>
            Instructions
          </Switch>
        )}
      </div>
      {baseline && (
        <div class="bar note">
          <OnlyInBaseline baseline={baseline} />
        </div>
      )}
      {source && <Origin source={source} lastLine={rows.findLast(({ samples }) => samples)?.line ?? 0} />}
      <Table
        label="Source lines"
        columns={columns}
        rows={source || !file ? slice(rows, range) : undefined}
        onRange={setRange}
        rowHeight={19}
        rowClass={({ samples }) => (samples === hottest ? 'hottest' : samples ? 'sampled' : '')}
        subject={`${file} ${source?.name}`}
        start={start}
        isSelected={(row) => row.line === line}
        selected={{ function: String(line || ''), row: rows.findIndex((row) => row.line === line) }}
        onSelect={(row, gesture) => go(select(selected, { file, line: row.line }), gesture)}
        empty={
          detail.total
            ? `There are no line numbers for ${detail.module}. ${detail.next}`
            : 'No sample of this function passes the filters.'
        }
      />
    </section>
  );
}

/** Says where the text is from, and what speaks against it. */
export function Origin({ source: { name, lines, tied }, lastLine }: { source: SourceFile; lastLine: number }) {
  const { overview } = useScene();
  if (tied.length > 0) {
    const names = tied.length > 3 ? [...tied.slice(0, 2), count(tied.length - 2, 'more file')] : tied;
    return (
      <p class="bar note next">
        {new Intl.ListFormat('en').format(names)} fit this path equally well and differ, so no text is shown. Remove the
        wrong one in Files.
      </p>
    );
  }
  if (!name) {
    return (
      <div class="bar note">
        <p>To see the text, drop the source as a folder or tarball.</p>
        <FilePicker folder>Choose a source folder</FilePicker>
      </div>
    );
  }
  if (lastLine > lines.length) {
    return (
      <p class="bar note next">
        {name} is too short to be the version that was built: it has {count(lines.length, 'line')}, and line {lastLine}{' '}
        {overview.dump ? 'is on the stack' : 'has samples'}.
      </p>
    );
  }
  return (
    <p class="bar note">
      The text is from {name}, matched by its path. Nothing shows that it is the version that was built.
    </p>
  );
}
