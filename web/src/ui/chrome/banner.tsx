import type { ComponentChildren } from 'preact';
import { Button } from '../parts/controls';

export interface BannerProps {
  kind: 'error' | 'warning' | 'news';
  children: ComponentChildren;
  actions?: ComponentChildren;
  onDismiss?(): void;
}

export function Banner({ kind, children, actions, onDismiss }: BannerProps) {
  return (
    <div class={`banner ${kind}`} role={kind === 'error' ? 'alert' : 'status'}>
      <p>{children}</p>
      {actions}
      {onDismiss && (
        <Button kind="quiet" label="Dismiss" onClick={onDismiss}>
          ✕
        </Button>
      )}
    </div>
  );
}
