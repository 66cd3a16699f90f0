import { useScene } from '../context';
import { useView } from '../hooks';
import { CopyButton, Segments } from '../parts/controls';
import { Text } from '../views/backtrace';
import { Cause } from './cause';
import { FramePanel } from './frame';
import { frameOf } from './frames';
import { Threads } from './threads';

/** Why a dump was made, its threads, and the selected frame. */
export function DumpView() {
  const { engine, state, recording, query, go } = useScene();
  const crash = useView('crash', {});
  const frame = useView('frame', { frame: frameOf(state) });
  if (!crash) return null;
  const title = crash.hasLog && (
    <Segments
      label="Stacks or log"
      value={state.log ? 'log' : 'stacks'}
      options={[
        ['stacks', crash.hasTasks ? 'Tasks' : 'CPUs'],
        ['log', 'Kernel log'],
      ]}
      onChange={(choice) => go({ log: choice === 'log' })}
    />
  );
  const actions = (
    <>
      <CopyButton
        title="Copy the cause, the stacks that matter and what is missing, for a ticket"
        text={() => engine.export('text', { recording, query, summary: true })}
      >
        Copy summary
      </CopyButton>
      <CopyButton kind="quiet" text={() => engine.export('text', { recording, query, tasks: crash.hasTasks })}>
        Copy all
      </CopyButton>
    </>
  );
  return (
    <div class="pane dump">
      <Cause crash={crash} />
      {crash.hasLog && state.log ? (
        <Text title={title} actions={actions} />
      ) : (
        <div class="beside">
          <Threads title={title} actions={actions} chosen={frame ?? undefined} />
          {frame ? <FramePanel frame={frame} /> : <aside />}
        </div>
      )}
    </div>
  );
}
