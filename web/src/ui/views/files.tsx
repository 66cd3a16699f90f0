import { useMemo, useState } from 'preact/hooks';
import { outermost } from '../../engine/dropped';
import { storeTicket } from '../../engine/stores';
import type { EngineState, FileStatus } from '../../engine/types';
import { useShell } from '../context';
import { bytes, count } from '../format';
import { Button } from '../parts/controls';
import { RemoveButton } from '../parts/remove';
import { type Column, slice, Table, useRange } from '../parts/table';

/** In the order of the list: what needs attention, and then what can be removed with all that is in it. */
const standings = ['failed', 'cancelled', 'loading', 'store', 'folder', 'archive', 'used', 'unused'] as const;

interface Row extends Pick<FileStatus, 'name' | 'size' | 'note'>, Partial<Pick<FileStatus, 'kind' | 'buildId'>> {
  standing: (typeof standings)[number];
  removable: boolean;
}

function isDropped({ parent, ticket }: FileStatus): boolean {
  return !parent && ticket !== storeTicket;
}

function rowsOf({ files, unread, stores }: EngineState): Row[] {
  const archives = new Set(files.map(({ parent }) => parent));
  function standing({ name, parent, failed, used }: FileStatus): Row['standing'] {
    if (failed) return 'failed';
    if (!parent && archives.has(name)) return 'archive';
    return used ? 'used' : 'unused';
  }
  const dropped = [...files.filter(isDropped), ...unread];
  return [
    ...files.map((file) => ({ ...file, standing: standing(file), removable: isDropped(file) })),
    ...unread.map(({ name, size, cancelled }): Row => {
      const note = cancelled ? 'It was not read to its end, and is not used.' : 'It is being read.';
      return { name, size, note, standing: cancelled ? 'cancelled' : 'loading', removable: cancelled };
    }),
    ...foldersOf(dropped),
    ...stores
      .filter(({ builtIn }) => !builtIn)
      .map(({ name, size, files }): Row => {
        const note = `A symbol store of ${count(files, 'file')}. Those that a recording needs are listed as they are taken.`;
        return { name, size, note, standing: 'store', removable: true };
      }),
  ];
}

function foldersOf(files: { name: string; size: number }[]): Row[] {
  const folders = new Map<string, { size: number; files: number }>();
  for (const { name, size } of files) {
    for (let end = name.indexOf('/', 1); end > 0; end = name.indexOf('/', end + 1)) {
      const sum = folders.get(name.slice(0, end));
      folders.set(name.slice(0, end), { size: size + (sum?.size ?? 0), files: 1 + (sum?.files ?? 0) });
    }
  }
  return [...folders].map(([name, { size, files }]) => ({
    name,
    size,
    note: `A folder of ${count(files, 'file')}.`,
    standing: 'folder',
    removable: true,
  }));
}

/** The open ticket's files, with what each was taken for. */
export function FilesView() {
  const { engine, status, ticket } = useShell();
  const [range, setRange] = useRange();
  const [filter, setFilter] = useState('');
  const all = useMemo(() => rowsOf(status), [status.files, status.unread, status.stores]);
  const rows = useMemo(() => {
    const wanted = filter.toLowerCase();
    // A tree of sources has many folders, so the inner ones are shown only when they are asked for.
    const inner = ({ name, standing }: Row) => standing === 'folder' && outermost(name) !== name;
    return all
      .filter((row) =>
        wanted ? [row.name, row.kind, row.buildId].join(' ').toLowerCase().includes(wanted) : !inner(row),
      )
      .sort((a, b) => standings.indexOf(a.standing) - standings.indexOf(b.standing));
  }, [all, filter]);
  const remove = ({ name, standing }: Row) =>
    void (standing === 'store' ? engine.removeStore(name) : ticket && engine.remove(name, ticket.id));

  const columns: Column<Row>[] = [
    {
      title: 'Status',
      width: '84px',
      cell: ({ standing }) => <span class={`standing ${standing}`}>{standing}</span>,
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
    {
      title: 'What became of it',
      cell: ({ note, standing }) => (
        <p title={note}>
          {note}
          {standing === 'cancelled' && (
            <Button kind="link" onClick={() => engine.retry()}>
              Read it again
            </Button>
          )}
        </p>
      ),
    },
    {
      title: '',
      width: '44px',
      cell: (row) => row.removable && <RemoveButton label={`Remove ${row.name}`} onRemove={() => remove(row)} />,
    },
  ];
  const used = status.files.filter((file) => file.used).length;
  return (
    <section class="pane">
      <div class="bar">
        <h2>
          {count(status.files.length + status.unread.length, 'file')}, {count(used)} used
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
        rows={slice(rows, range)}
        onRange={setRange}
        rowHeight={46}
        subject={filter}
        empty="No file matches."
        keys={(row) => ({ Delete: row.removable && (() => remove(row)) })}
      />
    </section>
  );
}
