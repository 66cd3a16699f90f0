package view

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
)

// A Track is a process, or one of its threads.
type Track struct {
	PID       int32  `json:"pid"`
	TID       int32  `json:"tid"`
	IsThread  bool   `json:"isThread"`
	Name      string `json:"name"`
	Container string `json:"container"` // or else the cgroup
	Threads   int    `json:"threads"`   // of a process
	Weight    int64  `json:"weight"`    // within the query's times
}

// A Timeline is who ran when. Times and threads are chosen from it, so it has them all, and only its weights follow the time range.
type Timeline struct {
	// Tracks has the processes, each followed by its threads if it has several. The heaviest over all times come first.
	Tracks []Track
	Total  int64

	selection *Selection
	tracksOf  [][2]int32 // by thread: the tracks of its process and of itself, or -1
}

// Seconds returns the time from the first sample to just after the last, or 0 if samples have no times.
func (x *Index) Seconds() float64 {
	if !x.Profile.Timed {
		return 0
	}
	start, end := x.Span()
	return (float64(end-start) + 1) / 1e9
}

// ForTimeline returns the parts of a query that a timeline depends on.
func (q Query) ForTimeline() Query {
	return Query{
		Event: q.Event, Container: q.Container, Label: q.Label, Space: q.Space, HideIdle: q.HideIdle, From: q.From, To: q.To,
		Wait: q.Wait, Where: q.Where, Weight: q.Weight, Rewrite: Rewrite{Focus: q.Focus, FocusModule: q.FocusModule},
	}
}

// Timeline arranges a selection's samples by process and thread, with those that it leaves out only for their thread or time.
func (s *Selection) Timeline(ctx context.Context) (*Timeline, error) {
	q := s.Query
	q.PIDs, q.TIDs, q.From, q.To = nil, nil, 0, 0
	wider, err := s.compile(ctx, q)
	if err != nil {
		return nil, err
	}
	byThread := s.byThread
	if wider.Index != s.Index { // waits are cut to the time range, so the selection lacks the other times
		if wider, err = s.Select(ctx, q); err != nil {
			return nil, err
		}
		byThread = wider.byThread
	}
	t := &Timeline{selection: wider}
	t.arrange(byThread, s.inRange)
	return t, nil
}

// A trackGroup gathers the model's threads, of which a thread that changed its name has several.
type trackGroup struct {
	Track
	overall int64 // the weight at any time
	members []int
	threads []*trackGroup // of a process
}

func (t *Timeline) arrange(sums []tally, inRange []int64) {
	p := t.selection.Profile
	var used []int
	for i, sum := range sums {
		if sum.samples > 0 && t.selection.threads[i].passes {
			used = append(used, i)
		}
	}
	// A track takes the name under which it did the most.
	slices.SortFunc(used, func(a, b int) int { return cmp.Or(cmp.Compare(sums[b].weight, sums[a].weight), a-b) })

	var processes []*trackGroup
	byPID, byTID := make(map[int32]*trackGroup, len(used)), make(map[[2]int32]*trackGroup, len(used))
	for _, i := range used {
		th := p.Threads[i]
		process := byPID[th.PID]
		if process == nil {
			process = &trackGroup{Track: Track{
				PID: th.PID, TID: model.Unknown, Name: cmp.Or(th.Process, th.Comm), Container: ContainerOf(&th),
			}}
			byPID[th.PID], processes = process, append(processes, process)
		}
		thread := byTID[[2]int32{th.PID, th.TID}]
		if thread == nil {
			thread = &trackGroup{Track: Track{PID: th.PID, TID: th.TID, IsThread: true, Name: th.Comm}}
			byTID[[2]int32{th.PID, th.TID}], process.threads = thread, append(process.threads, thread)
		}
		thread.members = append(thread.members, i)
		for _, group := range []*trackGroup{thread, process} {
			group.overall += sums[i].weight
			group.Weight += inRange[i]
		}
		t.Total += inRange[i]
	}

	heaviestFirst := func(a, b *trackGroup) int { return cmp.Compare(b.overall, a.overall) }
	slices.SortStableFunc(processes, heaviestFirst)
	t.tracksOf = slices.Repeat([][2]int32{{-1, -1}}, len(sums))
	for _, process := range processes {
		tracks := [2]int32{int32(len(t.Tracks)), -1}
		process.Threads = len(process.threads)
		t.Tracks = append(t.Tracks, process.Track)
		slices.SortStableFunc(process.threads, heaviestFirst)
		for _, thread := range process.threads {
			if len(process.threads) > 1 {
				tracks[1] = int32(len(t.Tracks))
				t.Tracks = append(t.Tracks, thread.Track)
			}
			for _, i := range thread.members {
				t.tracksOf[i] = tracks
			}
		}
	}
}

