package view

import "context"

// A Box is one rectangle of a flame graph.
type Box struct {
	*Node
	Parent   int // index of the box; -1 for the first
	Depth    int
	X, Width float64 // from 0 to 1 across the graph
}

// maxBoxes bounds a layout of stacks that are both very many and very deep.
const maxBoxes = 200_000

// Flame lays out the tree below the end of a path, heaviest first, without boxes narrower than minWidth.
// The nodes on the path come first, at full width, and every box comes after its parent.
func (t *Tree) Flame(ctx context.Context, path []Key, minWidth float64) ([]Box, error) {
	var boxes []Box
	for depth, node := range t.Follow(path) {
		boxes = append(boxes, Box{node, depth - 1, depth, 0, 1})
	}
	zoomed := len(boxes) - 1
	whole := boxes[zoomed].Total
	lightest := int64(minWidth * float64(whole))
	if err := t.grow(ctx, boxes[zoomed].Node, lightest); err != nil {
		return nil, err
	}
	for i := zoomed; i < len(boxes) && whole > 0; i++ {
		if err := checkEvery(ctx, i<<6); err != nil {
			return nil, err
		}
		if len(boxes) > maxBoxes {
			if minWidth < 1 {
				return t.Flame(ctx, path, max(4*minWidth, 1e-4))
			}
			break
		}
		parent := boxes[i]
		x := parent.X
		for _, child := range t.heavyChildren(parent.Node, lightest) {
			// A pprof file that is a difference has negative weights, so children can outweigh their parent.
			width := min(ratio(child.Total, whole), parent.X+parent.Width-x)
			if width < minWidth || width <= 0 {
				break
			}
			boxes = append(boxes, Box{child, i, parent.Depth + 1, x, width})
			x += width
		}
	}
	return boxes, nil
}

// grow makes the nodes that a layout will need. It goes depth first, so that the stacks below a node stay in the processor's cache.
func (t *Tree) grow(ctx context.Context, from *Node, lightest int64) error {
	pending := []*Node{from}
	for i := 0; len(pending) > 0 && i < maxBoxes; i++ {
		if err := checkEvery(ctx, i<<6); err != nil {
			return err
		}
		n := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; n.Total >= max(lightest, 1) {
			pending = append(pending, t.heavyChildren(n, lightest)...)
		}
	}
	return nil
}
