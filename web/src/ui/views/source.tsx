import { useMemo, useState } from 'preact/hooks';
import { type Detail, type Line, reference } from '../api';
import { percent } from '../format';
import { useAnswer } from '../hooks';
import { FilePicker, Select } from '../parts/controls';
import { type Column, slice, Table, useRange } from '../parts/table';
import { FunctionTable } from './functions';
import { hottestFirst, useDetail } from './inspector';

export function SourceView() {
  const detail = useDetail();
  return (
    <div class="beside source">
      <FunctionTable brief />
      {detail ? <Listing key={reference(detail)} detail={detail} /> : <section class="pane" />}
    </div>
  );
}

interface Row {
  line: number;
  text: string;
  samples?: Line;
}

function Listing({ detail }: { detail: Detail }) {
  const byHeat = hottestFirst(detail.lines);
  const files = [...new Set(byHeat.map(({ file }) => file))];
  const [chosen, setChosen] = useState<string>();
  const file = files.find((name) => name === chosen) ?? files[0];
  const source = useAnswer('source', file ? { path: file } : undefined);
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
  const heaviest = Math.max(...detail.lines.map(({ total }) => total));

  const share = (of = 0) =>
    of !== 0 && (
      <span class="share" style={{ '--share': `${(of / heaviest) * 100}%` }}>
        {percent(of)}
      </span>
    );
  const columns: Column<Row>[] = [
    { title: 'Self', width: '68px', class: 'figure', cell: (row) => share(row.samples?.self) },
    { title: 'Total', width: '68px', class: 'figure', cell: (row) => share(row.samples?.total) },
    { title: 'Line', width: '60px', class: 'figure muted', cell: (row) => row.line || 'none' },
    { title: 'Source', class: 'text', cell: (row) => <code>{row.text}</code> },
  ];
  return (
    <section class="pane listing">
      <div class="bar">
        <h2 title={detail.fullName ?? detail.name}>{detail.name}</h2>
        {files.length > 1 ? (
          <Select label="Source file" value={file} options={files.map((name) => [name, name])} onChange={setChosen} />
        ) : (
          <p class="hint" title={file}>
            {file}
          </p>
        )}
      </div>
      {source && (
        <div class="bar note">
          {source.name ? (
            <p>
              The text is from {source.name}, matched by its path. Nothing shows that it is the version that was built.
            </p>
          ) : (
            <>
              <p>To see the text, drop the source as a folder or tarball.</p>
              <FilePicker folder>Choose a source folder</FilePicker>
            </>
          )}
        </div>
      )}
      <Table
        label="Source lines"
        columns={columns}
        rows={source || !file ? slice(rows, range) : undefined}
        onRange={setRange}
        rowHeight={19}
        rowClass={({ samples }) => (samples === hottest ? 'hottest' : samples ? 'sampled' : '')}
        subject={`${file} ${source?.name}`}
        start={rows.findIndex(({ samples }) => samples === hottest)}
        empty={
          detail.total
            ? `There are no line numbers for ${detail.module}. ${detail.next}`
            : 'No sample of this function passes the filters.'
        }
      />
    </section>
  );
}