// Activity spreads the weight between two times over equal buckets, for all tracks together and then for
// count tracks from first on. Each bucket has two numbers: the weight in user code and that in the kernel.
func (t *Timeline) Activity(ctx context.Context, from, to float64, buckets, first, count int) ([]float32, error) {
	s := t.selection
	count = max(min(count, len(t.Tracks)-first), 0)
	activity := make([]float32, (1+count)*buckets*2)
	start, end := s.clockAt(from), s.clockAt(to)
	if end <= start {
		return activity, nil
	}
	rowOf := func(track int32) int {
		if row := int(track) - first; track >= 0 && row >= 0 && row < count {
			return (1 + row) * buckets * 2
		}
		return 0
	}
	rows := make([][2]int, len(t.tracksOf))
	for i, tracks := range t.tracksOf {
		rows[i] = [2]int{rowOf(tracks[0]), rowOf(tracks[1])}
	}
	g := grid{s.filter, s.Event, s.kernelStacks(), rows, buckets, activity}
	g.from, g.to = start, end-1
	for firstSample, chunk := range s.Profile.Samples.Chunks() {
		if err := task.Check(ctx); err != nil {
			return nil, err
		}
		g.add(chunk, s.values(firstSample))
	}
	return activity, nil
}

// A grid is what Activity's loop over samples needs.
type grid struct {
	filter
	event    int
	inKernel []uint8  // by stack
	rows     [][2]int // by thread: where the rows of its process and of itself start, or 0
	buckets  int
	activity []float32
}

// add sums the samples of one thread in one bucket before it touches the grid, since they mostly come in runs.
func (g *grid) add(chunk []model.Sample, values []int64) {
	labels, stacks, inKernel, event, from, to := g.labels, g.stacks, g.inKernel, g.event, g.from, g.to
	scale, last := float64(g.buckets)/float64(to-from+1), g.buckets-1
	for i := 0; i < len(chunk); {
		thread := chunk[i].Thread
		passes := g.threads[thread].passes
		var bucket int
		var all, kernel int64
		for ; i < len(chunk) && chunk[i].Thread == thread; i++ {
			sample := &chunk[i]
			weight, counts := weigh(sample, values, i, event)
			if !passes || !counts || sample.Time < from || sample.Time > to || !labels[sample.Labels] {
				continue
			}
			if at := min(int(float64(int64((sample.Time-from)&math.MaxInt64))*scale), last); at != bucket {
				if all != 0 || kernel != 0 {
					g.put(thread, bucket, all-kernel, kernel)
				}
				bucket, all, kernel = at, 0, 0
			}
			if stacks != nil {
				weight *= oneIf(stacks[sample.Stack])
			}
			all += weight
			kernel += weight * int64(inKernel[sample.Stack])
		}
		g.put(thread, bucket, all-kernel, kernel)
	}
}

func (g *grid) put(thread uint32, bucket int, user, kernel int64) {
	for i, row := range [3]int{0, g.rows[thread][0], g.rows[thread][1]} {
		if i == 0 || row != 0 {
			g.activity[row+2*bucket] += float32(user)
			g.activity[row+2*bucket+1] += float32(kernel)
		}
	}
}
