import { useLayoutEffect, useRef } from 'preact/hooks';
import { reference, Trait } from '../api';
import { useSides } from '../baseline';
import { describeCut } from '../chrome/banners';
import { useScene } from '../context';
import { percent, points, position, weight } from '../format';
import { useView } from '../hooks';
import { Fields } from '../parts/controls';
import type { Box } from './boxes';

const traitWords: [number, string][] = [
  [Trait.kernel, 'kernel'],
  [Trait.inlined, 'inlined'],
  [Trait.unnamed, 'no name: see Modules'],
  [Trait.inexact, 'inexact: this frame is a guess'],
];

interface Props {
  box: Box;
  x: number;
  y: number;
  unit: string;
  room: { width: number; height: number };
}

export function Tooltip({ box, x, y, unit, room }: Props) {
  const { summary } = useScene();
  const sides = useSides();
  const element = useRef<HTMLDivElement>(null);
  const synthetic = box.traits & Trait.synthetic;
  const answer = useView('function', synthetic ? undefined : { ...sides, function: reference(box) });
  const row = answer && reference(answer) === reference(box) ? answer : undefined;

  useLayoutEffect(() => {
    if (!element.current) return;
    const { style, offsetWidth, offsetHeight } = element.current;
    const above = y - offsetHeight - 14;
    style.left = `${Math.max(Math.min(x + 14, room.width - offsetWidth), 0)}px`;
    style.top = `${y + 16 + offsetHeight > room.height && above > 0 ? above : y + 16}px`;
  });

  const amount = (part: number) => `${percent((box.share * part) / box.total)} · ${weight(part, unit)}`;
  const words = traitWords.filter(([trait]) => box.traits & trait).map(([, word]) => word);
  return (
    <div class="tooltip" role="tooltip" aria-live="polite" ref={element}>
      <b>{box.fullName ?? box.name}</b>
      {!synthetic && <p class="muted">{[box.module, ...words].join(' · ')}</p>}
      <Fields
        fields={[
          ['Total', amount(box.total)],
          ['Off the processor', box.waiting !== undefined && amount(box.waiting)],
          ['Self', box.self !== 0 && amount(box.self)],
          [
            sides.swapped ? 'This recording' : 'Baseline',
            box.before !== undefined && `${percent(box.before)} (${points(box.share - box.before)} points)`,
          ],
          ['Hottest line', row && position(row.file, row.line)],
        ]}
      />
      {Boolean(synthetic) &&
        box.parent &&
        summary?.cuts.slice(0, 3).map((cut) => <p key={cut.why}>{describeCut(cut)}</p>)}
    </div>
  );
}
