import { type Frame, Trait } from '../api';
import { useShell } from '../context';
import { baseName, percent, position, splitScope } from '../format';
import { frameColour } from '../palette';

/** A share as a figure, on a bar of that length. */
export function Share({ of }: { of: number }) {
  return (
    <span class={of ? 'share' : 'share none'} style={{ '--share': `${Math.max(of, 0) * 100}%` }}>
      {of ? percent(of) : '–'}
    </span>
  );
}

export function Swatch({ colour, hatched }: { colour: string; hatched?: boolean }) {
  return <i class={hatched ? 'swatch hatched' : 'swatch'} style={{ backgroundColor: colour }} />;
}

/** A name that gives up its namespaces and classes first where there is no room. */
export function Scoped({ name }: { name: string }) {
  const [scope, own] = splitScope(name);
  if (!scope) return <span>{name}</span>;
  return (
    <>
      <span class="scope">{scope}</span>
      <span>{own}</span>
    </>
  );
}

/** A function, marked as the flame graph marks it. */
export function FunctionName({ frame }: { frame: Frame }) {
  const { dark } = useShell();
  const { name, fullName, traits } = frame;
  const Text = traits & Trait.matched ? 'mark' : 'span';
  return (
    <span class={traits & Trait.unnamed ? 'function unnamed' : 'function'} title={fullName || name}>
      <Swatch colour={frameColour(dark, traits & ~Trait.matched, frame)} hatched={Boolean(traits & Trait.inexact)} />
      <Text class="name">
        <Scoped name={name} />
      </Text>
      {Boolean(traits & Trait.inlined) && <small> inlined</small>}
      {Boolean(traits & Trait.inexact) && <small> inexact</small>}
    </span>
  );
}

export function Position({ file, line }: { file: string; line: number }) {
  return <span title={position(file, line)}>{position(baseName(file), line)}</span>;
}

/** Accounts for the share that a table's rows lack. */
export function Frameless({ share }: { share?: number }) {
  if (!share) return null;
  return (
    <p class="frameless">
      <Share of={share} />
      <span class="what">is in no row: its frames are all hidden, or it has none</span>
    </p>
  );
}
