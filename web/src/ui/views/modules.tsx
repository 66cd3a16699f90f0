import { useRef } from 'preact/hooks';
import type { Module } from '../api';
import { useScene } from '../context';
import { baseName, count, percent, withoutSharedFolders } from '../format';
import { useView } from '../hooks';
import { Share } from '../parts/cells';
import { Action, CopyButton, Fields, Select } from '../parts/controls';
import { SlideField } from '../parts/slide-field';
import { type Column, Table, useRange } from '../parts/table';
import { save } from '../parts/transfer';
import { ModuleActions } from './inspector';
import { CollectorButton } from './welcome';

const details: Record<Module['detail'], [level: number, words: string]> = {
  '': [0, 'none'],
  none: [0, 'none'],
  exported: [1, 'exported names only'],
  names: [2, 'names'],
  lines: [3, 'lines'],
};

const matches: Record<Module['match'], string> = {
  '': '',
  'build-id': 'by build-id, verified',
  name: 'by name, unverified',
  address: 'by address, unverified',
  user: 'assigned by you, unverified',
  recording: 'named in the recording',
};

function Level({ module }: { module: Module }) {
  const [level, words] = details[module.detail];
  return (
    <span class="level">
      <i style={{ '--reached': `${level * 7}px` }} />
      {words}
      {module.match && <span class="muted"> · {matches[module.match]}</span>}
    </span>
  );
}

/** The row has the build-id already. */
function advice({ mapped, next, buildId }: Module): string {
  if (!mapped && !next) return 'Addresses at which nothing was mapped.';
  return next.replace(` with build-id ${buildId}`, '');
}

const columns: Column<Module>[] = [
  { title: 'Self', width: '68px', class: 'figure', cell: (m) => <Share of={m.self} /> },
  { title: 'Total', width: '68px', class: 'figure', needs: 700, cell: (m) => <Share of={m.total} /> },
  {
    title: 'Module and build-id',
    width: '170px',
    cell: (m) => (
      <>
        <b title={m.path}>{m.label}</b>
        {m.namesake && m.processes.length > 0 ? (
          <span class="muted">{m.processes.join(', ')}</span>
        ) : (
          <code class="muted">{m.buildId || (m.mapped && 'no build-id')}</code>
        )}
      </>
    ),
  },
  {
    title: 'Detail, match and file',
    width: '31%',
    needs: 560,
    cell: (m) => (
      <>
        <Level module={m} />
        {m.namesake && m.files.length > 0 ? (
          <span class="muted path">
            <bdi>{m.files[0]}</bdi>
          </span>
        ) : (
          <span class="muted">{m.files.map(baseName).join(', ') || m.notes[0]?.replace(/^\S*\//, '')}</span>
        )}
      </>
    ),
  },
  { title: 'What to drop next', cell: (m) => <p class={m.unnamed > 0 && m.next ? 'next' : 'muted'}>{advice(m)}</p> },
];

export function ModulesView() {
  const { engine, state, recording, query, overview, go } = useScene();
  const [range, setRange] = useRange();
  const rows = useView('modules', range);
  const loaded = rows?.rows ?? [];
  const mostWanted = loaded.find((m) => m.unnamed > 0 && m.next) ?? loaded[0];
  // The selected module stays in the panel when its row is scrolled away.
  const last = useRef<Module>(undefined);
  const shown = [...loaded, last.current].find((m) => m && m.key === state.module) ?? mostWanted;
  last.current = shown;
  const options = { recording, query };
  return (
    <div class="beside modules">
      <section class="pane">
        <div class="bar wrap">
          <h2>{rows ? count(rows.length, 'module') : 'Modules'}</h2>
          <CopyButton
            title="The missing files and their build-ids, as text for a ticket"
            text={() => engine.export('missing', options)}
          >
            Copy what is missing
          </CopyButton>
          {!overview.report && (
            <>
              <Action
                title="A script of debuginfod-find calls, to run on a machine with a network"
                run={async () => save(await engine.export('debuginfod', options), 'fetch-symbols.sh')}
              >
                Save debuginfod script
              </Action>
              <CollectorButton />
            </>
          )}
        </div>
        <Table
          label="Modules"
          class="tall"
          columns={overview.report ? columns.slice(0, -1) : columns}
          rows={rows}
          onRange={setRange}
          rowHeight={46}
          empty="The recording has no frames."
          isSelected={({ key }) => key === shown?.key}
          onSelect={({ key }, gesture) => go({ module: key }, gesture)}
        />
      </section>
      <aside class="inspector" aria-label="Selected module">
        {shown && <ModuleDetail module={shown} onAssign={() => go({ module: shown.key }, true)} />}
        {shown?.kernel && overview.kernel && !overview.report && <SlideField />}
      </aside>
    </div>
  );
}

function ModuleDetail({ module, onAssign }: { module: Module; onAssign(): void }) {
  const { engine, status, recording, overview, views } = useScene();
  const choices = status.choices[recording] ?? {};
  const assigned = new Map(Object.entries(choices.assign ?? {}));
  // A file of another build is never used, so it is not offered.
  const fitting = status.files.filter(
    ({ symbols, buildId }) => symbols && (!buildId || !module.buildId || module.buildId.startsWith(buildId)),
  );
  const likely = (name: string) => Number(baseName(name).startsWith(baseName(module.path)));
  const candidates = withoutSharedFolders(fitting.map(({ name }) => name).sort((a, b) => likely(b) - likely(a)));
  const open = !overview.report && module.mapped && (module.match !== 'build-id' || assigned.has(module.key));
  function assign(file: string) {
    if (file) assigned.set(module.key, file);
    else assigned.delete(module.key);
    onAssign();
    void engine.setChoices(recording, { ...choices, assign: Object.fromEntries(assigned) });
  }
  return (
    <>
      <h2>{module.label}</h2>
      {module.next && <p class="next">{module.next}</p>}
      {open && candidates.length > 0 && (
        <div class="field">
          Assigned file
          <Select
            label="Assigned file"
            value={assigned.get(module.key)}
            options={[['', 'None'], ...candidates]}
            onChange={assign}
          />
        </div>
      )}
      {module.notes.map((note) => (
        <p key={note}>{note}</p>
      ))}
      <Fields
        fields={[
          ['Path', module.path],
          ['Build-id', module.buildId && <code key="id">{module.buildId}</code>],
          ['Processes', module.processes.join(', ')],
          ['Files', module.files.join(', ')],
          ['Matched', matches[module.match]],
          ['Evidence', module.evidence],
          ['Detail', details[module.detail][1]],
          ['Unnamed', module.unnamed > 0 && `${percent(module.unnamed)} of its frames`],
        ]}
      />
      <div class="buttons">
        <ModuleActions module={module.label} view={views[0]} />
      </div>
    </>
  );
}
