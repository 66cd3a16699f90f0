import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Instruction, type Listing, reference } from '../api';
import { useScene } from '../context';
import { baseName, count, percent, position } from '../format';
import { isTyping, runKey, useView } from '../hooks';
import { Button, Segments, Select } from '../parts/controls';
import { type Column, Table, useRange } from '../parts/table';
import { select } from '../selection';

/** A function, as a reference, or the place of a dump's frame. */
type Subject = { function: string } | { place: number };

/** A function's machine code. Give it a key, so that it starts afresh with another. */
export function Instructions({ of }: { of: Subject }) {
  const { state, overview, go } = useScene();
  const [range, setRange] = useRange();
  const [body, setBody] = useState(0);
  const { file = '', line = 0 } = 'function' in of ? state : {};
  const listing = useView('listing', { ...of, ...range, body, file, line, syntax: state.intel ? 'intel' : 'att' });
  const hot = listing?.hot ?? [];
  const [picked, setPicked] = useState<number>();
  const lineRow = line && listing ? listing.lineRow : -1;
  const current = picked ?? (lineRow >= 0 ? lineRow : (hot[0] ?? -1));
  const row = listing?.rows[current - listing.first];
  const isOfLine = (i: Instruction) => line !== 0 && i.ownLine === line && i.ownFile === file;

  // The selected line and the selected instruction follow each other.
  useLayoutEffect(() => {
    if (row && !isOfLine(row)) setPicked(undefined);
  }, [file, line]);
  useLayoutEffect(() => {
    if (picked === undefined || !row?.ownLine || isOfLine(row) || !('function' in of)) return;
    go(select(of.function, { file: row.ownFile, line: row.ownLine }), 'instructions');
  }, [picked, row?.address]);

  const rank = hot.indexOf(current);
  const toRank = (to: number) => setPicked(hot[(to + hot.length) % hot.length]);
  const root = useViewKeys({
    H: () => toRank(0),
    '.': () => toRank(rank + 1),
    ',': () => toRank(Math.max(rank, 0) - 1),
  });
  const weighed = 'function' in of && overview.weighted;

  if (listing?.unavailable) {
    return (
      <section class="pane instructions unavailable" ref={root}>
        <p class="bar note">No instructions can be shown: {listing.unavailable}.</p>
      </section>
    );
  }
  return (
    <section class="pane instructions" ref={root}>
      <div class="bar">
        {listing && (
          <Body listing={listing} of={of} body={body} onChange={(to) => [setBody(to), setPicked(undefined)]} />
        )}
        {weighed && hot.length > 0 && (
          <>
            <Button title="Go to the hottest instruction (H)" onClick={() => toRank(0)}>
              Hottest
            </Button>
            <Button title="Go to the next hottest (.)" disabled={hot.length < 2} onClick={() => toRank(rank + 1)}>
              Next
            </Button>
          </>
        )}
        {listing?.hasSyntaxes && (
          <Segments
            label="Syntax"
            value={state.intel ? 'intel' : 'att'}
            options={[
              ['att', 'AT&T'],
              ['intel', 'Intel'],
            ]}
            onChange={(syntax) => go({ intel: syntax === 'intel' }, true)}
          />
        )}
      </div>
      {listing?.note && <p class="bar note">{listing.note}</p>}
      <Table
        label="Instructions"
        columns={columnsFor(listing, weighed)}
        rows={listing}
        onRange={setRange}
        rowHeight={19}
        rowClass={(i) => `${isOfLine(i) ? 'of-line' : ''} ${i.foreign ? 'foreign' : ''} ${i.current ? 'hottest' : ''}`}
        isSelected={(_, index) => index === current}
        selected={{ function: `${body} ${current}`, row: current }}
        onSelect={(i) => listing && setPicked(listing.first + listing.rows.indexOf(i))}
        onOpen={(i) => i.target >= 0 && setPicked(i.target)}
        empty=""
      />
    </section>
  );
}

/** Listens for keys anywhere in the view that holds the element to which the result is given. */
function useViewKeys(actions: Record<string, () => void>) {
  const root = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const view = root.current?.closest('main');
    const listener = (key: KeyboardEvent) => isTyping(key) || runKey(key, actions);
    view?.addEventListener('keydown', listener);
    return () => view?.removeEventListener('keydown', listener);
  });
  return root;
}

interface BodyProps {
  listing: Listing;
  of: Subject;
  body: number;
  onChange(body: number): void;
}

/** Says whose code it is, which for an inlined function is a choice. */
function Body({ listing: { bodies }, of, body, onChange }: BodyProps) {
  const [first] = bodies;
  if (bodies.length > 1) {
    return (
      <h2>
        Instructions in{' '}
        <Select
          label="The function that holds the code"
          value={String(body)}
          options={bodies.map(({ name, share }, i) => [String(i), `${name} · ${percent(share)}`])}
          onChange={(index) => onChange(Number(index))}
        />
      </h2>
    );
  }
  const isOwn = !first || ('function' in of && reference(first) === of.function);
  return <h2 title={first?.fullName}>{isOwn ? 'Instructions' : `Instructions in ${first.name}`}</h2>;
}

function columnsFor(listing: Listing | undefined, weighed: boolean): Column<Instruction>[] {
  const { heaviest = 1, digits = 8 } = listing ?? {};
  const share = (of: number, samples?: number) =>
    of !== 0 && (
      <span class="share" style={{ '--share': `${(of / heaviest) * 100}%` }}>
        {samples && <span class="amount">{count(samples)}</span>} {percent(of)}
      </span>
    );
  const figures: Column<Instruction>[] = weighed
    ? [
        { title: 'Self', width: '116px', class: 'figure', cell: (i) => share(i.self, i.samples) },
        { title: 'Total', width: '64px', class: 'figure', cell: (i) => share(i.total) },
      ]
    : [{ title: '', width: '22px', cell: (i) => i.current && <span title="The thread is here">▶</span> }];
  return [
    ...figures,
    {
      title: 'Address',
      width: `${Math.max(digits * 7 + 14, 66)}px`,
      class: 'figure muted code',
      cell: (i) => i.address,
    },
    {
      title: 'Instruction',
      class: 'text',
      cell: (i) => (
        <code title={`${i.text} ${i.reference}\n${i.bytes}`}>
          <span class="arrows">{i.arrows}</span> {i.text} <span class="reference">{i.reference}</span>
        </code>
      ),
    },
    {
      title: 'Line',
      width: '32%',
      class: 'muted',
      cell: ({ file, line, inlined }) =>
        line > 0 && (
          <span title={`${position(file, line)}${inlined && `\nin ${inlined}, inlined`}`}>
            {position(baseName(file), line)} {inlined && <small>{inlined}</small>}
          </span>
        ),
    },
  ];
}
