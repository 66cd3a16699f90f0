import { useMemo, useState } from 'preact/hooks';
import type { FileStatus } from '../../engine/types';
import { useShell } from '../context';
import { bytes, count } from '../format';
import { Button } from '../parts/controls';
import { type Column, slice, Table, useRange } from '../parts/table';

function standing(file: FileStatus): 'failed' | 'used' | 'unused' {
  return file.failed ? 'failed' : file.used ? 'used' : 'unused';
}

const standings = ['failed', 'used', 'unused'];

/** Every file, with what it was taken for. Those that need attention come first. */
export function FilesView() {
  const { engine, status } = useShell();
  const [range, setRange] = useRange();
  const [filter, setFilter] = useState('');
  const files = useMemo(() => {
    const wanted = filter.toLowerCase();
    const rank = (file: FileStatus) => standings.indexOf(standing(file));
    return status.files
      .filter(({ name, kind, buildId }) => `${name} ${kind} ${buildId}`.toLowerCase().includes(wanted))
      .sort((a, b) => rank(a) - rank(b));
  }, [status.files, filter]);
  const remove = (file: FileStatus) => !file.parent && (() => void engine.remove(file.name));

  const columns: Column<FileStatus>[] = [
    {
      title: 'Status',
      width: '72px',
      cell: (file) => <span class={`standing ${standing(file)}`}>{standing(file)}</span>,
    },
    {
      title: 'File',
      width: '34%',
      cell: (file) => (
        <>
          <b class="path" title={file.name}>
            <bdi>{file.name}</bdi>
          </b>
          <span class="muted" title={file.buildId}>
            {[bytes(file.size), file.kind, file.buildId].filter(Boolean).join(' · ')}
          </span>
        </>
      ),
    },
    { title: 'What became of it', cell: (file) => <p title={file.note}>{file.note}</p> },
    {
      title: '',
      width: '44px',
      cell(file) {
        const action = remove(file);
        return (
          action && (
            <Button kind="quiet" label={`Remove ${file.name}`} onClick={action}>
              ✕
            </Button>
          )
        );
      },
    },
  ];
  return (
    <section class="pane">
      <div class="bar">
        <h2>
          {count(status.files.length, 'file')}, {count(status.files.filter(({ used }) => used).length)} used
        </h2>
        <input
          type="search"
          aria-label="Find a file"
          placeholder="Name, kind or build-id"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </div>
      <Table
        label="Files"
        class="tall"
        columns={columns}
        rows={slice(files, range)}
        onRange={setRange}
        rowHeight={46}
        subject={filter}
        empty="No file matches."
        keys={(file) => ({ Delete: remove(file) })}
      />
    </section>
  );
}
