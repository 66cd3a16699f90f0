import type { ComponentChildren, RefObject } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Rows, Selected } from '../api';
import { useShell } from '../context';
import { runKey, useSize } from '../hooks';

export interface Column<T> {
  title: string;
  cell(row: T, index: number): ComponentChildren;
  /** In CSS. The columns without one share what is left. */
  width?: string;
  class?: string;
  /** Its name in the state's sort; '' for the default order. */
  sort?: string;
  /** The least width of the table, in pixels, at which it is shown. */
  needs?: number;
}

export interface Order {
  sort?: string;
  reverse?: boolean;
  onChange(sort: string, reverse: boolean): void;
}

/** The rows to fetch. */
export interface Range {
  first: number;
  count: number;
}

/** Every row costs layout and paint at each change of a filter, so few are kept out of sight. */
const margin = 10;

export function useRange(): [Range, (range: Range) => void] {
  return useState({ first: 0, count: 5 * margin });
}

export function slice<T>(all: T[], { first, count }: Range): Rows<T> {
  return { length: all.length, first, rows: all.slice(first, first + count) };
}

/** Tells which rows a scrolling element needs: those in sight and some more, in steps so that scrolling asks seldom. */
export function useScrolledRange(
  scroller: RefObject<HTMLElement | null>,
  rowHeight: number,
  onRange: (range: Range) => void,
) {
  const size = useSize(scroller);
  const [step, setStep] = useState(0);
  const count = (Math.ceil(size.height / rowHeight / margin) + 3) * margin;
  useEffect(() => onRange({ first: Math.max(step - 1, 0) * margin, count }), [step, count]);
  return { ...size, onScroll: () => setStep(Math.floor((scroller.current?.scrollTop ?? 0) / rowHeight / margin)) };
}

interface Props<T> {
  label: string;
  columns: Column<T>[];
  rows?: Rows<T>;
  onRange(range: Range): void;
  /** Shown if there are no rows. */
  empty: string;
  rowHeight?: number;
  headless?: boolean;
  class?: string;
  rowClass?(row: T): string;
  /** By default, the row with the cursor. */
  isSelected?(row: T, index: number): boolean;
  /** The cursor can rest on a row that is not, and the selection stays where it was. */
  selectable?(row: T): boolean;
  /** A move by key names its gesture, so that a run of them is one step in the history. */
  onSelect?(row: T, gesture?: string): void;
  /** Where the selection is in the whole list. The table scrolls to it when it is another function. */
  selected?: Selected;
  /** By default, the state's sort and reverse. */
  order?: Order;
  /** Enter, or a double click. */
  onOpen?(row: T): void;
  keys?(row: T, index: number, moveTo: (index: number) => void): Record<string, (() => void) | false>;
  /** When this changes, the table scrolls to the row `start`. */
  subject?: string;
  start?: number;
}

