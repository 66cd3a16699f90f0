import type { Variable } from '../api';

type Absence = Exclude<Variable['reason'], '' | undefined>;

const phrases: Record<Absence, string> = {
  'optimized-out': 'optimized out',
  'register-not-saved': 'in a register that a callee may have overwritten',
  'not-in-dump': 'not in the dump',
  'frame-not-set-up': 'the function had not set up its frame',
  'inexact-frame': 'the frame was guessed',
  'unknown-type': 'its type is only declared',
  'unknown-address': 'its address is not known',
  inconsistent: 'its fields contradict each other',
  unsupported: 'described in a way that symdrop does not read',
  'bad-debug-info': 'the debug information is damaged',
  'no-debug-info': 'no dropped file has debug information for this frame',
  'not-in-report': 'the report was saved without them',
};

/** Says why there is no value. */
export function explainAbsence(reason: Absence): string {
  return phrases[reason];
}
