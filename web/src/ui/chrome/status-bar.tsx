import { Trait } from '../api';
import { useScene } from '../context';
import { count, weight } from '../format';
import { changeColour, frameColour } from '../palette';
import { Swatch } from '../parts/cells';

export function StatusBar() {
  const { summary, overview, event, view, dark } = useScene();
  const noun = overview.backtrace ? 'stack' : 'sample';
  const legend: [string, string][] =
    view === 'compare'
      ? [
          ['less than the baseline', changeColour(dark, -1)],
          ['more', changeColour(dark, 1)],
        ]
      : [
          ['user', frameColour(dark, 0)],
          ['kernel', frameColour(dark, Trait.kernel)],
          ['inlined', frameColour(dark, Trait.inlined)],
          ['unnamed', frameColour(dark, Trait.unnamed)],
          ['inexact', frameColour(dark, 0)],
        ];
  return (
    <footer class="status">
      <p>
        {summary && summary.samples !== event.samples && `${count(summary.samples)} of `}
        {count(event.samples, noun)}
        {summary && summary.total !== summary.samples && ` · ${weight(summary.total, event.unit)}`}
        {!overview.backtrace && ` of ${event.name}`}
      </p>
      <ul aria-label="Legend">
        {legend.map(([name, colour]) => (
          <li key={name}>
            <Swatch colour={colour} hatched={name === 'inexact'} />
            {name}
          </li>
        ))}
      </ul>
    </footer>
  );
}
