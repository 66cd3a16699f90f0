import { useScene } from '../context';
import { useAnswer } from '../hooks';
import { Button } from '../parts/controls';

const rowSize = 8;
const pageSize = 32 * rowSize;

function hex(value: bigint | number, digits: number): string {
  return value.toString(16).padStart(digits, '0');
}

export function mayBePointer(word: bigint): boolean {
  return word >= 0x10000n && word < 1n << 64n;
}

/** A page of the dump's memory, a word to a row. */
export function Memory({ address, onMove }: { address: string; onMove(address: string): void }) {
  const { recording } = useScene();
  const digits = /^(?:0x)?([0-9a-f]{1,16})$/i.exec(address.trim())?.[1];
  const start = BigInt(`0x${digits ?? 0}`);
  const page = useAnswer('memory', digits ? { recording, address: `0x${digits}`, length: pageSize } : undefined);
  const move = (by: number) => onMove(`0x${hex(BigInt.asUintN(64, start + BigInt(by)), 1)}`);
  const rows = Array.from({ length: Math.ceil((page?.bytes.length ?? 0) / rowSize) }, (_, row) => ({
    at: BigInt(page?.address ?? 0) + BigInt(row * rowSize),
    bytes: page?.bytes.slice(row * rowSize, (row + 1) * rowSize) ?? [],
  }));
  return (
    <section class="pane memory" aria-label="Memory">
      <div class="bar">
        <input
          type="text"
          class="code"
          aria-label="Address"
          placeholder="Address, in hex"
          spellcheck={false}
          value={address}
          onChange={(event) => onMove(event.currentTarget.value)}
        />
        <Button label="Lower addresses" disabled={!digits} onClick={() => move(-pageSize)}>
          ↑
        </Button>
        <Button label="Higher addresses" disabled={!digits} onClick={() => move(pageSize)}>
          ↓
        </Button>
      </div>
      {!digits && (
        <p class="bar note">
          {address ? 'An address is up to 16 hex digits.' : 'Type an address, or choose “hex” beside a variable.'}
        </p>
      )}
      {page?.bytes.every((byte) => byte < 0) ? (
        <p class="bar note">The dump does not hold the memory at {page.address}.</p>
      ) : (
        <div class="hex">
          {rows.map((row) => (
            <Row key={row.at} {...row} onMove={onMove} />
          ))}
        </div>
      )}
    </section>
  );
}

/** A byte that the dump lacks is -1. */
function Row({ at, bytes, onMove }: { at: bigint; bytes: number[]; onMove(address: string): void }) {
  const pairs = bytes.map((byte) => (byte < 0 ? '??' : hex(byte, 2)));
  const letters = bytes.map((byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : '·'));
  const word = pairs.includes('??') ? 0n : BigInt(`0x${pairs.toReversed().join('')}`);
  return (
    <pre>
      <span class="muted">{hex(at, 16)}</span>
      {`  ${pairs.join(' ')}  ${letters.join('')} `}
      {mayBePointer(word) && (
        <Button kind="link" title="Follow this word as a pointer" onClick={() => onMove(`0x${hex(word, 1)}`)}>
          0x{hex(word, 1)}
        </Button>
      )}
    </pre>
  );
}
