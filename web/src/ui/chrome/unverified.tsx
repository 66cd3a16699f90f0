import { useScene } from '../context';
import { count } from '../format';
import { Button } from '../parts/controls';

const maxListed = 8;

/** Says that some names come from files that no build-id vouches for. */
export function Unverified() {
  const { summary, go } = useScene();
  const matches = summary?.unverified ?? [];
  if (matches.length === 0) return null;
  const title = ['No build-id vouches for these files.', ...matches.slice(0, maxListed)].join('\n');
  return (
    <Button kind="quiet" title={title} onClick={() => go({ view: 'modules' })}>
      {count(matches.length)} unverified
    </Button>
  );
}
