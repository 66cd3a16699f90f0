import { Trait } from '../api';
import { useScene } from '../context';
import { count, weight } from '../format';
import { changeColour, frameColour } from '../palette';
import { Swatch } from '../parts/cells';
import { Button } from '../parts/controls';
import { countCut } from './banners';

export function StatusBar() {
  const { state, summary, overview, event, view, dark, go } = useScene();
  const cut = countCut(summary);
  const weighed = summary && summary.total !== summary.samples;
  const counted = event.name === 'samples';
  const legend: [string, string][] =
    view === 'compare'
      ? [
          [state.swapped ? 'less than this recording' : 'less than the baseline', changeColour(dark, -1)],
          ['more', changeColour(dark, 1)],
        ]
      : [
          ['user', frameColour(dark, 0)],
          ['kernel', frameColour(dark, Trait.kernel)],
          ['inlined', frameColour(dark, Trait.inlined)],
          ['unnamed', frameColour(dark, Trait.unnamed)],
          ['inexact', frameColour(dark, 0)],
        ];
  if (event.name === 'wall-time' && event.waits && view === 'flame')
    legend.splice(0, 4, ['on a processor', frameColour(dark, 0)], ['off it', frameColour(dark, Trait.kernel)]);
  return (
    <footer class="status">
      <p>
        {summary && summary.samples !== event.samples && `${count(summary.samples)} of `}
        {count(event.samples, overview.noun)}
        {weighed && ` · ${counted ? count(summary.total, 'sample') : weight(summary.total, event.unit)}`}
        {(!overview.backtrace || weighed) && !counted && ` of ${event.name}`}
      </p>
      {cut > 0 && (
        <Button kind="link" title="Why, and the cure" onClick={() => go({ view: 'facts' })}>
          {count(cut)} cut short
        </Button>
      )}
      <ul aria-label="Legend">
        {(['modules', 'files', 'facts', 'ticket'].includes(view) ? [] : legend).map(([name, colour]) => (
          <li key={name}>
            <Swatch colour={colour} hatched={name === 'inexact'} />
            {name}
          </li>
        ))}
      </ul>
    </footer>
  );
}
