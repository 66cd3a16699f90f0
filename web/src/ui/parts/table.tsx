import type { ComponentChildren, RefObject } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Rows } from '../api';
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
  onSelect?(row: T): void;
  /** Enter, or a double click. */
  onOpen?(row: T): void;
  keys?(row: T, index: number, moveTo: (index: number) => void): Record<string, (() => void) | false>;
  /** When this changes, the table scrolls to the row `start`. */
  subject?: string;
  start?: number;
}

/** A table of any length. Only the rows near the viewport exist, here or anywhere on the page's thread. */
export function Table<T>(props: Props<T>) {
  const { label, rows, rowHeight = 22, isSelected, onSelect, onOpen } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const { width, height, onScroll } = useScrolledRange(scroller, rowHeight, props.onRange);
  const columns = props.columns.filter(({ needs = 0 }) => width >= needs);
  const { length = 0, first = 0, rows: loaded = [] } = rows ?? {};
  const page = Math.max(Math.floor(height / rowHeight) - 2, 1);

  const [cursor, setCursor] = useState(-1);
  const current = loaded[cursor - first];
  // A jump lands on a row that is yet to be fetched.
  const selectPending = useRef(false);
  useEffect(() => {
    if (!selectPending.current || current === undefined) return;
    selectPending.current = false;
    onSelect?.(current);
  });

  useLayoutEffect(() => {
    setCursor(-1);
    scroller.current?.scrollTo({ top: ((props.start ?? 0) - Math.floor(page / 3)) * rowHeight });
  }, [props.subject, props.start, height > 0 && length > 0]);

  function moveTo(index: number) {
    const row = Math.max(Math.min(index, length - 1), 0);
    selectPending.current = true;
    setCursor(row);
    const element = scroller.current;
    element?.scrollTo({ top: Math.min(Math.max(element.scrollTop, (row - page) * rowHeight), row * rowHeight) });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.target !== event.currentTarget) return;
    const marked = loaded.findIndex((row, i) => isSelected?.(row, first + i));
    const from = cursor < 0 && marked >= 0 ? first + marked : cursor;
    runKey(event, {
      ArrowDown: () => moveTo(from + 1),
      ArrowUp: () => moveTo(from - 1),
      PageDown: () => moveTo(from + page),
      PageUp: () => moveTo(from - page),
      Home: () => moveTo(0),
      End: () => moveTo(length - 1),
      ...(current !== undefined && { Enter: () => onOpen?.(current), ...props.keys?.(current, cursor, moveTo) }),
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
        {!props.headless && <Head columns={columns} />}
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
                setCursor(first + i);
                onSelect?.(row);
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

function Head<T>({ columns }: { columns: Column<T>[] }) {
  const { state, go } = useShell();
  const sorted = columns.find(({ sort }) => sort === state.sort) ?? columns.find(({ sort }) => sort === '');
  // Figures start with the greatest, and text with the least.
  const direction = (sorted?.class === 'figure') === !state.reverse ? 'descending' : 'ascending';
  return (
    <thead>
      <tr>
        {columns.map((column) => (
          <th key={column.title} class={column.class} aria-sort={column === sorted ? direction : undefined}>
            {column.sort === undefined ? (
              column.title
            ) : (
              <button
                type="button"
                onClick={() => go({ sort: column.sort, reverse: column === sorted && !state.reverse })}
              >
                {column.title}
              </button>
            )}
          </th>
        ))}
      </tr>
    </thead>
  );
}