/** A table of any length. Only the rows near the viewport exist, here or anywhere on the page's thread. */
export function Table<T>(props: Props<T>) {
  const { label, rows, rowHeight = 22, isSelected, selectable = () => true, onSelect, onOpen } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const { width, height, onScroll } = useScrolledRange(scroller, rowHeight, props.onRange);
  const columns = props.columns.filter(({ needs = 0 }) => width >= needs);
  const { length = 0, first = 0, rows: loaded = [] } = rows ?? {};
  const page = Math.max(Math.floor(height / rowHeight) - 2, 1);

  const [visited, setVisited] = useState(-1);
  // A jump lands on a row that is yet to be fetched.
  const selectPending = useRef(false);
  const cursor = selectPending.current ? visited : cursorOf(props, visited);
  const current = loaded[cursor - first];
  useLayoutEffect(() => {
    if (!selectPending.current || current === undefined) return;
    selectPending.current = false;
    if (selectable(current)) onSelect?.(current, 'moving');
  });

  useLayoutEffect(() => {
    setVisited(-1);
    scrollNear(props.start ?? 0);
  }, [props.subject, props.start, height > 0 && length > 0]);

  useLayoutEffect(() => {
    const top = Math.floor((scroller.current?.scrollTop ?? 0) / rowHeight);
    const row = props.selected?.function ? cursor : 0;
    if (props.selected && row >= 0 && (row < top || row > top + page + 1)) scrollNear(row);
  }, [props.selected?.function, height > 0 && length > 0]);

  // A pane that opens below must not push the first row of interest out of sight.
  const earlierPage = useRef(page);
  useLayoutEffect(() => {
    const below = (props.start ?? 0) - Math.floor((scroller.current?.scrollTop ?? 0) / rowHeight);
    if (props.start && below > page && below <= earlierPage.current) scrollNear(props.start);
    earlierPage.current = page;
  }, [page]);

  function scrollNear(row: number) {
    scroller.current?.scrollTo({ top: (row - Math.floor(page / 3)) * rowHeight });
  }

  function moveTo(index: number) {
    const row = Math.max(Math.min(index, length - 1), 0);
    selectPending.current = row !== cursor;
    setVisited(row);
    const element = scroller.current;
    element?.scrollTo({ top: Math.min(Math.max(element.scrollTop, (row - page) * rowHeight), row * rowHeight) });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.target !== event.currentTarget) return;
    runKey(event, {
      ArrowDown: () => moveTo(cursor + 1),
      ArrowUp: () => moveTo(cursor - 1),
      PageDown: () => moveTo(cursor + page),
      PageUp: () => moveTo(cursor - page),
      Home: () => moveTo(0),
      End: () => moveTo(length - 1),
      ...(current !== undefined && {
        Enter: onOpen && (() => onOpen(current)),
        ...props.keys?.(current, cursor, moveTo),
      }),
    });
  }

  const gap = (count: number) => count > 0 && <tr class="gap" style={{ height: `${count * rowHeight}px` }} />;
  return (
    <div class={`table ${props.class ?? ''}`} ref={scroller} onScroll={onScroll} tabIndex={-1}>
      {/* biome-ignore lint/a11y/noNoninteractiveElementToInteractiveRole: ARIA makes a grid of a table this way */}
      <table role="grid" aria-label={label} aria-rowcount={length} tabIndex={0} onKeyDown={onKeyDown}>
        <colgroup>
          {columns.map((column) => (
            <col key={column.title} style={{ width: column.width }} />
          ))}
        </colgroup>
        {!props.headless && <Head columns={columns} order={props.order} />}
        <tbody>
          {gap(Math.min(first, length))}
          {loaded.map((row, i) => (
            <tr
              key={first + i}
              class={`${props.rowClass?.(row) ?? ''} ${first + i === cursor ? 'cursor' : ''}`}
              style={{ height: `${rowHeight}px` }}
              aria-rowindex={first + i + 1}
              aria-selected={isSelected ? isSelected(row, first + i) : first + i === cursor}
              onClick={() => {
                setVisited(first + i);
                if (selectable(row)) onSelect?.(row);
              }}
              onDblClick={() => onOpen?.(row)}
            >
              {columns.map((column) => (
                <td key={column.title} class={column.class}>
                  {column.cell(row, first + i)}
                </td>
              ))}
            </tr>
          ))}
          {gap(length - first - loaded.length)}
        </tbody>
      </table>
      {rows?.length === 0 && <p class="empty">{props.empty}</p>}
    </div>
  );
}

/** The row that keys act on: the one last visited, unless the selection has since moved elsewhere. */
function cursorOf<T>({ rows, isSelected, selectable, selected }: Props<T>, visited: number): number {
  const { first = 0, rows: loaded = [] } = rows ?? {};
  const row = loaded[visited - first];
  if (!isSelected || (row !== undefined && (isSelected(row, visited) || selectable?.(row) === false))) return visited;
  const named = selected && selected.row >= 0 ? selected.row : visited;
  const there = loaded[named - first];
  if (named >= 0 && (there === undefined || isSelected(there, named))) return named;
  const marked = loaded.findIndex((other, i) => isSelected(other, first + i));
  return marked >= 0 ? first + marked : visited;
}

function Head<T>({ columns, order }: { columns: Column<T>[]; order?: Order }) {
  const { state, go } = useShell();
  const { sort = '', reverse } = order ?? state;
  const onChange = order?.onChange ?? ((sort, reverse) => go({ sort, reverse }));
  const sorted = columns.find((column) => column.sort === sort) ?? columns.find((column) => column.sort === '');
  // Figures start with the greatest, and text with the least.
  const direction = (sorted?.class === 'figure') === !reverse ? 'descending' : 'ascending';
  return (
    <thead>
      <tr>
        {columns.map((column) => (
          <th key={column.title} class={column.class} aria-sort={column === sorted ? direction : undefined}>
            {column.sort === undefined ? (
              column.title
            ) : (
              <button type="button" onClick={() => onChange(column.sort ?? '', column === sorted && !reverse)}>
                {column.title}
              </button>
            )}
          </th>
        ))}
      </tr>
    </thead>
  );
}
