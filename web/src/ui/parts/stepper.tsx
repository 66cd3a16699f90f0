import { Button } from './controls';

interface Props {
  noun: string;
  /** From 0. */
  at: number;
  count: number;
  onStep(to: number): void;
}

/** Steps through stacks or matches, round and round. */
export function Stepper({ noun, at, count, onStep }: Props) {
  const step = (by: number) => onStep((at + by + count) % count);
  return (
    <div class="field">
      <span class="muted">
        {noun} {Math.min(at + 1, count)} of {count}
      </span>
      <Button label="Previous" disabled={count < 2} onClick={() => step(-1)}>
        ↑
      </Button>
      <Button label="Next" disabled={count < 2} onClick={() => step(1)}>
        ↓
      </Button>
    </div>
  );
}
