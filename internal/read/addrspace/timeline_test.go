package addrspace

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/symdrop/symdrop/internal/model"
)

// The naive model is an array of pages for each process, replayed from the start for each question.
func TestTimelineAgreesWithANaiveModel(t *testing.T) {
	const pids, pages, times = 3, 16, 12
	type step struct {
		kind, pid, parent int
		time, start, end  uint64
		mapping           model.MappingID
	}
	rapid.Check(t, func(t *rapid.T) {
		b := model.NewBuilder("test", model.Sampled)
		timeline := NewTimeline(b)
		var steps []step
		for i := range rapid.IntRange(0, 150).Draw(t, "steps") {
			s := step{
				kind: rapid.IntRange(0, 6).Draw(t, "kind"), time: rapid.Uint64Range(0, times).Draw(t, "time"),
				pid: rapid.IntRange(0, pids-1).Draw(t, "pid"), parent: rapid.IntRange(0, pids-1).Draw(t, "parent"),
				start: rapid.Uint64Range(0, pages-1).Draw(t, "start"),
			}
			s.end = rapid.Uint64Range(s.start, pages).Draw(t, "end")
			switch p := timeline.Process(int32(s.pid)); s.kind {
			case 0:
				p.Fork(s.time, timeline.Process(int32(s.parent)))
			case 1:
				p.Exec(s.time)
			case 2:
				p.Unmap(s.time, s.start, s.end)
			default:
				s.mapping = b.AddMapping(model.Mapping{Start: s.start, End: s.end, Offset: uint64(i)})
				p.Map(s.time, s.mapping)
				timeline.Advance(rapid.Uint64Range(0, times).Draw(t, "until"))
			}
			steps = append(steps, s)
		}
		timeline.Settle()
		slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.time, b.time) })

		var memory [pids][pages]model.MappingID
		byVersion := map[uint64][pages]model.MappingID{}
		for time := range uint64(times + 1) {
			for ; len(steps) > 0 && steps[0].time == time; steps = steps[1:] {
				switch s := steps[0]; s.kind {
				case 0:
					memory[s.pid] = memory[s.parent]
				case 1:
					memory[s.pid] = [pages]model.MappingID{}
				default:
					for page := s.start; page < s.end; page++ {
						memory[s.pid][page] = s.mapping
					}
				}
			}
			for pid, want := range memory {
				space := timeline.Process(int32(pid)).At(time)
				for page := range want {
					if got := space.Find(uint64(page)); got != want[page] {
						t.Fatalf("process %d at %d, page %d: got %d, want %d", pid, time, page, got, want[page])
					}
				}
				if other, seen := byVersion[space.Version]; seen && other != want {
					t.Fatalf("two different spaces have version %d", space.Version)
				}
				byVersion[space.Version] = want
			}
		}
	})
}
