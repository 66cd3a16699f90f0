import type { ComponentChildren } from 'preact';
import type { Crash, Site } from '../api';
import { useScene } from '../context';
import { position } from '../format';
import { useAnswer } from '../hooks';
import { Button, Fields } from '../parts/controls';
import { selectFrame } from './frames';

type Field = [string, ComponentChildren];

/** What comes first for a dump: a deadlock, the crash, and the state of a kernel. */
export function Cause({ crash }: { crash: Crash }) {
  const { recording, go } = useScene();
  const { summary, message, instruction, faulted, own, deadlocks, facts } = crash;
  const source = useAnswer('source', own?.file ? { recording, path: own.file } : undefined);
  const text = own && source?.lines[own.line - 1]?.trim();
  if (!summary && deadlocks.length + facts.length === 0) return null;

  const code = (words?: string | null) => words && <code>{words}</code>;
  const where: Field[] = faulted
    ? [
        ['In', <Call key="faulted" site={faulted} />],
        ['Instruction', code(instruction)],
        ['Called from', own && <Call site={own} />],
        ['Source', code(text)],
      ]
    : [
        ['In', own && <Call site={own} />],
        ['Source', code(text)],
        ['Instruction', code(instruction)],
      ];
  const state = facts.map(
    ({ name, value, quoted }): Field => [
      name,
      quoted ? (
        <Button kind="link" title="Show it in the log" onClick={() => go({ log: true, search: quoted })}>
          {value}
        </Button>
      ) : (
        value
      ),
    ],
  );
  return (
    <section class="cause" aria-label="Cause">
      {deadlocks.map(({ summary, waiters }) => (
        <div key={summary}>
          <h2>{summary}</h2>
          <Fields
            fields={waiters.map(({ thread, waits, site }) => [
              thread,
              <>
                {site && <Call site={site} />} {waits}
              </>,
            ])}
          />
        </div>
      ))}
      {summary && (
        <div>
          <h2>{summary}</h2>
          <Fields fields={[['Message', code(message)], ...where]} />
        </div>
      )}
      {state.length > 0 && <Fields fields={state} />}
    </section>
  );
}

function Call({ site }: { site: Site }) {
  const { go } = useScene();
  return (
    <Button kind="link" title={site.fullName} onClick={() => go(selectFrame(site))}>
      <b>{site.name}</b>
      {site.file && ` at ${position(site.shortFile, site.line)}`}
    </Button>
  );
}
