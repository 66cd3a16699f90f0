import { FlameGraph } from '../flame/graph';
import { Split } from '../parts/split';
import { FunctionsView } from './functions';

export function FlameView() {
  return <Split top={<FlameGraph />} bottom={<FunctionsView />} />;
}
