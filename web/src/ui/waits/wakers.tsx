import { useState } from 'preact/hooks';
import type { Waker } from '../api';
import { useScene } from '../context';
import { count, percent } from '../format';
import { useView } from '../hooks';
import { FunctionName, Position, Share } from '../parts/cells';
import { Button } from '../parts/controls';

/** Who ended the waits under a function. Each opens to the stacks from which it did. */
export function Wakers({ subject }: { subject: string }) {
  const { overview, event } = useScene();
  const [limit, setLimit] = useState(4);
  const wakers = useView('wakers', overview.wakers && event.waits ? { function: subject, count: limit } : undefined);
  if (!wakers?.length) return null;
  return (
    <section class="list wakers" aria-label="Woken by">
      <h3>Woken by {wakers.unknown > 0 && <small>{percent(wakers.unknown)} has no known waker</small>}</h3>
      {wakers.rows.map((waker) => (
        <Stacks key={waker.name} waker={waker} />
      ))}
      {wakers.length > limit && (
        <Button kind="link" onClick={() => setLimit(limit + 50)}>
          {count(wakers.length - limit)} more
        </Button>
      )}
    </section>
  );
}

function Stacks({ waker: { name, share, waits, stacks, more } }: { waker: Waker }) {
  return (
    <details>
      <summary>
        <Share of={share} />
        <span class="what">
          {name} <span class="muted">{count(waits, 'wait')}</span>
        </span>
      </summary>
      {stacks.map((stack, i) => (
        <div class="stack" key={i}>
          <p class="muted">{percent(stack.share)} from</p>
          <ol>
            {stack.frames.map((frame, depth) => (
              <li key={depth}>
                <FunctionName frame={frame} />
                <Position {...frame} />
              </li>
            ))}
          </ol>
        </div>
      ))}
      {more > 0 && <p class="stack muted">and from {count(more, 'lighter stack')}</p>}
    </details>
  );
}
