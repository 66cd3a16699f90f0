package export

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/export/escape"
	"github.com/symdrop/symdrop/internal/view"
)

// The picture's measures, in pixels.
const (
	svgWidth     = 1200
	svgMargin    = 10
	graphWidth   = svgWidth - 2*svgMargin
	graphTop     = 56
	rowHeight    = 17
	letterWidth  = 6.7 // of the usual monospace fonts, at 11 pixels
	narrowestBox = 0.3
)

// frameStyles differ in lightness as well as in hue, for colour-blind readers. The first that fits a frame is used.
var frameStyles = []struct {
	legend string
	traits view.Traits
	fills  []string // neighbours are told apart by shade
}{
	{"unnamed", view.Unnamed, []string{"#d5d8dc"}},
	{"kernel, inlined", view.Kernel | view.Inlined, []string{"#cfe4f5"}},
	{"kernel", view.Kernel, []string{"#86b9e3", "#93c2e8", "#7ab0dd"}},
	{"inlined", view.Inlined, []string{"#fbe6bd"}},
	{"user", 0, []string{"#f2b661", "#f5c178", "#efab4e"}},
}

const (
	syntheticFill = "#eceef1"
	runningFill   = "#f2b661"
	waitingFill   = "#86b9e3"
	guessOutline  = ` stroke="#444" stroke-width=".7" stroke-dasharray="3 2"`
)

// writeSVG draws with attributes alone, and no script or style sheet, which wikis strip.
func writeSVG(ctx context.Context, out *output, r request) error {
	tree, err := r.FlameTree(ctx, r.direction())
	if err != nil {
		return err
	}
	boxes, err := tree.Flame(ctx, r.job.Zoom, narrowestBox/graphWidth)
	if err != nil {
		return err
	}
	waiting, err := tree.Waiting(ctx, boxes)
	if err != nil {
		return err
	}
	depth, caption := 0, svgCaption(r, tree)
	for _, box := range boxes {
		depth = max(depth, box.Depth)
	}
	out.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d"`+
		` font-family="ui-monospace,Menlo,Consolas,monospace" font-size="11" fill="#1c2128">`+"\n",
		svgWidth, graphTop+(depth+1+len(caption))*rowHeight+svgMargin)
	out.printf(`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n"+`<text x="%d" y="22" font-size="14">%s</text>`+"\n",
		svgMargin, escape.XML(title(r.Profile)+": "+amount(r.Selection)))
	writeLegend(out, waiting != nil)
	for i, box := range boxes {
		var own *int64
		if waiting != nil {
			own = &waiting[i]
		}
		writeBox(out, r, box, r.nodeName(tree, box.Node), own)
	}
	for i, line := range caption {
		out.printf(`<text x="%d" y="%d">%s</text>`+"\n", svgMargin, graphTop+(depth+2+i)*rowHeight, escape.XML(string(line)))
	}
	out.printf("</svg>\n")
	return nil
}

func (r request) nodeName(tree *view.Tree, n *view.Node) string {
	if n.Traits&view.Synthetic != 0 {
		return tree.Name(n)
	}
	return r.name(n.Function) + r.Qualifier(n.Function)
}

// svgCaption says in what the graph differs from the plain one, in lines that fit its width.
func svgCaption(r request, tree *view.Tree) [][]rune {
	const lettersPerLine = 175
	var sentences []string
	if filters := r.Filters(); len(filters) > 0 {
		sentences = append(sentences, filterSentence(filters))
	}
	if r.job.Inverted {
		sentences = append(sentences, "Bottom-up: below each function are its callers.")
	}
	if path := tree.Follow(r.job.Zoom); len(path) > 1 {
		zoomed := path[len(path)-1]
		sentences = append(sentences, fmt.Sprintf("Zoomed to %s (%s).", elide(r.nodeName(tree, zoomed), maxName), percent(r.Share(zoomed.Total))))
	}
	return slices.Collect(slices.Chunk([]rune(strings.Join(sentences, " ")), lettersPerLine))
}

func writeLegend(out *output, wallTime bool) {
	x := svgMargin
	entry := func(legend, fill, outline string) {
		out.printf(`<rect x="%d" y="34" width="10" height="10" fill="%s"%s/><text x="%d" y="43">%s</text>`+"\n", x, fill, outline, x+14, legend)
		x += 30 + 7*len(legend)
	}
	if wallTime {
		entry("on a processor", runningFill, "")
		entry("off it", waitingFill, "")
	}
	for i := 0; i < len(frameStyles) && !wallTime; i++ {
		style := frameStyles[len(frameStyles)-1-i]
		entry(style.legend, style.fills[0], "")
	}
	entry("guessed", "#fff", guessOutline)
}

// writeBox is given the part of the box that is off the processor if the event is wall time, and then colours by that.
func writeBox(out *output, r request, box view.Box, name string, waiting *int64) {
	p := r.Profile
	tip := fmt.Sprintf("%s (%s, %s)", name, percent(r.Share(box.Total)), quantity(box.Total, p.Events[r.Event].Unit))
	fill, outline := syntheticFill, ""
	if box.Traits&view.Synthetic == 0 {
		tip += " in " + p.Modules[p.Functions[box.Function].Module].Label
		fill = fillOf(box.Traits, name)
	}
	if box.Traits&view.Inlined != 0 {
		tip += ", inlined"
	}
	if box.Traits&view.Inexact != 0 {
		tip, outline = tip+", guessed", guessOutline
	}
	if waiting != nil {
		tip, fill = tip+", "+quantity(*waiting, "nanoseconds")+" off the processor", runningFill
	}
	// The conversions forbid fused multiply-adds, which would round differently on arm64.
	x, y, width := svgMargin+float64(box.X*graphWidth), graphTop+box.Depth*rowHeight, float64(box.Width*graphWidth)
	out.printf(`<g><title>%s</title><rect x="%.2f" y="%d" width="%.2f" height="%d" fill="%s"%s/>`,
		escape.XML(tip), x, y, max(width-0.6, width/2), rowHeight-1, fill, outline)
	if drawn := max(width-0.6, width/2); waiting != nil && *waiting > 0 {
		part := float64(drawn * (float64(*waiting) / float64(box.Total)))
		out.printf(`<rect x="%.2f" y="%d" width="%.2f" height="%d" fill="%s"/>`, x+drawn-part, y, part, rowHeight-1, waitingFill)
	}
	if room := int((width - 6) / letterWidth); room >= 3 {
		label := []rune(strings.TrimSpace(escape.Terminal(name)))
		if len(label) > room {
			label = append(label[:room-1], '…')
		}
		out.printf(`<text x="%.2f" y="%d">%s</text>`, x+3, y+12, escape.XML(string(label)))
	}
	out.printf("</g>\n")
}

func fillOf(traits view.Traits, name string) string {
	i := 0
	for traits&frameStyles[i].traits != frameStyles[i].traits {
		i++
	}
	fills := frameStyles[i].fills
	return fills[crc32.ChecksumIEEE([]byte(name))%uint32(len(fills))]
}
