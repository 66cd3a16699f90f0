import type { Theme } from '../app';
import { useShell } from '../context';
import { bytes } from '../format';
import { Dialog, Fields, Segments } from '../parts/controls';

const shortcuts: [group: string, [keys: string, action: string][]][] = [
  [
    'Anywhere',
    [
      ['1–9', 'Switch view'],
      ['/', 'Search by regular expression'],
      ['i', 'Top-down or bottom-up'],
      ['t', 'Threads in the timeline'],
      ['n', 'Short or full names'],
      ['x', 'Clear the filters'],
      ['e', 'Export'],
      ['Esc', 'Clear the search, then the zoom'],
      ['?', 'This help'],
    ],
  ],
  [
    'Selected function',
    [
      ['f', 'Focus on it'],
      ['h', 'Hide it'],
      ['s, Enter', 'Show its source lines'],
      ['H', 'In Source: the hottest instruction'],
      ['. ,', 'The next hottest, and back'],
    ],
  ],
  [
    'Graphs and tables',
    [
      ['↑ ↓ ← →', 'Move; close and open calls'],
      ['Enter', 'Zoom in, or open the row'],
      ['Backspace', 'Zoom out one frame'],
      ['0', 'Zoom out all the way'],
    ],
  ],
];

export function HelpDialog({ theme, onTheme }: { theme: Theme; onTheme(theme: Theme): void }) {
  const { engine } = useShell();
  const { wasm, scratch } = engine.memory();
  return (
    <Dialog title="Help">
      <div class="shortcuts">
        {shortcuts.map(([group, keys]) => (
          <section key={group}>
            <h3>{group}</h3>
            {keys.map(([key, action]) => (
              <p key={key}>
                <kbd>{key}</kbd>
                {action}
              </p>
            ))}
          </section>
        ))}
      </div>
      <h3>About</h3>
      <Fields
        fields={[
          ['Version', `symdrop ${engine.version}, under the Apache License 2.0`],
          ['Peak memory', `${bytes(wasm)} of WebAssembly memory, ${bytes(scratch)} of scratch space`],
          [
            'Theme',
            <Segments
              key="theme"
              label="Theme"
              value={theme}
              options={[
                ['auto', 'Auto'],
                ['light', 'Light'],
                ['dark', 'Dark'],
              ]}
              onChange={(choice) => onTheme(choice as Theme)}
            />,
          ],
        ]}
      />
      <details>
        <summary>Third-party notices</summary>
        <pre>{engine.thirdPartyNotices}</pre>
      </details>
    </Dialog>
  );
}
