import { useState } from 'preact/hooks';
import type { ChosenFrame } from '../api';
import { useScene } from '../context';
import { count, position } from '../format';
import { useAnswer } from '../hooks';
import { Scoped } from '../parts/cells';
import { type Option, Segments } from '../parts/controls';
import { type Column, slice, Table, useRange } from '../parts/table';
import { Instructions } from '../views/instructions';
import { Origin } from '../views/source';
import { Memory } from './memory';
import { Variables } from './variables';

/** The selected frame's variables, source, instructions, and the dump's memory. */
export function FramePanel({ frame }: { frame: ChosenFrame }) {
  const { state, overview, revision, go } = useScene();
  const [address, setAddress] = useState('');
  const isOpen = !overview.report;
  const offered: [boolean, ...Option][] = [
    [frame.hasValues, 'variables', 'Variables'],
    [frame.file !== '', 'source', 'Source'],
    [isOpen, 'instructions', 'Instructions'],
    [isOpen && frame.hasValues, 'memory', 'Memory'],
  ];
  const options = offered.filter(([has]) => has).map(([, ...option]) => option);
  const [panel] = options.find(([name]) => name === state.panel) ?? options[0] ?? [];
  const key = [revision, frame.sample, frame.depth, frame.call].join();
  function showMemory(at: string) {
    setAddress(at);
    go({ panel: 'memory' });
  }
  return (
    <aside class="pane frame-panel" aria-label="Selected frame">
      <div class="bar">
        <h2 class="name" title={frame.fullName ?? frame.name}>
          <Scoped name={frame.name} />
        </h2>
        {options.length > 1 && (
          <Segments label="Details" value={panel} options={options} onChange={(panel) => go({ panel })} />
        )}
      </div>
      <p class="bar note">
        {[`#${frame.depth} ${frame.address}`, position(frame.shortFile, frame.line), frame.thread]
          .filter(Boolean)
          .join(' · ')}
        {frame.others > 0 && `, whose stack ${count(frame.others, 'other')} share${frame.others > 1 ? '' : 's'}`}
      </p>
      {panel === 'variables' && <Variables key={key} frame={frame} onMemory={isOpen ? showMemory : undefined} />}
      {panel === 'source' && <Source key={frame.file} file={frame.file} line={frame.line} />}
      {panel === 'instructions' && <Instructions key={key} of={{ place: frame.place }} />}
      {panel === 'memory' && <Memory address={address} onMove={setAddress} />}
    </aside>
  );
}

const columns: Column<string>[] = [
  { title: 'Line', width: '56px', class: 'figure muted', cell: (_, index) => index + 1 },
  { title: 'Source', class: 'text', cell: (text) => <code>{text}</code> },
];

function Source({ file, line }: { file: string; line: number }) {
  const source = useAnswer('source', { recording: useScene().recording, path: file });
  const [range, setRange] = useRange();
  if (!source) return null;
  return (
    <section class="pane listing">
      <Origin source={source} lastLine={line} />
      {source.lines.length === 0 ? (
        <p class="bar note">{position(file, line)}</p>
      ) : (
        <Table
          label="Source lines"
          columns={columns}
          rows={slice(source.lines, range)}
          onRange={setRange}
          rowHeight={19}
          isSelected={(_, index) => index === line - 1}
          start={line - 1}
          empty=""
        />
      )}
    </section>
  );
}
